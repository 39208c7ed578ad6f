/* options.h: the options of `understudy run`, each of which is also an environment variable.
 *
 * The launcher only sets the variables; every part reads them through these calls.
 * Threads: any call, from any thread, as long as nobody changes the environment. */
#pragma once
#include "support/log.h"

#include <stdbool.h>
#include <stdint.h>

#define US_MAX_DEVICES 64

/* X(ID, option, argument, help). The variable is UNDERSTUDY_ID. A switch has no argument. */
// clang-format off
#define US_OPTIONS(X) \
    X(BACKEND, "backend", "cpu|sim|cuda|level_zero", \
      "Where kernels run. Default: real GPUs if there are any, else the CPU.") \
    X(DEVICES, "devices", "N", \
      "Simulate N GPUs, 1 to 64. Implies --backend sim unless another is named.") \
    X(MACHINE, "machine", "PRESET|FILE", \
      "Simulate this machine. Implies --backend sim unless another is named.") \
    X(SIMULATE_DRIVER, "simulate-driver", "", \
      "Run the cuda or level_zero backend over a simulated vendor driver.") \
    X(CHECK, "check", "all|memory|none|KIND,...", \
      "What the simulator looks for. Default: all. -KIND leaves one out.") \
    X(SEED, "seed", "N", "Pick one legal schedule on the simulator.") \
    X(EXPLORE, "explore", "RUNS", "Try that many seeds, and stop at the first that fails.") \
    X(FAIL, "fail", "SPEC", "Inject a fault on the simulator.") \
    X(REPORT, "report", "FILE", "Write the findings as JSON, or as SARIF if FILE ends in .sarif.") \
    X(TIMELINE, "timeline", "FILE", "Write a trace of all commands, for Perfetto.") \
    X(SUPPRESS, "suppress", "FILE", "Leave out the known findings that FILE lists.") \
    X(TRACE, "trace", "", "Print every API call to stderr.") \
    X(SHOW_SYCL_BACKEND, "show-sycl-backend", "", \
      "Report to a C program the backend id that SYCL programs are shown.") \
    X(CACHE_DIR, "cache-dir", "DIR", \
      "Keep compiled kernels here. Default: understudy in the XDG cache folder.") \
    X(CACHE_MAX_MB, "cache-max-mb", "N", "Keep the cache below N MiB. Default: 512. 0 turns it off.")
// clang-format on

#define X(ID, ...) US_OPTION_##ID,
typedef enum { US_OPTIONS(X) US_OPTION_COUNT } us_option_id;
#undef X

typedef struct {
    const char *option, *variable, *argument, *help;
} us_option_info;

extern const us_option_info us_options[US_OPTION_COUNT];

/* NULL if the variable is unset or empty. */
const char *us_option_text(us_option_id id);
/* True if the variable is set to anything but 0. */
bool us_option_switch(us_option_id id);
/* `absent` if the variable is unset, or is not a number; us_options_check refuses that. */
uint64_t us_option_number(us_option_id id, uint64_t absent);
/* The backend that was named or implied. NULL asks for the default. */
const char *us_option_backend(void);
/* Whether the simulator runs, as the backend or as the driver below one. */
bool us_option_simulated(void);

/* Checks the backend's name, the numbers, and that the options fit together. The simulator checks
 * its own files and specifications. */
bool us_options_check(us_log *log);

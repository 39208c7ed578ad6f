/* commands.h: the commands of `understudy`. */
#pragma once
#include "tools/tool.h"

/* X(name, arguments, help) */
// clang-format off
#define US_COMMANDS(X) \
    X(run, "[OPTIONS] -- CMD...", \
      "Run CMD and its children on Understudy. Output, signals and exit status pass through.") \
    X(devices, "[--json] [OPTIONS]", \
      "List the devices, their limits and the peer matrix. The JSON is a --machine file.") \
    X(compile, "--target cpu|sm_NN FILE -o OUT", \
      "Compile SPIR-V or PTX ahead of time, to an archive of CPU objects or to PTX.") \
    X(cache, "info|clear", "Show or empty the cache of compiled kernels.") \
    X(doctor, "", "Say what Understudy finds on this machine, and what to do about the rest.") \
    X(help, "[man|markdown|bash]", \
      "Print this text, or the same as a manual page, a table or shell completion.")
// clang-format on

/* Each is given its own name and what follows, and returns the exit status. */
#define X(name, ...) int us_command_##name(int argc, char **argv);
US_COMMANDS(X)
#undef X

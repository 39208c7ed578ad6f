/* debugger.h: tells gdb, and on request perf, where loaded code lies and what it is called.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "backends/native_cpu/elf_image.h"

typedef struct us_debug_entry us_debug_entry;

/* The sections' sh_addr must be where they were loaded. The object's exported functions are shown
 * as `label`. Returns NULL without memory, which only leaves the code nameless. */
us_debug_entry *us_debugger_add(const us_elf *elf, const char *label);
void us_debugger_remove(us_debug_entry *entry); /* NULL is allowed */

bool us_debugger_is_attached(void);

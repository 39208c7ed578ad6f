/* workspace.h: each thread's memory for the kernel that it runs. */
#pragma once
#include <stddef.h>

/* At least `size` bytes of any contents, aligned to a page and followed by one that faults. They
 * last until this thread asks again or ends. NULL without memory. */
void *us_workspace(size_t size);

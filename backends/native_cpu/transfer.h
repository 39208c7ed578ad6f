/* transfer.h: copies and fills of host memory, on the thread pool if they are large.
 *
 * Threads: any call, from any thread. Each returns when it is done. For `tag`, see us_pool_loop. */
#pragma once
#include "runtime/backend.h"

void us_cpu_copy(const us_copy *copy, uint64_t tag);
void us_cpu_fill(const us_fill *fill, uint64_t tag);

/* Whether it ends sooner than another thread could take it over. */
bool us_cpu_copy_is_brief(const us_copy *copy);
bool us_cpu_fill_is_brief(const us_fill *fill);

/* virtual_memory.h: reserved addresses, physical memory, and the mappings between them.
 *
 * Ownership: a context owns its reservations, and a mapping keeps its physical memory. Mappings may
 * alias each other, so they are not in the table of blocks.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/memory/blocks.h"

void us_reservations_destroy(ur_context_handle_t context);

/* If the address is mapped, describes its reservation as a block of device memory. */
bool us_describe_mapping(ur_context_handle_t context, const void *address, us_block *out);

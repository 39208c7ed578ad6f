/* pages.h: address ranges, and memory that can appear at any number of them.
 *
 * Addresses and sizes are multiples of us_page_size. A failure returns NULL or false, and sets
 * errno. Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <ur_api.h>

size_t us_page_size(void);

/* A range that faults when touched. `hint` may be NULL; `alignment` is a power of two, or 0. */
void *us_pages_reserve(const void *hint, size_t size, size_t alignment);
/* Zeroed, writable memory that us_pages_mirror can show elsewhere. It holds no descriptor. */
void *us_pages_create(size_t size);
void us_pages_release(void *start, size_t size); /* of either kind; mirrors stay valid */

/* Makes the reserved range `at` show `memory`, with no access yet. */
bool us_pages_mirror(void *at, void *memory, size_t size);
bool us_pages_unmirror(void *at, size_t size); /* it is reserved again */
bool us_pages_protect(void *start, size_t size, ur_virtual_mem_access_flags_t access);

/* cache_hook.h: an empty code cache, and a way to act in the middle of a write to it. That write is
 * part of a build, so the hook also holds a build open. The program must export its symbols. */
#pragma once

/* Called on the thread that writes an entry, when half of it is in the file. */
extern void (*_Atomic halfway_through_entry)(void);

/* A test's set-up and teardown. */
int use_empty_cache(void **state);
int drop_cache(void **state);

#define CACHE_TEST(name) cmocka_unit_test_setup_teardown(name, use_empty_cache, drop_cache)

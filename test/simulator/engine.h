/* engine.h: drives the simulator through its backend table, as the core or a driver does.
 *
 * A call that fails ends the process with status 1, so scenarios stay short. */
#pragma once
#include "runtime/backend.h"
#include "test/simulator/child.h"

#define OK(call) REQUIRE((call) == UR_RESULT_SUCCESS)

extern const us_backend *sim;
extern us_unit *const *units;
extern uint32_t unit_count;
extern char last_error[1024];

us_origin *here(void);
us_stream *new_stream(uint32_t device, bool unordered);
void *allocate(uint32_t device, us_memory_kind kind, size_t size);
void release(void *memory);

us_work copy_work(void *to, const void *from, size_t size);
us_work fill_work(void *to, size_t size); /* with bytes of 7 */
/* Before the first launch, for a name of the same length that OpenCL C cannot spell. */
void rename_kernel(const char *name, const char *to);
/* A kernel of kernels.cl whose parameters are two pointers, in groups of `local` items. */
us_work launch_work(uint32_t device, const char *kernel, size_t items, uint32_t local, void *first,
                    void *second);

us_marker *submit(us_stream *stream, us_work work, us_marker *after); /* `after` may be NULL */
ur_result_t wait_for(us_marker *marker);
void finish(us_stream *stream);

/* rescue.h: SYCL buffers that outlive the vendor's driver.
 *
 * NVIDIA's driver shuts down in an exit handler, before the destructors of all static objects that
 * are older than the first call. A static buffer writes its data back only then. So just before,
 * the core brings every buffer to the host, and from then on runs their copies itself.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/enqueue.h"

/* Once, right after the backend has started, so that no handler of the program comes between. */
void us_rescue_arm(void);

void us_rescue_add(ur_mem_handle_t root);
void us_rescue_remove(ur_mem_handle_t root);

extern __attribute__((visibility("hidden"))) _Atomic bool us_driver_has_ended;

/* Takes the place of the scheduler once the driver has ended. */
ur_result_t us_rescue_run(ur_queue_handle_t queue, const us_work *work, ur_event_handle_t *out);

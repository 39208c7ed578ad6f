/* stream.h: a CUDA stream, and the work that goes onto it.
 *
 * Ownership: counted. The core has one reference and each marker another; the last destroys the
 * driver's stream.
 * Threads: as backend.h says. Markers are sealed, and batches flushed, from any thread, so all
 * that puts something on the stream holds its lock. Nothing waits for the GPU with it held. */
#pragma once
#include "backends/cuda/batch.h"
#include "backends/cuda/marker.h"

struct us_stream {
    atomic_uint references;
    us_unit *unit;
    CUstream native;
    bool borrowed;

    pthread_mutex_t lock; /* guards the rest */
    bool immediate;      /* each work goes to the driver, and has its event, when it is submitted */
    us_marker *open;     /* ends with the stream's last work, and is not sealed; or NULL */
    pthread_t submitter; /* the only thread that has submitted, unless there are `several` */
    bool used, several;
    bool may_print;    /* it has had other than brief work since the driver last waited for it */
    uint64_t brief_at; /* when the driver was last given a single brief launch */
    us_cuda_batch batch;
};

ur_result_t us_cuda_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out);
ur_result_t us_cuda_stream_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_stream **out);
void us_cuda_stream_destroy(us_stream *stream);
void us_cuda_stream_release(us_stream *stream);

ur_result_t us_cuda_submit(us_stream *stream, const us_work *work, us_marker **done);
/* The same, with `graph` in the place of the work itself. */
ur_result_t us_cuda_submit_graph(us_stream *stream, us_graph *graph, const us_work *order,
                                 us_marker **done);
void us_cuda_stream_flush(us_stream *stream);

/* Gives all earlier work to the driver, before the program puts its own on the stream. With
 * `for_good`, it may do so at any time from now on. */
ur_result_t us_cuda_stream_expose(us_stream *stream, bool for_good);

typedef enum {
    US_WAIT_BY_EVENT,
    US_WAIT_BY_STREAM,
    US_WAIT_BY_DOORBELL,
} us_cuda_wait;

/* Seals the marker, unless `wait` is given: that is the caller's promise to wait for the marker at
 * once, in the way that this call chooses. Only an event needs the seal. */
ur_result_t us_cuda_stream_settle(us_marker *marker, us_cuda_wait *wait);

/* Gives the error, if any, with which the driver refused a batched launch. */
ur_result_t us_cuda_stream_late_failure(us_stream *stream, bool forget);

/* stream.h: streams, with the implicit order of the default stream, and events.
 *
 * A stream is one ordered stream of the engine. Work on a context's legacy stream also waits for
 * the last work of its blocking streams, and their work for the legacy stream's. */
#pragma once
#include "simulator/drivers/cuda/context.h"

#include <pthread.h>

enum { US_CU_GREATEST_PRIORITY = -5 };

/* A set of a graph's nodes, by their indices. Zero is empty. */
typedef struct {
    uint32_t *at, count;
} us_cu_indices;

struct CUstream_st {
    us_cu_object object;
    LIST_ENTRY(CUstream_st) in_streams;
    unsigned flags;
    int priority;
    /* These change nothing in a simulation, and are kept for queries. */
    CUsynchronizationPolicy sync_policy;
    CUaccessPolicyWindow window;
    uint32_t number;
    bool is_implicit; /* the program did not create it */
    pthread_t thread; /* whose per-thread stream it is, or 0 */
    us_stream *ordered;
    us_stream *unordered; /* for the nodes of graphs; made on demand */
    us_marker *last;

    CUgraph capture;           /* that it adds to, or NULL */
    us_cu_indices leaves;      /* there, which its next node comes after */
    CUgraphNode *shown_leaves; /* the same, as cuStreamGetCaptureInfo last gave them */
};

struct CUevent_st {
    us_cu_object object;
    unsigned flags;
    us_marker *marker;          /* NULL until it is recorded */
    unsigned long long capture; /* the id of the one in which it was last recorded, or 0 */
    us_cu_indices leaves;
};

/* What a null stream stands for in this file; see CMakeLists.txt. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define US_CU_DEFAULT_STREAM CU_STREAM_PER_THREAD
#else
#define US_CU_DEFAULT_STREAM CU_STREAM_LEGACY
#endif

/* Starts an entry point, and replaces the handle with its stream, whose context is usable. */
#define US_CU_ENTER_STREAM(handle) \
    US_CU_ENTER();                 \
    US_TRY(us_cu_stream((handle) ? (handle) : US_CU_DEFAULT_STREAM, &(handle)))

CUresult us_cu_stream(CUstream handle, CUstream *out);
CUresult us_cu_stream_create(CUcontext context, unsigned flags, CUstream *out);
void us_cu_set_priority(CUstream stream, int priority); /* the nearest that there is */
/* Fails if it is no event, or its context is not usable. */
CUresult us_cu_check_event(CUevent event);
void us_cu_event_assign(CUevent event, us_marker *marker);

/* Submits after the stream's earlier work, what that implies, and work->waits. It becomes
 * stream->last. */
CUresult us_cu_submit(CUstream stream, const us_work *work);
/* The same for empty work. `marker` may be NULL. */
CUresult us_cu_follow(CUstream stream, us_marker *marker);
/* Makes the stream wait for all work so far in the context. */
CUresult us_cu_follow_context(CUstream stream, CUcontext context);
/* Puts on the stream what it implicitly waits for, so that stream->last stands for all of it. */
CUresult us_cu_catch_up(CUstream stream);
/* Give a new reference to a marker after all work so far: in the context, or in every one. */
CUresult us_cu_mark_context(CUcontext context, us_marker **out);
CUresult us_cu_mark_everything(CUcontext context, us_marker **out);
/* Makes all later work of the context wait for the marker. */
CUresult us_cu_fence(CUcontext context, us_marker *marker);

/* These unlock while they wait. A failure becomes the context's fault. `marker` may be NULL. */
CUresult us_cu_wait(CUcontext context, us_marker *marker);
CUresult us_cu_poll(CUcontext context, us_marker *marker);
CUresult us_cu_wait_for_context(CUcontext context);

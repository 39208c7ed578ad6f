/* context.h: primary and created contexts, and each thread's stack of them.
 *
 * Ownership: a context destroys the objects that were made in it. Its struct lives for ever, since
 * it may stay current on other threads. */
#pragma once
#include "simulator/drivers/cuda/device.h"

struct CUctx_st {
    us_cu_object object;
    CUdevice device;
    bool is_primary, is_active;
    unsigned retains, flags;
    unsigned long long id;
    CUresult fault; /* of a command; every later call gives it */
    CUfunc_cache cache_config;
    size_t limits[CU_LIMIT_MAX];
    uint64_t peers; /* a bit for each device */
    LIST_HEAD(, us_cu_object) objects;
    CUmodule value_kernels; /* see value.c; NULL until they are needed */

    /* See stream.h. */
    LIST_HEAD(, CUstream_st) streams;
    CUstream legacy;
    CUstream heirs[2]; /* come after the destroyed streams, by CU_STREAM_NON_BLOCKING */
    CUstream fencer;   /* all later work waits for its last; NULL until it is needed */
    LIST_ENTRY(CUctx_st) in_all;
};

extern LIST_HEAD(us_cu_context_list, CUctx_st) us_cu_contexts;

/* Fails if it is destroyed or has a fault. */
CUresult us_cu_usable(CUcontext context);
/* `handle`, or if that is NULL the thread's current context; it must be usable. */
CUresult us_cu_context(CUcontext handle, CUcontext *out);

/* Starts an entry point that works in the current context. */
#define US_CU_ENTER_CONTEXT(context) \
    US_CU_ENTER();                   \
    CUcontext context = NULL;        \
    US_TRY(us_cu_context(NULL, &(context)))

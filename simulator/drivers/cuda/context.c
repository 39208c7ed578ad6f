#include "simulator/drivers/cuda/context.h"

#include "simulator/drivers/cuda/capture.h"

enum { API_VERSION = 3020 };

struct us_cu_context_list us_cu_contexts;
static CUcontext primaries[US_MAX_DEVICES];

/* The thread's stack. A library that is loaded late has little room for thread-local data. */
static _Thread_local CUcontext top, *below;
static _Thread_local size_t below_count;

CUresult us_cu_usable(CUcontext context)
{
    return context->is_active ? context->fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* As us_cu_context, but a fault is no obstacle. */
static CUresult find(CUcontext handle, CUcontext *out)
{
    *out = us_cu_find(US_CU_CONTEXT, handle ? handle : top);
    US_CU_REQUIRE(*out, INVALID_CONTEXT);
    US_CU_REQUIRE((*out)->is_active, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

CUresult us_cu_context(CUcontext handle, CUcontext *out)
{
    US_TRY(find(handle, out));
    return (*out)->fault;
}

static CUcontext create(CUdevice device)
{
    CUcontext context = us_cu_create(sizeof *context, (us_cu_object){.kind = US_CU_CONTEXT});
    if (context) {
        context->device = device;
        LIST_INSERT_HEAD(&us_cu_contexts, context, in_all);
    }
    return context;
}

static CUresult activate(CUcontext context)
{
    static unsigned long long created;
    if (context->is_active)
        return CUDA_SUCCESS;
    US_TRY(us_cu_stream_create(context, CU_STREAM_DEFAULT, &context->legacy));
    context->is_active = true;
    context->id = ++created;
    context->limits[CU_LIMIT_STACK_SIZE] = 1 << 10;
    context->limits[CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20;
    context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20;
    return CUDA_SUCCESS;
}

static void deactivate(CUcontext context)
{
    if (!context->is_active)
        return;
    us_cu_wait_for_context(context);
    context->is_active = false;
    while (!LIST_EMPTY(&context->objects))
        us_cu_destroy(LIST_FIRST(&context->objects));
    for (CUdevice peer = 0; us_cu_is_device(peer); peer++)
        if (context->peers >> peer & 1)
            us_cu_allow_peer(context->device, peer, false);
    context->legacy = context->fencer = context->heirs[0] = context->heirs[1] = NULL;
    context->value_kernels = NULL;
    context->fault = CUDA_SUCCESS;
    context->peers = 0;
}

static CUresult find_primary(CUdevice device, CUcontext *out)
{
    US_CU_REQUIRE(us_cu_is_device(device), INVALID_DEVICE);
    if (!primaries[device])
        primaries[device] = create(device);
    US_CU_REQUIRE(*out = primaries[device], OUT_OF_MEMORY);
    (*out)->is_primary = true;
    return CUDA_SUCCESS;
}

#define ENTER_PRIMARY(primary, device) \
    US_CU_ENTER();                     \
    CUcontext primary = NULL;          \
    US_TRY(find_primary(device, &(primary)))

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER_PRIMARY(primary, dev);
    US_CU_REQUIRE(pctx, INVALID_VALUE);
    US_TRY(activate(primary));
    primary->retains++;
    *pctx = primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER_PRIMARY(primary, dev);
    US_CU_REQUIRE(primary->retains, INVALID_CONTEXT);
    if (primary->retains == 1) /* which unlocks, so that another thread may retain it meanwhile */
        us_cu_wait_for_context(primary);
    if (!--primary->retains)
        deactivate(primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ENTER_PRIMARY(primary, dev);
    deactivate(primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags)
{
    ENTER_PRIMARY(primary, dev);
    US_CU_REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    ENTER_PRIMARY(primary, dev);
    US_CU_REQUIRE(flags && active, INVALID_VALUE);
    *flags = primary->flags;
    *active = primary->is_active;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (top) {
        CUcontext *deeper = (CUcontext *)reallocarray((void *)below, below_count + 1, sizeof top);
        US_CU_REQUIRE(deeper, OUT_OF_MEMORY);
        below = deeper;
        below[below_count++] = top;
    }
    top = context;
    return CUDA_SUCCESS;
}

static void pop(void)
{
    top = below_count ? below[--below_count] : NULL;
    if (!below_count) {
        free((void *)below);
        below = NULL;
    }
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                     CUdevice dev)
{
    US_CU_ENTER();
    US_CU_REQUIRE(pctx && !(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    US_CU_REQUIRE(us_cu_is_device(dev), INVALID_DEVICE);
    US_CU_REQUIRE(!ctxCreateParams ||
                      (!ctxCreateParams->numExecAffinityParams && !ctxCreateParams->cigParams),
                  NOT_SUPPORTED);
    CUcontext context = create(dev);
    US_CU_REQUIRE(context, OUT_OF_MEMORY);
    context->flags = flags;
    US_TRY(activate(context));
    *pctx = context;
    return push(context);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    US_CU_ENTER();
    US_CU_REQUIRE(ctx, INVALID_VALUE);
    US_TRY(find(ctx, &ctx));
    US_CU_REQUIRE(!ctx->is_primary, INVALID_CONTEXT);
    deactivate(ctx);
    if (top == ctx)
        pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    US_CU_ENTER();
    US_CU_REQUIRE(ctx, INVALID_VALUE);
    US_CU_REQUIRE(us_cu_find(US_CU_CONTEXT, ctx), INVALID_CONTEXT);
    return push(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    US_CU_ENTER();
    US_CU_REQUIRE(top, INVALID_CONTEXT);
    if (pctx)
        *pctx = top;
    pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    US_CU_ENTER();
    US_CU_REQUIRE(!ctx || us_cu_find(US_CU_CONTEXT, ctx), INVALID_CONTEXT);
    if (ctx)
        top = ctx;
    else
        pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    US_CU_ENTER();
    US_CU_REQUIRE(pctx, INVALID_VALUE);
    *pctx = top;
    return CUDA_SUCCESS;
}

/* Defines the body of a call that stores one value about a context. */
#define ANSWER(handle, output, value)     \
    US_CU_ENTER();                        \
    CUcontext context = NULL;             \
    US_TRY(find(handle, &context));       \
    US_CU_REQUIRE(output, INVALID_VALUE); \
    *(output) = (value);                  \
    return CUDA_SUCCESS

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    ANSWER(ctx, device, context->device);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned *version)
{
    ANSWER(ctx, version, API_VERSION);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    ANSWER(ctx, ctxId, context->id);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ANSWER(NULL, flags, context->flags);
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig)
{
    ANSWER(NULL, pconfig, context->cache_config);
}

/* Since sm_50 the width of a bank is fixed. */
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *pConfig)
{
    ANSWER(NULL, pConfig, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuCtxResetPersistingL2Cache(void)
{
    US_CU_ENTER_CONTEXT(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
    US_CU_REQUIRE((unsigned)limit < CU_LIMIT_MAX, INVALID_VALUE);
    ANSWER(NULL, pvalue, context->limits[limit]);
}

CUresult cuCtxSetFlags(unsigned flags)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    US_CU_ENTER_CONTEXT(context);
    context->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE((unsigned)limit < CU_LIMIT_MAX, INVALID_VALUE);
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    US_CU_ENTER_CONTEXT(context);
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = US_CU_GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    US_CU_ENTER();
    US_TRY(us_cu_context(ctx, &ctx));
    US_TRY(us_cu_forbid_captures_in(ctx));
    return us_cu_wait_for_context(ctx);
}

static CUresult change_peer(CUcontext peer, bool enabled)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(peer, INVALID_CONTEXT);
    US_TRY(find(peer, &peer));
    uint64_t bit = UINT64_C(1) << peer->device;
    if (enabled)
        US_CU_REQUIRE(!(context->peers & bit), PEER_ACCESS_ALREADY_ENABLED);
    else
        US_CU_REQUIRE(context->peers & bit, PEER_ACCESS_NOT_ENABLED);
    US_TRY(us_cu_allow_peer(context->device, peer->device, enabled));
    context->peers ^= bit;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    US_CU_REQUIRE(!Flags, INVALID_VALUE);
    return change_peer(peerContext, true);
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext)
{
    return change_peer(peerContext, false);
}

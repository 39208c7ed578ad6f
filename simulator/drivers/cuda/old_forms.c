/* old_forms.c: the older forms of calls that name no stream. */
#include "simulator/drivers/cuda/old_forms.h"

static CUDA_KERNEL_NODE_PARAMS widened(const CUDA_KERNEL_NODE_PARAMS_v1 *old)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    if (old)
        memcpy(&launch, old, sizeof *old);
    return launch;
}

static CUresult instantiate(CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log,
                            size_t size)
{
    if (culprit)
        *culprit = NULL;
    if (log && size)
        *log = '\0';
    return cuGraphInstantiateWithFlags(exec, graph, 0);
}

static CUresult get_launch(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *old)
{
    CUDA_KERNEL_NODE_PARAMS launch;
    US_TRY(cuGraphKernelNodeGetParams(node, old ? &launch : NULL));
    memcpy(old, &launch, sizeof *old);
    return CUDA_SUCCESS;
}

static CUresult update(CUgraphExec exec, CUgraph graph, CUgraphNode *culprit,
                       CUgraphExecUpdateResult *outcome)
{
    CUgraphExecUpdateResultInfo info = {0};
    CUresult result = cuGraphExecUpdate(exec, graph, &info);
    if (culprit)
        *culprit = info.errorNode;
    if (outcome)
        *outcome = info.result;
    return result;
}

// clang-format off
OLD_FORM(cuGetProcAddress, (const char *name, void **out, int version, cuuint64_t flags),
         cuGetProcAddress(name, out, version, flags, NULL))
OLD_FORM(cuDeviceGetUuid, (CUuuid *uuid, CUdevice device), cuDeviceGetUuid(uuid, device))
OLD_FORM(cuDevicePrimaryCtxRelease, (CUdevice device), cuDevicePrimaryCtxRelease(device))
OLD_FORM(cuDevicePrimaryCtxReset, (CUdevice device), cuDevicePrimaryCtxReset(device))
OLD_FORM(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags),
         cuDevicePrimaryCtxSetFlags(device, flags))
OLD_FORM(cuCtxCreate_v2, (CUcontext *out, unsigned flags, CUdevice device),
         cuCtxCreate(out, NULL, flags, device))
OLD_FORM(cuCtxCreate_v3,
         (CUcontext *out, CUexecAffinityParam *list, int count, unsigned flags, CUdevice device),
         cuCtxCreate(out, &(CUctxCreateParams){list, count, NULL}, flags, device))
OLD_FORM(cuEventElapsedTime, (float *time, CUevent start, CUevent end),
         cuEventElapsedTime(time, start, end))
OLD_FORM(cuMemAdvise, (CUdeviceptr start, size_t size, CUmem_advise advice, CUdevice device),
         cuMemAdvise(start, size, advice, us_cu_location_of(device)))
OLD_FORM(cuGraphAddDependencies,
         (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
         cuGraphAddDependencies(graph, from, to, NULL, count))
OLD_FORM(cuGraphAddKernelNode,
         (CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
          const CUDA_KERNEL_NODE_PARAMS_v1 *launch),
         cuGraphAddKernelNode(out, graph, after, count,
                              (CUDA_KERNEL_NODE_PARAMS[]){widened(launch)}))
OLD_FORM(cuGraphInstantiate_v2,
         (CUgraphExec *out, CUgraph graph, CUgraphNode *culprit, char *log, size_t size),
         instantiate(out, graph, culprit, log, size))
OLD_FORM(cuGraphKernelNodeGetParams, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *launch),
         get_launch(node, launch))
OLD_FORM(cuGraphKernelNodeSetParams, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *launch),
         cuGraphKernelNodeSetParams(node, (CUDA_KERNEL_NODE_PARAMS[]){widened(launch)}))
OLD_FORM(cuGraphExecKernelNodeSetParams,
         (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *launch),
         cuGraphExecKernelNodeSetParams(exec, node, (CUDA_KERNEL_NODE_PARAMS[]){widened(launch)}))
OLD_FORM(cuGraphExecUpdate,
         (CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *outcome),
         update(exec, graph, culprit, outcome))
OLD_FORM(cuGraphAddNode,
         (CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
          CUgraphNodeParams *given),
         cuGraphAddNode(out, graph, after, NULL, count, given))
OLD_FORM(cuGraphRemoveDependencies,
         (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
         cuGraphRemoveDependencies(graph, from, to, NULL, count))
OLD_FORM(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count),
         cuGraphGetEdges(graph, from, to, NULL, count))
OLD_FORM(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *out, size_t *count),
         cuGraphNodeGetDependencies(node, out, NULL, count))
OLD_FORM(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode *out, size_t *count),
         cuGraphNodeGetDependentNodes(node, out, NULL, count))
// clang-format on

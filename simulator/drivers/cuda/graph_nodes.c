/* graph_nodes.c: the calls for each type of node, as forms of those that take any type. */
#include "simulator/drivers/cuda/graph.h"

#define TYPE(name) CU_GRAPH_NODE_TYPE_##name
/* An array of one converts to a pointer, where a function's result cannot. */
#define POINTER_TO(params) ((CUgraphNodeParams[]){params})

/* An older struct is the start of the newer one. Zeros, for NULL, are never valid. */
static CUgraphNodeParams widen(CUgraphNodeType type, const void *given, size_t size)
{
    CUgraphNodeParams node = {.type = type};
    if (given)
        memcpy(node.reserved1, given, size);
    return node;
}

static CUgraphNodeParams of_copy(const CUDA_MEMCPY3D *copy, CUcontext context)
{
    return (CUgraphNodeParams){
        TYPE(MEMCPY),
        .memcpy = {.copyCtx = context, .copyParams = copy ? *copy : (CUDA_MEMCPY3D){0}}};
}

static CUgraphNodeParams of_memset(const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context)
{
    CUgraphNodeParams node = widen(TYPE(MEMSET), set, sizeof *set);
    node.memset.ctx = context;
    return node;
}

#define FROM(name, given) POINTER_TO(widen(TYPE(name), given, sizeof *(given)))
#define WITH(name, ...) (&(CUgraphNodeParams){TYPE(name), __VA_ARGS__})

static CUcontext context_of(CUgraphNode node)
{
    us_cu_lock();
    CUcontext context = us_cu_find(US_CU_NODE, node) ? node->command.context : NULL;
    us_cu_unlock(NULL);
    return context;
}

static CUresult get(CUgraphNode node, CUgraphNodeType type, size_t offset, void *out, size_t size)
{
    US_CU_ENTER_NODE(node);
    US_CU_REQUIRE(out && node->command.given.type == type, INVALID_VALUE);
    memcpy(out, (const char *)&node->command.given + offset, size);
    return CUDA_SUCCESS;
}

#define GET(name, member, out)                                                 \
    get(hNode, TYPE(name), offsetof(CUgraphNodeParams, member), (void *)(out), \
        sizeof(__typeof__(*(out))))
#define NEW_NODE                                                               \
    CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies, \
        size_t numDependencies
#define ADD(params) cuGraphAddNode(phGraphNode, hGraph, dependencies, NULL, numDependencies, params)
#define SET(params) cuGraphNodeSetParams(hNode, params)
#define EXEC_NODE CUgraphExec hGraphExec, CUgraphNode hNode
#define SET_IN_EXEC(params) cuGraphExecNodeSetParams(hGraphExec, hNode, params)

CUresult cuGraphAddKernelNode(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return ADD(FROM(KERNEL, nodeParams));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return GET(KERNEL, kernel, nodeParams);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return SET(FROM(KERNEL, nodeParams));
}

CUresult cuGraphExecKernelNodeSetParams(EXEC_NODE, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return SET_IN_EXEC(FROM(KERNEL, nodeParams));
}

CUresult cuGraphAddHostNode(NEW_NODE, const CUDA_HOST_NODE_PARAMS *nodeParams)
{
    return ADD(FROM(HOST, nodeParams));
}

CUresult cuGraphHostNodeGetParams(CUgraphNode hNode, CUDA_HOST_NODE_PARAMS *nodeParams)
{
    return GET(HOST, host, nodeParams);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode hNode, const CUDA_HOST_NODE_PARAMS *nodeParams)
{
    return SET(FROM(HOST, nodeParams));
}

CUresult cuGraphExecHostNodeSetParams(EXEC_NODE, const CUDA_HOST_NODE_PARAMS *nodeParams)
{
    return SET_IN_EXEC(FROM(HOST, nodeParams));
}

CUresult cuGraphAddMemcpyNode(NEW_NODE, const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    return ADD(POINTER_TO(of_copy(copyParams, ctx)));
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams)
{
    return GET(MEMCPY, memcpy.copyParams, nodeParams);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode hNode, const CUDA_MEMCPY3D *nodeParams)
{
    return SET(POINTER_TO(of_copy(nodeParams, context_of(hNode))));
}

CUresult cuGraphExecMemcpyNodeSetParams(EXEC_NODE, const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    return SET_IN_EXEC(POINTER_TO(of_copy(copyParams, ctx)));
}

CUresult cuGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    return ADD(POINTER_TO(of_memset(memsetParams, ctx)));
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams)
{
    return GET(MEMSET, memset, nodeParams);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode hNode, const CUDA_MEMSET_NODE_PARAMS *nodeParams)
{
    return SET(POINTER_TO(of_memset(nodeParams, context_of(hNode))));
}

CUresult cuGraphExecMemsetNodeSetParams(EXEC_NODE, const CUDA_MEMSET_NODE_PARAMS *memsetParams,
                                        CUcontext ctx)
{
    return SET_IN_EXEC(POINTER_TO(of_memset(memsetParams, ctx)));
}

CUresult cuGraphAddEventRecordNode(NEW_NODE, CUevent event)
{
    return ADD(WITH(EVENT_RECORD, .eventRecord = {event}));
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode hNode, CUevent *event_out)
{
    return GET(EVENT_RECORD, eventRecord, event_out);
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode hNode, CUevent event)
{
    return SET(WITH(EVENT_RECORD, .eventRecord = {event}));
}

CUresult cuGraphExecEventRecordNodeSetEvent(EXEC_NODE, CUevent event)
{
    return SET_IN_EXEC(WITH(EVENT_RECORD, .eventRecord = {event}));
}

CUresult cuGraphAddEventWaitNode(NEW_NODE, CUevent event)
{
    return ADD(WITH(WAIT_EVENT, .eventWait = {event}));
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode hNode, CUevent *event_out)
{
    return GET(WAIT_EVENT, eventWait, event_out);
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode hNode, CUevent event)
{
    return SET(WITH(WAIT_EVENT, .eventWait = {event}));
}

CUresult cuGraphExecEventWaitNodeSetEvent(EXEC_NODE, CUevent event)
{
    return SET_IN_EXEC(WITH(WAIT_EVENT, .eventWait = {event}));
}

CUresult cuGraphAddChildGraphNode(NEW_NODE, CUgraph childGraph)
{
    return ADD(WITH(GRAPH, .graph.graph = childGraph));
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph)
{
    return GET(GRAPH, graph, phGraph);
}

CUresult cuGraphExecChildGraphNodeSetParams(EXEC_NODE, CUgraph childGraph)
{
    return SET_IN_EXEC(WITH(GRAPH, .graph.graph = childGraph));
}

CUresult cuGraphAddEmptyNode(NEW_NODE)
{
    return ADD(&(CUgraphNodeParams){.type = TYPE(EMPTY)});
}

CUresult cuGraphAddMemAllocNode(NEW_NODE, CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    US_TRY(ADD(FROM(MEM_ALLOC, nodeParams)));
    return get(*phGraphNode, TYPE(MEM_ALLOC), offsetof(CUgraphNodeParams, alloc.dptr),
               &nodeParams->dptr, sizeof nodeParams->dptr);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out)
{
    return GET(MEM_ALLOC, alloc, params_out);
}

CUresult cuGraphAddMemFreeNode(NEW_NODE, CUdeviceptr dptr)
{
    return ADD(WITH(MEM_FREE, .free = {dptr}));
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode hNode, CUdeviceptr *dptr_out)
{
    return GET(MEM_FREE, free, dptr_out);
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    US_CU_ENTER_NODE(hNode);
    US_CU_REQUIRE(type, INVALID_VALUE);
    *type = hNode->command.given.type;
    return CUDA_SUCCESS;
}

#define ENTER_KERNEL(node)  \
    US_CU_ENTER_NODE(node); \
    US_CU_REQUIRE((node)->command.given.type == TYPE(KERNEL), INVALID_VALUE)

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER_KERNEL(hNode);
    return us_cu_set_launch_attribute(&hNode->command, attr, value);
}

/* Hints are not kept, and are all zero. */
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       CUkernelNodeAttrValue *value_out)
{
    ENTER_KERNEL(hNode);
    US_CU_REQUIRE(value_out, INVALID_VALUE);
    memset(value_out, 0, sizeof *value_out);
    if (attr == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value_out->cooperative = hNode->command.work.launch.cooperative;
    if (attr == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        value_out->priority = hNode->command.priority;
    return CUDA_SUCCESS;
}

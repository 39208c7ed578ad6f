#include "simulator/drivers/cuda/command.h"

#include "simulator/drivers/cuda/capture.h"
#include "simulator/drivers/cuda/memory.h"
#include "support/numbers.h"

/* The block of a launch's arguments is followed by a pointer to each, for the program. */
static CUresult copy_data(us_cu_command *to, const us_cu_command *from)
{
    size_t size = us_round_up(from->data.size, sizeof(void *));
    uint32_t count = from->given.type == CU_GRAPH_NODE_TYPE_KERNEL ? from->info->param_count : 0;
    char *data = malloc(size + (count + 1) * sizeof(void *));
    US_CU_REQUIRE(to->data.data = data, OUT_OF_MEMORY);
    if (from->data.size)
        memcpy(data, from->data.data, from->data.size);
    if (to->work.kind == US_WORK_LAUNCH)
        to->work.launch.args = data;
    if (to->work.kind == US_WORK_FILL)
        to->work.fill.pattern = to->data;
    if (to->given.type == CU_GRAPH_NODE_TYPE_KERNEL) {
        to->given.kernel.extra = NULL;
        to->given.kernel.kernelParams = (void **)(data + size);
        for (uint32_t i = 0; i < count; i++)
            to->given.kernel.kernelParams[i] = data + from->info->params[i].offset;
    }
    return CUDA_SUCCESS;
}

CUresult us_cu_command_copy(us_cu_command *to, const us_cu_command *from)
{
    us_cu_command copy = *from;
    if (from->given.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        US_TRY(us_cu_graph_clone(from->given.graph.graph, &copy.given.graph.graph));
        copy.given.graph.graph->is_owned = true;
    } else {
        US_TRY(copy_data(&copy, from));
    }
    if (copy.code)
        copy.code->references++;
    if (copy.memory)
        copy.memory->holders++;
    *to = copy;
    return CUDA_SUCCESS;
}

void us_cu_command_free(us_cu_command *command)
{
    free((void *)command->data.data);
    if (command->code)
        us_engine_code_release(command->code);
    if (command->memory)
        us_cu_graph_memory_release(command->memory);
    if (command->given.type == CU_GRAPH_NODE_TYPE_GRAPH)
        us_cu_destroy(command->given.graph.graph);
}

static CUresult describe_child(us_cu_command *model, us_cu_command *out)
{
    CUgraph child = us_cu_find(US_CU_GRAPH, model->given.graph.graph);
    US_CU_REQUIRE(child && !child->capturer, INVALID_VALUE);
    if (model->given.graph.ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE)
        return us_cu_refuse("child graphs that are moved into their parent");
    US_CU_REQUIRE(!us_cu_graph_has_memory(child), NOT_SUPPORTED);
    return us_cu_command_copy(out, model);
}

CUresult us_cu_describe(const CUgraphNodeParams *given, us_cu_command *out)
{
    US_CU_REQUIRE(given, INVALID_VALUE);
    us_cu_command model = {.given = *given};
    CUcontext context = NULL;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return us_cu_describe_launch(&given->kernel, out);
    case CU_GRAPH_NODE_TYPE_GRAPH: return describe_child(&model, out);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        US_CU_REQUIRE(given->memcpy.copyParams.srcMemoryType, INVALID_VALUE);
        US_TRY(us_cu_context(given->memcpy.copyCtx, &context));
        US_TRY(us_cu_describe_copy(&given->memcpy.copyParams, &model));
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        US_TRY(us_cu_context(given->memset.ctx, &context));
        US_TRY(us_cu_describe_memset(&given->memset, &model));
        break;
    case CU_GRAPH_NODE_TYPE_HOST: US_CU_REQUIRE(given->host.fn, INVALID_VALUE); break;
    case CU_GRAPH_NODE_TYPE_EMPTY: break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: US_TRY(us_cu_check_event(given->eventWait.event)); break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        US_TRY(us_cu_check_event(given->eventRecord.event));
        model.work.timed = true;
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        US_TRY(us_cu_graph_memory_create(&model.given.alloc, &model.memory));
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        US_TRY(us_cu_graph_memory_retain(given->free.dptr, &model.memory));
        break;
    default: return us_cu_refuse("this type of graph node");
    }
    *out = model;
    out->context = context;
    return CUDA_SUCCESS;
}

static CUresult run(CUstream stream, const us_cu_command *command)
{
    US_TRY(us_cu_submit(stream, &command->work));
    if (command->given.type != CU_GRAPH_NODE_TYPE_HOST)
        return CUDA_SUCCESS;
    us_marker *returned = NULL;
    US_TRY(us_cu_call_later(stream, command->given.host, stream->last, &returned));
    CUresult result = us_cu_follow(stream, returned);
    us_engine.marker_release(returned);
    return result;
}

CUresult us_cu_put(CUstream stream, us_cu_command *command)
{
    if (!command->context)
        command->context = stream->object.context;
    if (stream->capture)
        return us_cu_capture_add(stream, command);
    CUresult result = run(stream, command);
    us_cu_command_free(command);
    return result;
}

CUresult us_cu_describe_and_put(CUstream stream, CUgraphNodeParams *given)
{
    us_cu_command command = {0};
    US_TRY(us_cu_describe(given, &command));
    if (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        given->alloc.dptr = command.given.alloc.dptr;
    return us_cu_put(stream, &command);
}

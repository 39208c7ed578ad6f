/* command.h: what a stream runs and a graph's node holds.
 *
 * Ownership: a command owns its data and its child graph, and keeps its function's code and the
 * graph's memory that it names. */
#pragma once
#include "simulator/drivers/cuda/module.h"
#include "simulator/drivers/cuda/stream.h"

typedef struct {
    CUgraphNodeParams given; /* its type, and what the program gets back when it asks */
    CUcontext context;       /* where it runs in a graph; NULL for where the graph does */
    us_work work;
    us_bytes data; /* the arguments or the pattern */
    us_engine_code *code;
    const us_kernel_info *info;
    int priority;
    struct us_cu_allocation *memory;
} us_cu_command;

/* Each checks the call, and fills in *out only if it succeeds. */
CUresult us_cu_describe(const CUgraphNodeParams *given, us_cu_command *out);
CUresult us_cu_describe_launch(const CUDA_KERNEL_NODE_PARAMS_v3 *given, us_cu_command *out);
CUresult us_cu_describe_copy(const CUDA_MEMCPY3D *copy, us_cu_command *out);
CUresult us_cu_describe_memset(const CUDA_MEMSET_NODE_PARAMS_v2 *set, us_cu_command *out);

CUresult us_cu_set_launch_attribute(us_cu_command *command, CUlaunchAttributeID id,
                                    const CUlaunchAttributeValue *value);

CUresult us_cu_command_copy(us_cu_command *to, const us_cu_command *from);
void us_cu_command_free(us_cu_command *command);

/* Runs the command on the stream, or adds it to the stream's capture. Takes it over. Events, memory
 * and child graphs are commands only in a capture. */
CUresult us_cu_put(CUstream stream, us_cu_command *command);
CUresult us_cu_describe_and_put(CUstream stream, CUgraphNodeParams *given); /* sets alloc.dptr */
CUresult us_cu_put_value_operation(CUstream stream, const CUstreamBatchMemOpParams *operation);

/* Makes the call after `ready`, on a thread of the driver's, and gives a new marker that ends when
 * it has returned. */
CUresult us_cu_call_later(CUstream stream, CUDA_HOST_NODE_PARAMS_v2 function, us_marker *ready,
                          us_marker **out);

/* A copy, with CUDA's rules for when the call returns. `is_async` is for the calls of that name. */
CUresult us_cu_copy(CUstream stream, const CUDA_MEMCPY3D *copy, bool is_async);
CUresult us_cu_memset(CUstream stream, const CUDA_MEMSET_NODE_PARAMS_v2 *set, bool is_async);

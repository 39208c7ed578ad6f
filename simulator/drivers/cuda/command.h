/* command.h: what a stream runs and a graph's node holds.
 *
 * Ownership: a command owns its data and keeps its function's code. */
#pragma once
#include "simulator/drivers/cuda/module.h"
#include "simulator/drivers/cuda/stream.h"

typedef struct {
    CUgraphNodeType type; /* a kernel, a copy, a memset, a host function, or empty */
    CUcontext context;    /* where it runs in a graph; NULL for where the graph does */
    us_work work;
    us_bytes data; /* the arguments or the pattern */
    us_cu_code *code;
    CUhostFn host_function;
    void *host_data;
} us_cu_command;

/* Each checks the call, and fills in *out only if it succeeds. */
CUresult us_cu_describe_launch(const CUDA_KERNEL_NODE_PARAMS *launch, bool cooperative,
                               us_cu_command *out);
CUresult us_cu_describe_copy(const CUDA_MEMCPY3D *copy, us_cu_command *out);
CUresult us_cu_describe_memset(const CUDA_MEMSET_NODE_PARAMS *set, us_cu_command *out);
CUresult us_cu_describe_host(CUhostFn function, void *data, us_cu_command *out);

CUresult us_cu_command_copy(us_cu_command *to, const us_cu_command *from);
void us_cu_command_free(us_cu_command *command);

/* Runs the command on the stream, or adds it to the stream's capture. Takes it over. */
CUresult us_cu_put(CUstream stream, us_cu_command *command);

/* Calls the command's host function after `ready`, on the driver's thread, and gives a new marker
 * that ends when it has returned. */
CUresult us_cu_call_later(const us_cu_command *command, us_marker *ready, us_marker **out);

/* A copy, with CUDA's rules for when the call returns. `is_async` is for the calls of that name. */
CUresult us_cu_copy(CUstream stream, const CUDA_MEMCPY3D *copy, bool is_async);
CUresult us_cu_memset(CUstream stream, const CUDA_MEMSET_NODE_PARAMS *set, bool is_async);

/* launch.h: a kernel launch, as CUDA grids.
 *
 * Threads: any call, from any thread that has the unit's context current. */
#pragma once
#include "backends/cuda/sink.h"
#include "compiler/nvptx/abi.h"

typedef struct {
    us_cuda_grid grid;  /* the first one */
    uint64_t blocks[3]; /* of all of them */
    /* Where the parameters hold a us_ptx_grid's first_group; 0 if only one grid can run it. */
    uint32_t first_block_at;
    bool brief;               /* one grid that ends within microseconds, whatever else happens */
    us_instance *cooperative; /* set for a cooperative launch */
    const us_kernel_info *layout; /* of the parameters; NULL if they are one block */
    _Alignas(US_ARGS_ALIGN) char parameters[US_ARGS_LIMIT + sizeof(us_ptx_grid)];
} us_cuda_launch;

/* Chooses, builds and loads the code. */
ur_result_t us_cuda_prepare_launch(const us_launch *launch, us_cuda_launch *out);
ur_result_t us_cuda_put_launch(us_cuda_sink *sink, us_cuda_launch *launch);

void us_cuda_suggest_local_size(us_unit *unit, us_function *function, us_range *range);

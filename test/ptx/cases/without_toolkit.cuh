// As much of CUDA as the cases use, for clang without the toolkit's headers.
#pragma once
#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

#define __shfl_sync(mask, x, lane) __nvvm_shfl_sync_idx_i32(mask, x, lane, 31)
#define __shfl_up_sync(mask, x, by) __nvvm_shfl_sync_up_i32(mask, x, by, 0)
#define __shfl_down_sync(mask, x, by) __nvvm_shfl_sync_down_i32(mask, x, by, 31)
#define __shfl_xor_sync(mask, x, by) __nvvm_shfl_sync_bfly_i32(mask, x, by, 31)
#define __ballot_sync __nvvm_vote_ballot_sync
#define __all_sync __nvvm_vote_all_sync
#define __any_sync __nvvm_vote_any_sync
#define __match_any_sync __nvvm_match_any_sync_i32
#define __reduce_add_sync(mask, x) __nvvm_redux_sync_add(x, mask)
#define __reduce_max_sync(mask, x) __nvvm_redux_sync_max(x, mask)
#define __activemask __nvvm_activemask
#define __syncwarp() __nvvm_bar_warp_sync(~0U)
#define __syncthreads_count(vote) __nvvm_bar0_popc(vote)
#define __barrier_sync __nvvm_barrier_sync
#define __threadfence_block __nvvm_membar_cta
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define atomicAdd __nvvm_atom_add_gen_i
#define atomicCAS __nvvm_atom_cas_gen_i
#define atomicExch __nvvm_atom_xchg_gen_i

extern "C" __device__ void *malloc(__SIZE_TYPE__ size);
extern "C" __device__ void free(void *memory);

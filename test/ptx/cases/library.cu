// What the toolkit's headers make of small reals, asynchronous copies, barriers and the like.
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline_primitives.h>

// Last, as it has short macros.
#include "case.cuh"

template <class Pair> __device__ int bits_of(Pair pair)
{
    return *(int *)&pair;
}

CASE(halves)
{
    __half2 a = __floats2half2_rn(in[I] / 4096.0f, -T / 8.0f);
    __half2 b = __shfl_xor_sync(All, __lowhigh2highlow(a), 1);
    out[I] = bits_of(__hmax2(__hfma2(a, b, a), __habs2(b))) + __hbgt2(a, b);
    __nv_bfloat162 c = __float22bfloat162_rn(__half22float2(a));
    out[I + Threads] = bits_of(__hfma2(c, c, __hneg2(c))) + __bfloat162int_rz(c.x);
    atomicAdd((__half *)&out[2 * Threads] + T % 8, __int2half_rn(in[I] & 3));
    atomicAdd((__nv_bfloat162 *)&out[3 * Threads + T], __float2bfloat162_rn(in[I] & 7));
    __nv_fp8x2_e4m3 tiny(__half22float2(a));
    out[I + 4 * Threads] = bits_of(__half2(tiny));
}

CASE(asynchronous_copies)
{
    __shared__ int4 tiles[2][Block];
    int sum = 0;
    __pipeline_memcpy_async(&tiles[0][T], (const int4 *)in + I, sizeof(int4));
    __pipeline_commit();
    for (int round = 0; round < 3; round++) {
        __pipeline_memcpy_async(&tiles[~round & 1][T], (const int4 *)in + I + Threads * round,
                                sizeof(int4), 4 * round);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        int4 other = tiles[round & 1][Block - 1 - T];
        sum += other.x + other.y * 3 + other.w;
        __syncthreads();
    }
    __pipeline_wait_prior(0);
    out[I] = sum;
}

CASE(packed_integers)
{
    unsigned a = in[I] * 0x9e3779b1U, b = in[I + 1] * 0x85ebca6bU;
    out[I] = __vadd2(a, b) ^ __vaddus4(a, b) ^ __vabsdiffu4(a, b) ^ __vmaxs2(a, b);
    out[I + Threads] = __vsadu4(a, b) + __vcmpgts4(a, b) + __vavgu4(a, b) + __vsubss2(a, b);
    out[I + 2 * Threads] = __vimax3_s16x2_relu(a, b, T) + __viaddmin_s32(a, b, T) + __vsads4(a, b);
}

CASE(not_numbers)
{
    float x = __int_as_float(T % 2 ? 0xffa00000 + in[I] : 0x7f800000), sum = x;
    for (int i = 0; i < T % 3; i++)
        sum = __fmaf_rn(sum, in[I + i] & 1, 1);
    out[I] = __float_as_int(sum);
    out[I + Threads] = __float_as_int(T % 4 < 2 ? x : x - sum);
}

CASE(wide_division_and_intrinsics)
{
    unsigned long long a = in[I] * 0x9e3779b97f4a7c15ULL;
    __int128 wide = (__int128)a * a / (in[I + 1] + 1);
    out[I] = (int)(wide >> 20) + __clzll(a) + __byte_perm(a, T, 0x5140) + __funnelshift_l(a, T, T) +
             __mul64hi(a, a) + __ldg(in + T) + __ldcs(in + I) + __dp4a(in[I], in[T], 1);
    __stwt(out + I + Threads, __brev(T));
    char bytes[40];
    memset(bytes, T, sizeof bytes);
    memcpy(bytes + T % 8, in + I, T % 20);
    out[I + 2 * Threads] = bytes[in[I] % 40] + __isGlobal(in);
    atomicAdd((float2 *)(out + 4 * Threads), float2{1, 2});
}

CASE(barrier_in_memory)
{
    __shared__ unsigned long long word;
    auto &barrier = reinterpret_cast<cuda::barrier<cuda::thread_scope_block> &>(word);
    __shared__ int values[Block];
    if (T == 0)
        init(&barrier, Block);
    __syncthreads();
    int x = in[I];
    for (int round = 0; round < 3; round++) {
        values[T] = x;
        barrier.wait(barrier.arrive());
        x += values[(T + 33) % Block];
        barrier.arrive_and_wait();
    }
    out[I] = x;
}

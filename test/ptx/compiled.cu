// What nvcc makes of ordinary CUDA. Each case is computed on the device and on the host.
// With the argument "print" or "assert" it runs a kernel whose output is checked, and with
// "faulty", "unguarded", "stuck", "frees_twice" or "deadlock" one that must be reported.
#include <cuda_fp16.h>

#include <cassert>
#include <cmath>
#include <cstdio>
#include <string>

constexpr int Threads = 128, Block = 64;
static int failures;

__constant__ float weights[3] = {0.5f, 0.25f, 4};
__device__ int counter = 5;
__device__ const char *names[] = {"first", "other"};

template <class F> __global__ void each(double *out, F f)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = f(i);
}

template <class Launch, class Expected>
void check_launch(const char *name, Launch launch, Expected expected, double tolerance = 0)
{
    double *out, got[Threads];
    cudaMalloc(&out, sizeof got);
    launch(out);
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDefault);
    cudaFree(out);
    for (int i = 0; i < Threads; i++) {
        double want = expected(i);
        if (!(std::abs(got[i] - want) <= tolerance * std::abs(want))) {
            std::printf("%s: thread %d has %.17g, not %.17g\n", name, i, got[i], want);
            failures++;
            break;
        }
    }
}

template <class F, class Expected>
void check(const char *name, F f, Expected expected, double tolerance = 0)
{
    check_launch(
        name, [=](double *out) { each<<<Threads / Block, Block>>>(out, f); }, expected, tolerance);
}

template <class F> void as_on_host(const char *name, F f, double tolerance = 0)
{
    check(name, f, f, tolerance);
}

struct Record {
    char tag;
    short list[5];
    double where;
};

__host__ __device__ __noinline__ Record changed(Record record, int i, int *anywhere)
{
    record.list[i % 5] += 100;
    *anywhere += record.tag;
    return record;
}

// Half of each block leaves before the barrier, from inside a call.
__device__ __noinline__ void leave_if(bool condition)
{
    if (condition)
        asm("exit;");
}

__global__ void reversed(double *out)
{
    __shared__ int fixed[Block / 2];
    extern __shared__ short dynamic[];
    int t = threadIdx.x;
    out += blockIdx.x * Block + t;
    *out = -1;
    leave_if(t >= Block / 2);
    int own = 0;
    fixed[t] = t;
    dynamic[t] = 2 * t;
    changed(Record{7}, t, t % 2 ? &fixed[t] : &own);
    __syncthreads();
    *out = fixed[Block / 2 - 1 - t] + dynamic[t ^ 1] + own;
}

__global__ void print(int x)
{
    printf("%d %.2f %s %lld\n", x, x / 4.0f, names[x % 2], 1LL << 40);
}

__global__ void fails(int x)
{
    assert(threadIdx.x != x && "a message");
}

__global__ void faulty(int *out)
{
    __shared__ int first[Block], second[Block];
    int t = threadIdx.x;
    first[t] = second[t] = t;
    __syncthreads();
    int sum = first[t + 1] + second[t ^ 1]; // out-of-bounds
    out[t + 1] = sum;                       // out-of-bounds
}

// The producer fills the buffer again without waiting until it has been read.
__global__ void unguarded(int *out)
{
    __shared__ int buffer[32];
    int t = threadIdx.x;
    if (t < 32) {
        buffer[t] = t;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
        buffer[t] = 0;
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[t] = buffer[t - 32];
    }
}

// Each warp waits for the other to go first.
__global__ void stuck()
{
    __shared__ volatile int done[2];
    int warp = threadIdx.x / 32;
    done[warp] = 0;
    __syncthreads();
    while (!done[1 - warp]) {
    }
    done[warp] = 1;
}

__global__ void deadlock()
{
    asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32) : "memory");
}

__global__ void frees_twice()
{
    void *volatile memory = malloc(16);
    free(memory);
    free(memory); // NOLINT(clang-analyzer-unix.Malloc): the bug under test
}

static void functions()
{
    as_on_host("calls", [] __host__ __device__(int i) {
        int sum = i;
        Record record = changed({-3, {1, 2, 3, 4, 5}, i / 8.0}, i, &sum);
        return record.list[(i + 5) % 5] + record.where + sum;
    });
    as_on_host("integers", [] __host__ __device__(int i) {
        unsigned long long x = i * 0x9e3779b97f4a7c15ULL;
        unsigned __int128 wide = (unsigned __int128)x * x + x;
        switch (i % 6) {
        case 0: return double(x % 1000003);
        case 1: return double((long long)x / -77777 >> 20);
        case 2: return double((unsigned)(wide >> 70));
        case 3: return double((signed char)x * (unsigned short)(x >> 9));
        default: return double((unsigned)x >> 7 | (unsigned)x << 25);
        }
    });
    as_on_host(
        "floats",
        [] __host__ __device__(int i) {
            float x = (i + 1) / 16.0f;
            return expf(x) + erff(x) + logf(x) + powf(x, 1.3f) + tanhf(x) + sinf(x * 1e6f) +
                   fmodf(x, 0.3f) + __half2float(__float2half(x));
        },
        2e-6);
    as_on_host(
        "doubles",
        [] __host__ __device__(int i) {
            double x = (i + 1) / 16.0;
            return exp(x) + log(x) + pow(x, 1.3) + cos(x * 1e12) + atan2(x, 2.0) + cbrt(x) +
                   llrint(x);
        },
        1e-14);
}

// The reduction of CUDA's programming guide: the block that finishes last adds up the others'
// parts.
__global__ void last_block(double *out)
{
    static __device__ volatile int parts[Threads / Block];
    static __device__ unsigned finished;
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = blockIdx.x + 4;
        __threadfence();
        is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    for (int i = threadIdx.x; is_last && i < Threads; i += Block)
        out[i] = parts[0] + parts[1];
}

static void cooperation()
{
    check(
        "variables",
        [] __device__(int i) { return weights[i % 3] + counter + names[i % 2][i % 5]; },
        [](int i) {
            return (i % 3 == 2 ? 4 : 0.5 / (1 + i % 3)) + 5 + (i % 2 ? "other" : "first")[i % 5];
        });
    check(
        "warps",
        [] __device__(int i) {
            int sum = i;
            for (int step = 16; step; step /= 2)
                sum += __shfl_xor_sync(~0U, sum, step);
            return sum + __shfl_down_sync(~0U, 0.5 * i, 1, 8) +
                   __popc(__ballot_sync(~0U, i % 4 == 0));
        },
        [](int i) { return i / 32 * 1024 + 496 + 0.5 * (i + (i % 8 < 7)) + 8; });
    check(
        "blocks",
        [] __device__(int i) {
            __shared__ unsigned total;
            if (threadIdx.x == 0)
                total = 0;
            int thirds = __syncthreads_count(threadIdx.x % 3 == 0);
            atomicInc(&total, 9);
            __syncthreads();
            return total + 100 * thirds;
        },
        [](int) { return Block % 10 + 2200; });
    check(
        "compare and swap",
        [] __device__(int) {
            __shared__ int total;
            if (threadIdx.x == 0)
                total = 0;
            __syncthreads();
            int seen = total, guess;
            do {
                guess = seen;
                seen = atomicCAS(&total, guess, guess + 3);
            } while (seen != guess);
            __syncthreads();
            return total;
        },
        [](int) { return 3 * Block; });
    check_launch(
        "last block", [](double *out) { last_block<<<Threads / Block, Block>>>(out); },
        [](int) { return 9; });
    check_launch(
        "early exit", [](double *out) { reversed<<<Threads / Block, Block, Block>>>(out); },
        [](int i) {
            int t = i % Block, other = Block / 2 - 1 - t;
            return t >= Block / 2 ? -1 : other + other % 2 * 7 + 2 * (t ^ 1) + (t % 2 ? 0 : 7);
        });
}

int main(int argc, char **argv)
{
    std::string only = argc > 1 ? argv[1] : "";
    if (only == "print") {
        print<<<1, 1>>>(3);
    } else if (only == "assert") {
        fails<<<1, Block>>>(37);
    } else if (only == "stuck") {
        stuck<<<1, Block>>>();
    } else if (only == "frees_twice") {
        frees_twice<<<1, 1>>>();
    } else if (only == "deadlock") {
        deadlock<<<1, Block>>>();
    } else if (only == "faulty" || only == "unguarded") {
        int *out;
        cudaMalloc(&out, Block * sizeof *out);
        (only == "faulty" ? faulty : unguarded)<<<1, Block>>>(out);
    } else {
        functions();
        cooperation();
    }
    if (cudaDeviceSynchronize() != cudaSuccess)
        std::puts("the launch failed");
    return failures != 0;
}

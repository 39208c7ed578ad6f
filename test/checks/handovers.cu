// CUDA's ways to hand data from one block to another, each with the fence that it needs and
// without.
//
//   handovers --list           prints one "CASE KIND" line per case
//   handovers CASE bug|fixed   exits 0 if the result is right, 1 if wrong, 2 on usage
#include <cstdio>
#include <string>

constexpr int Blocks = 12, Threads = 64;

// Starts as zeros. Each kernel leaves the number of blocks in `result`.
struct State {
    int result, parts[Blocks], totals[Blocks], cells[Blocks * Threads];
    unsigned count, serving, flags[Blocks];
    unsigned long long tickets;
};

template <class T> __device__ volatile T &fresh(T &variable)
{
    return variable;
}

__device__ bool is_last(State *s)
{
    __shared__ bool last;
    if (threadIdx.x == 0)
        last = atomicInc(&s->count, Blocks) == Blocks - 1;
    __syncthreads();
    return last;
}

// As in NVIDIA's sample, the last block reads with no fence of its own, and resets the counter.
__global__ void lastBlock(State *s, bool fixed)
{
    if (threadIdx.x == 0)
        s->parts[blockIdx.x] = 1; // BUG:lastBlock
    if (fixed)
        __threadfence();
    if (!is_last(s))
        return;
    if (threadIdx.x < Blocks)
        atomicAdd(&s->result, s->parts[threadIdx.x]);
    if (threadIdx.x == 0)
        s->count = 0;
}

__global__ void blockFence(State *s, bool fixed)
{
    if (threadIdx.x == 0)
        s->parts[blockIdx.x] = 1; // BUG:blockFence
    fixed ? __threadfence() : __threadfence_block();
    if (is_last(s) && threadIdx.x < Blocks)
        atomicAdd(&s->result, fresh(s->parts[threadIdx.x]));
}

// One thread's fence covers what a barrier has ordered before it.
__global__ void leaderFence(State *s, bool fixed)
{
    s->cells[blockIdx.x * Threads + threadIdx.x] = 1; // BUG:leaderFence
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 0)
        __threadfence();
    if (is_last(s) && threadIdx.x < Blocks)
        atomicAdd(&s->result, s->cells[threadIdx.x * Threads + Threads - 1]);
}

// An order that is spelt out is taken at its word.
__global__ void namedOrder(State *s, bool fixed)
{
    if (threadIdx.x)
        return;
    s->parts[blockIdx.x] = 1; // BUG:namedOrder
    __threadfence();
    unsigned ticket;
    asm volatile("atom.relaxed.gpu.add.u32 %0, [%1], 1;"
                 : "=r"(ticket)
                 : "l"(&s->count)
                 : "memory");
    if (fixed)
        __threadfence();
    for (int i = 0; ticket == Blocks - 1 && i < Blocks; i++)
        s->result += s->parts[i];
}

__global__ void lookBack(State *s, bool fixed)
{
    enum { Nothing, Part, Total };
    if (threadIdx.x)
        return;
    int tile = atomicAdd(&s->count, 1), sum = 1;
    s->parts[tile] = 1;
    __threadfence();
    fresh(s->flags[tile]) = Part;
    for (int before = tile - 1, flag = Part; before >= 0 && flag == Part; before--) {
        while ((flag = fresh(s->flags[before])) == Nothing) {
        }
        sum += flag == Part ? s->parts[before] : s->totals[before];
    }
    s->totals[tile] = sum; // BUG:lookBack
    if (fixed)
        __threadfence();
    fresh(s->flags[tile]) = Total;
    if (tile == Blocks - 1)
        s->result = sum;
}

__global__ void flagChain(State *s, bool fixed)
{
    if (threadIdx.x)
        return;
    int turn = atomicAdd(&s->count, 1);
    while (turn && !atomicOr(&s->flags[turn - 1], 0)) {
    }
    if (!fixed)
        __threadfence();
    s->result++; // BUG:flagChain
    if (fixed)
        __threadfence();
    atomicExch(&s->flags[turn], 1);
}

__global__ void spinLock(State *s, bool fixed)
{
    if (threadIdx.x)
        return;
    while (atomicCAS(&s->count, 0, 1)) {
    }
    s->result++; // BUG:spinLock
    if (fixed)
        __threadfence();
    atomicExch(&s->count, 0);
}

__global__ void ticketLock(State *s, bool fixed)
{
    if (threadIdx.x)
        return;
    unsigned ticket = atomicAdd(&s->count, 1);
    while (fresh(s->serving) != ticket) {
    }
    s->result++; // BUG:ticketLock
    if (fixed)
        __threadfence();
    fresh(s->serving) = ticket + 1;
}

// The low half of the word counts tickets, and the high half says whose turn it is.
__global__ void packedLock(State *s, bool fixed)
{
    if (threadIdx.x)
        return;
    unsigned ticket = atomicAdd(reinterpret_cast<unsigned *>(&s->tickets), 1);
    while (fresh(s->tickets) >> 32 != ticket) {
    }
    s->result++; // BUG:packedLock
    if (fixed)
        __threadfence();
    atomicAdd(reinterpret_cast<unsigned *>(&s->tickets) + 1, 1);
}

const struct {
    const char *name;
    void (*kernel)(State *, bool);
} cases[] = {
#define CASE(name) {#name, name}
    CASE(lastBlock), CASE(blockFence), CASE(leaderFence), CASE(namedOrder), CASE(lookBack),
    CASE(flagChain), CASE(spinLock),   CASE(ticketLock),  CASE(packedLock),
};

static bool counts_blocks(void (*kernel)(State *, bool), bool fixed)
{
    State host = {}, *state;
    cudaMalloc(&state, sizeof host);
    cudaMemcpy(state, &host, sizeof host, cudaMemcpyHostToDevice);
    kernel<<<Blocks, Threads>>>(state, fixed);
    cudaMemcpy(&host, state, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(state);
    return host.result == Blocks;
}

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "", form = argc == 3 ? argv[2] : "";
    for (auto &c : cases) {
        if (name == "--list")
            std::printf("%s kernel-race\n", c.name);
        if (name == c.name && (form == "bug" || form == "fixed"))
            return !counts_blocks(c.kernel, form == "fixed");
    }
    if (name == "--list")
        return 0;
    std::fprintf(stderr, "usage: handovers --list | handovers CASE bug|fixed\n");
    return 2;
}

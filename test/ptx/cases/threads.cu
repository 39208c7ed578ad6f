// Threads that meet and wait for each other in the ways that sm_70 allows.
#include "case.cuh"

CASE(shuffle_from_both_arms)
{
    if (T & 1)
        out[I] = __shfl_xor_sync(All, in[I], 1);
    else
        atomicAdd(&out[Threads + I], __shfl_xor_sync(All, 7 * T, 3));
}

CASE(syncwarp_in_both_arms)
{
    __shared__ int seen[Block];
    if (in[I] & 1) {
        seen[T] = in[I];
        __syncwarp();
        out[I] = seen[T ^ 1];
    } else {
        seen[T] = -T;
        __syncwarp();
        atomicAdd(&out[I], seen[T ^ 5]);
    }
}

CASE(votes_from_both_arms)
{
    int x = in[I];
    if (LANE % 3) {
        out[I] = __ballot_sync(All, x & 1) + __match_any_sync(All, x & 3);
        out[I + Threads] = __reduce_max_sync(All, x) + __all_sync(All, x != 5);
    } else {
        unsigned some = __ballot_sync(All, x & 2);
        atomicAdd(&out[I], some ^ __match_any_sync(All, x & 6));
        atomicAdd(&out[I + Threads], __reduce_max_sync(All, -x) - __all_sync(All, LANE < 40));
    }
}

CASE(meet_in_different_rounds)
{
    int sum = in[I];
#pragma unroll 1
    for (int round = 0; round < 12; round++)
        if (round % 3 == LANE % 3)
            sum += __shfl_sync(All, sum + round, (LANE + round + 1) % 32);
    out[I] = sum;
}

CASE(halves_go_their_own_ways)
{
    unsigned half = 0xffffU << (LANE & 16);
    int x = in[I];
    for (int round = 0; round < 2 + (in[I & ~15] & 3); round++)
        x += __shfl_xor_sync(half, x, 1 + round) + __reduce_add_sync(half, x & 7);
    out[I] = x + __shfl_down_sync(All, x, 16);
}

CASE(members_that_exit)
{
    if (in[I] % 5 == 0)
        return;
    if (T & 2)
        out[I] = __ballot_sync(All, in[I] & 1);
    else
        atomicAdd(&out[I], __ballot_sync(All, true));
}

CASE(warp_waits_for_warp)
{
    __shared__ volatile int turn;
    __shared__ int message[Block];
    if (T == 0)
        turn = 3;
    __syncthreads();
    while (turn != WARP) {
    }
    __threadfence_block();
    out[I] = message[T] = in[I] + (WARP < 3 ? message[T + 32] : 0);
    __threadfence_block();
    __syncwarp();
    if (LANE == 0)
        turn = WARP - 1;
}

CASE(lane_waits_for_lane)
{
    volatile int *own = out + I;
    int sum = in[I] & 255;
    if (T != Block - 1) {
        while (!own[1]) {
        }
        sum += own[1];
    }
    *own = sum + 1;
}

CASE(lock_among_lanes)
{
    __shared__ int lock, total;
    if (T == 0)
        lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {
    }
    __threadfence_block();
    total += in[I] & 1023;
    __threadfence_block();
    atomicExch(&lock, 0);
    int odd = __popc(__ballot_sync(All, in[I] & 1));
    odd += __syncthreads_count(in[I] & 2);
    out[I] = total + odd;
}

static __device__ void wait_at(int barrier, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

static __device__ void arrive_at(int barrier, int threads)
{
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

CASE(producer_and_consumers)
{
    enum { Full = 1, Empty = 3, Rounds = 7 };
    __shared__ int buffer[2][32];
    int sum = 0;
    for (int round = 0; round < Rounds; round++) {
        int slot = round % 2;
        if (WARP == 3) {
            if (round >= 2)
                wait_at(Empty + slot, Block);
            buffer[slot][LANE] = in[I + 32 * round];
            arrive_at(Full + slot, Block);
        } else {
            wait_at(Full + slot, Block);
            sum = sum * 3 + buffer[slot][(LANE + WARP) % 32];
            if (round + 2 < Rounds)
                arrive_at(Empty + slot, Block);
        }
    }
    __syncthreads();
    out[I] = sum;
}

CASE(pairs_of_warps_count)
{
    int count;
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; bar.red.popc.u32 %0, %2, 64, p; }"
                 : "=r"(count)
                 : "r"(in[I] & 1), "r"(1 + WARP % 2)
                 : "memory");
    out[I] = count;
}

CASE(warps_use_different_barriers)
{
    __shared__ int ping[64], pong[64];
    int x = in[I];
    if (WARP < 2) {
        for (int round = 0; round < 3; round++) {
            ping[T] = x;
            __barrier_sync(0);
            __barrier_sync(0);
            x += pong[63 - T];
        }
    } else {
#pragma unroll 1
        for (int round = 0; round < 3; round++) {
            __barrier_sync(0);
            pong[T - 64] = x ^= ping[T - 64];
            __barrier_sync(0);
        }
    }
    out[I] = x;
}

CASE(first_thread_exits_before_barrier)
{
    __shared__ int values[Block];
    if (T < 3)
        return;
    values[T] = in[I];
    __syncthreads();
    out[I] = values[Block + 2 - T];
}

// A scan by decoupled look-back, in which a warp looks at 32 earlier tiles at once.
CASE(look_back)
{
    enum { Partial = 1, Inclusive = 2 };
    __shared__ int ticket;
    if (T == 0)
        ticket = atomicAdd(&out[2 * Threads], 1);
    __syncthreads();
    int tile = ticket * 4 + 3 - WARP, sum = in[tile * 32 + LANE] & 1023;
    volatile int *status = out + Threads;
    for (int step = 1; step < 32; step *= 2) {
        int below = __shfl_up_sync(All, sum, step);
        sum += LANE >= step ? below : 0;
    }
    if (LANE == 31)
        status[tile] = sum << 2 | Partial;
    int other = tile - 1 - LANE, word;
    do
        word = other < 0 ? Inclusive : status[other];
    while (__any_sync(All, !word));
    int last = __ffs(__ballot_sync(All, word & Inclusive)) - 1;
    sum += __reduce_add_sync(All, LANE <= last ? word >> 2 : 0);
    if (LANE == 31)
        status[tile] = sum << 2 | Inclusive;
    out[tile * 32 + LANE] = sum;
}

CASE(aggregated_atomics)
{
    for (int i = I; i < 3 * Threads + 40; i += Threads) {
        if (in[i] & 8)
            continue;
        unsigned peers = __match_any_sync(__activemask(), in[i] & 7);
        int leader = __ffs(peers) - 1, base = 0;
        if (LANE == leader)
            base = atomicAdd(&out[in[i] & 7], __popc(peers));
        base = __shfl_sync(peers, base, leader) + __popc(peers & ((1U << LANE) - 1));
        atomicAdd(&out[8 + base], 1);
    }
}

CASE(hash_table)
{
    int key = in[I] % 97 + 100, *table = out + Threads;
    for (int slot = key * 7 % 128;; slot = (slot + 1) % 128) {
        int old = atomicCAS(&table[slot + 128 * blockIdx.x], 0, key);
        if (old == 0 || old == key)
            break;
    }
    __syncthreads();
    int found = table[I];
    table[I] = 0;
    atomicAdd(&out[blockIdx.x], found);
}

CASE(plane_waits)
{
    __shared__ volatile int ready;
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    if (t == 0)
        ready = 0;
    __syncthreads();
    if (threadIdx.y == blockDim.y - 1 && threadIdx.x == 2)
        ready = 1 + (in[blockIdx.x] & 63);
    else
        while (!ready) {
        }
    out[blockIdx.x * Block + t] = ready * threadIdx.y + threadIdx.x;
}

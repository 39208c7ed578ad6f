/* Patterns that the random kernels lack, or meet too rarely. patterns_test.c has their results. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define PATTERN(name) kernel void name(global uint *out, global uint *in, uint n)
#define ME get_global_id(0)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

PATTERN(load_then_overwrite)
{
    uint old = 5;
    if (ME % 3) {
        old = in[ME];
        in[ME] = 0;
    }
    out[ME] = old;
}

PATTERN(index_wraps_in_idle_lanes)
{
    uint i = (uint)ME - 5;
    if (i < n)
        out[ME] = in[i];
}

PATTERN(grid_stride)
{
    for (size_t i = ME; i < n; i += get_global_size(0))
        out[i] = in[i] + 1;
}

PATTERN(divisions_that_would_trap)
{
    int ignored = (int)(in[ME] | 0x80000000) / ((int)(ME % 3) - 1) + INT_MIN % ((int)ME - 2);
    in[ME] = ignored;
    out[ME] = (((ulong)ME << 55) + 12345) / (ME + n);
}

PATTERN(spin_lock)
{
    while (atomic_cmpxchg(&in[0], 0, 1) != 0) {
    }
    ((volatile global uint *)in)[1] += 1;
    atomic_xchg(&in[0], 0);
    out[ME] = 1;
}

PATTERN(return_before_barrier)
{
    local uint tile[64];
    uint mine = get_local_id(0);
    if (mine >= 41)
        return;
    for (uint round = 0, value = in[ME]; round < 3; round++) {
        tile[mine] = value;
        SYNC;
        out[ME] = value = tile[(mine + 1) % 41];
        SYNC;
    }
}

PATTERN(scan_in_registers)
{
    local uint tile[64];
    uint mine = get_local_id(0);
    tile[mine] = in[ME];
    for (uint step = 1; step < 64; step *= 2) {
        SYNC;
        uint before = mine >= step ? tile[mine - step] : 0;
        SYNC;
        tile[mine] += before;
    }
    out[ME] = tile[mine];
}

PATTERN(leader_sums)
{
    local uint tile[64], total;
    tile[get_local_id(0)] = in[ME];
    SYNC;
    if (get_local_id(0) == 0) {
        total = 0;
        for (uint i = 0; i < 64; i++)
            total += tile[i];
    }
    SYNC;
    out[ME] = total;
}

typedef struct {
    uchar tag;
    ushort parts[3];
    double weight;
} record;

PATTERN(private_records)
{
    record all[9];
    for (uint i = 0; i < 9; i++)
        all[i] = (record){i, {ME, i, 7}, ME * 0.5};
    all[in[ME] % 9] = all[ME % 9];
    record chosen = all[(ME + n) % 9];
    out[ME] = chosen.tag + chosen.parts[ME % 3] + (uint)chosen.weight;
}

PATTERN(packed_vectors)
{
    uchar4 bytes = as_uchar4(in[ME]);
    if (ME % 5)
        bytes = bytes.wzyx;
    out[ME] = as_uint(bytes) + ((uint4)(1, 2, 3, 4))[ME % 4];
}

PATTERN(tangled_loop)
{
    uint value = ME, rounds = ME % 5;
    if (ME & 1)
        goto second;
first:
    value *= 3;
second:
    value += n;
    if (rounds--)
        goto first;
    out[ME] = value;
}

PATTERN(sub_group_in_a_branch)
{
    if (get_sub_group_id() % 2)
        out[ME] = sub_group_reduce_add(1U) == get_sub_group_size();
}

PATTERN(division_behind_a_test)
{
    uint divisor = in[get_local_id(0) >> 4];
    if (divisor != 0)
        out[ME] = ~n / divisor;
}

PATTERN(address_chosen_per_vector)
{
    out[ME] = *(get_local_id(0) < 16 ? in + get_local_id(0) : in + ME);
}

PATTERN(phase_that_wraps)
{
    uint phase = ((uint)ME << 28) + n * 0x1234567u;
    out[ME] = in[((ulong)phase * 48) >> 32];
}

PATTERN(read_under_a_lock)
{
    while (atomic_cmpxchg(&in[0], 0, 1) != 0) {
    }
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    uint ticket = in[1]++;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&in[0], 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(&out[ticket % 1024]);
}

PATTERN(promise_hoisted_from_a_branch)
{
    uint k = ME + n + 1;
    for (uint round = 0; round < n % 997; round++)
        if (k % 2 == 0)
            out[ME] += (k + 1) * in[round];
}

PATTERN(position_that_goes_back)
{
    for (long i = ME; i > (long)ME - (long)(in[0] + 5); i -= 3)
        if (i + get_global_size(0) < n + 24)
            out[ME] += in[i + get_global_size(0)];
}

PATTERN(nothing_but_undefined)
{
    __builtin_unreachable();
}

PATTERN(butterflies_in_local_memory)
{
    local uint tile[128];
    uint me = get_local_id(0), size = get_local_size(0);
    tile[me] = in[ME];
    tile[me + size] = me;
#pragma unroll
    for (uint span = 8; span; span /= 2) {
        SYNC;
        uint at = 2 * me - me % span, low = tile[at], high = tile[at + span];
        tile[at] = low + high;
        if (me % 3)
            tile[at + span] = low - 3 * high;
    }
    SYNC;
    out[ME] = tile[me] ^ tile[me + size];
}

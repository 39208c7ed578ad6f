#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

/* Every item applies each operation to one cell. The last cell sums what the exchanges returned. */
#define UPDATE(cells, x)                                           \
    atomic_fetch_add(&cells[0], x);                                \
    atomic_fetch_sub_explicit(&cells[1], x, memory_order_release); \
    atomic_fetch_min_explicit(&cells[2], x, memory_order_relaxed); \
    atomic_fetch_max_explicit(&cells[3], x, memory_order_acq_rel); \
    atomic_fetch_and(&cells[4], x | 0x55);                         \
    atomic_fetch_or(&cells[5], x & 0x55);                          \
    atomic_fetch_xor(&cells[6], x);                                \
    atomic_fetch_add(&cells[8], atomic_exchange(&cells[7], x));

kernel void atomics(global atomic_int *ints, global atomic_ulong *longs, global int *legacy,
                    global int *from_local, global const int *in)
{
    local atomic_int locals[9];
    size_t lid = get_local_id(0);
    int x = in[get_global_id(0)];
    if (lid < 9)
        atomic_store(&locals[lid], 0xff);
    barrier(CLK_LOCAL_MEM_FENCE);
    UPDATE(ints, x)
    UPDATE(longs, (ulong)x)
    UPDATE(locals, x)
    atomic_inc(&legacy[0]);
    atomic_dec(&legacy[1]);
    atomic_min(&legacy[3], -(int)get_global_id(0));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int seen = 0, now; (now = atomic_cmpxchg(&legacy[2], seen, seen + x)) != seen;)
        seen = now;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < 9)
        from_local[get_group_id(0) * 9 + lid] = atomic_load(&locals[lid]);
}

static __attribute__((noinline)) int touch(int *anywhere)
{
    *anywhere += 100;
    return (to_global(anywhere) != 0) + 2 * (to_local(anywhere) != 0) +
           4 * (to_private(anywhere) != 0);
}

kernel void generic_pointers(global int *values, global int *spaces)
{
    local int tile[64];
    size_t i = get_global_id(0), lid = get_local_id(0);
    int own = 1000;
    tile[lid] = 10000;
    int *chosen = i % 3 == 0 ? (int *)&values[i] : i % 3 == 1 ? (int *)&tile[lid] : (int *)&own;
    spaces[i] = touch(chosen);
    values[i] = *chosen;
}

typedef struct {
    char tag;
    short list[5];
    double3 where;
} record;

constant record records[2] = {{'a', {1, 2, 3, 4, 5}, (double3)(0.5, 1.5, 2.5)}, {'b', {6, 7}}};
constant char *constant names[2] = {"first", "other"};
global int launches = 10;
global int *global counter = &launches;

static __attribute__((noinline)) record changed(record copy, int i)
{
    copy.list[i % 5] += 100;
    return copy;
}

kernel void variables(global int *out)
{
    int i = get_global_id(0);
    record mine = records[i % 2], theirs = changed(mine, i);
    out[i] = mine.list[i % 5] + theirs.list[i % 5] + 2 * theirs.where.z + names[i % 2][i % 5];
    if (i == 0)
        out[get_global_size(0)] = ++*counter;
}

kernel void vectors(global float *out, global half *halves, global const float *in)
{
    float4 a = vload4(0, in + 1), b = vload4(1, in + 1);
    float3 huge = vload3(3, in), tiny = vload3(4, in);
    uint4 picks = convert_uint4(b) + (uint4)(0, 1, 8, 16);
    vstore3(cross(a.xyz, b.xyz), 0, out);
    vstore3(normalize(huge), 1, out);
    vstore3(fast_normalize(a.xyz), 2, out);
    vstore4((float4)(dot(a, b), length(huge), length(tiny), distance(a.xy, b.xy)), 0, out + 9);
    vstore4(shuffle(a, picks), 1, out + 9);
    vstore4(shuffle2(a, b, picks), 2, out + 9);
    vstore4(select(a, b, a < b), 3, out + 9);
    vstore4(mix(a, b, 0.25f), 4, out + 9);
    vstore4(smoothstep(0.0f, 4.0f, a), 5, out + 9);
    vstore4(mad(a, b, fmax(a, 2.0f)), 6, out + 9);
    vstore4((float4)(any(a > 3.0f), all(a > 1.0f), fast_length(a.xyz), fast_distance(a, a)), 7,
            out + 9);
    vstore_half3_rtp(a.xyz + 0.0001f, 0, halves);
    vstorea_half3(b.xyz, 1, halves);
    vstore_half_rtz(in[0], 3, halves);
    vstore3(vload_half3(0, halves), 0, out + 41);
    vstore3(vload_half3(0, halves + 4), 1, out + 41);
    out[47] = vload_half(3, halves);
    out[48] = isnan(nan((uint)in[1]));
}

kernel void print(global const int *in)
{
    int x = in[0];
    printf("%d %5.2f%% %s %c %#lx %hhd\n", x, x / 4.0f, names[in[1]], 'z', 1L << 40, (char)-x);
    printf("%v3hld|%.1v2hlf|%03v4hhx|%v2lu\n", (int3)(x, -x, 1), (float2)(x, 0.5f),
           (uchar4)(x, 255, 1, 2), (ulong2)(x, 1UL << 63));
}

/* Small kernels with many kinds of instruction, to be mutated. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct {
    char tag;
    float3 position;
} record;

constant int primes[4] = {2, 3, 5, 7};
constant char *constant names[2] = {"a", "bc"};
global int counter = 5;
global int *global indirect = &counter;

kernel void control(global int *out, record whole, uchar count)
{
    int kept[5] = {0};
    for (int i = 0; i < count; i++) {
        switch (out[i]) {
        case 1: kept[i % 5] += primes[i & 3]; break;
        case 2:
        case 9: continue;
        default: kept[0] = *indirect / whole.tag << i;
        }
    }
    out[get_global_id(0)] = kept[count] + get_local_size(count);
}

kernel void vectors(global float4 *out, global half *halves, int4 steps)
{
    float4 v = ldexp(out[1].wzyx, steps) + convert_float4_rtz(steps) + vload_half4(1, halves);
    v[steps.x] = dot(v, out[2]) + length(v.xy) + pow(v.x, v.y);
    out[0] = select(v, fract(v, out + 3), isnan(v));
    printf("%s %v4hlf %d\n", names[steps.y], v, convert_char_sat_rte(v.z));
}

kernel void groups(global atomic_int *total, local int *scratch, global int *in)
{
    local int fixed[8];
    int i = get_local_id(0), expected = 3;
    fixed[i & 7] = sub_group_reduce_add(i) + work_group_broadcast(i, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(scratch, in, 4, 0);
    wait_group_events(1, &done);
    atomic_fetch_add_explicit(total, fixed[1], memory_order_relaxed, memory_scope_work_group);
    atomic_compare_exchange_strong(total, &expected, scratch[2]);
}

kernel void multiply_add(global uint *values, uint factor, uint term)
{
    values[get_global_id(0)] = values[get_global_id(0)] * factor + term;
}

kernel void triad(global float *a, global const float *b, global const float *c)
{
    size_t i = get_global_id(0);
    a[i] = b[i] + 3 * c[i];
}

kernel void product(global uint *c, global const uint *a, global const uint *b, int width,
                    int depth)
{
    int x = get_global_id(0), y = get_global_id(1);
    uint sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[y * depth + k] * b[k * width + x];
    c[y * width + x] = sum;
}

kernel void count_flat(global uint *counts)
{
    counts[get_global_linear_id()] += 1;
}

kernel void count_groups(global uint *counts)
{
    size_t row = get_group_id(2) * get_num_groups(1) + get_group_id(1);
    counts[(row * get_num_groups(0) + get_group_id(0)) * get_local_size(0) + get_local_id(0)] += 1;
}

/* Each item reads what the one opposite has left at the far end of its share of the array. */
kernel void reverse(global uint *out, local uint *array, uint share)
{
    uint mine = get_local_id(0), other = get_local_size(0) - 1 - mine;
    array[mine * share + share - 1] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = array[other * share + share - 1];
}

#ifndef FOR_PTX_FILE /* which holds 48 KiB */
kernel void reverse_in_own(global uint *out, local uint *extra)
{
    local uint array[15000];
    uint mine = get_local_id(0), other = get_local_size(0) - 1 - mine;
    array[14999 - mine * 7] = get_global_id(0);
    extra[mine] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = array[14999 - other * 7] + extra[other];
}
#endif

kernel void fold(global long *out)
{
    long value = (long)get_local_id(0) << 31 | 1;
    out += 4 * get_global_id(0);
    out[0] = work_group_reduce_add(value);
    out[1] = work_group_scan_inclusive_add(value);
    out[2] = work_group_scan_exclusive_add((int)get_local_id(0));
    out[3] = work_group_broadcast(value, get_local_size(0) - 1);
}

kernel void wave(global float *values)
{
    values[get_global_id(0)] = exp(sin(values[get_global_id(0)]));
}

kernel void wait_for_flag(global atomic_uint *flag)
{
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_devices))
        ;
}

kernel void store_at(ulong address)
{
    *(global uint *)address = 1;
}

/* Work-items that wait for later ones of their own group. */
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

static uint await(volatile global atomic_uint *flag)
{
    uint value;
    while (!(value = atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))) {
    }
    return value;
}

static void announce(volatile global atomic_uint *flag, uint value)
{
    atomic_store_explicit(flag, value, memory_order_release, memory_scope_device);
}

/* Each item counts the items from itself to the end of its run of 64. */
kernel void items_wait(global atomic_uint *counts)
{
    size_t i = get_global_id(0);
    announce(&counts[i], i % 64 == 63 ? 1 : await(&counts[i + 1]) + 1);
}

/* The same by sub-groups, of which one lane waits while the others must stay with it. */
kernel void sub_groups_wait(global atomic_uint *counts, global uint *out)
{
    global atomic_uint *own = counts + get_group_id(0) * get_local_size(0) + get_sub_group_id();
    uint later = 0;
    if (get_sub_group_local_id() == 1 && get_sub_group_id() + 1 < get_num_sub_groups())
        later = await(own + 1);
    uint count = sub_group_reduce_add(later + 1);
    if (get_sub_group_local_id() == 0)
        announce(own, count);
    uint first = work_group_reduce_max(count);
    out[get_global_id(0)] = 1000 * first + work_group_scan_inclusive_add(count != 0 ? 1U : 0U);
}

/* Items leave their waits in no order, and in each round bring values along to a scan. The second
 * loop has a state, and must wait for longer than its patience lasts. */
kernel void waits_between_barriers(global atomic_uint *counts, global uint *out)
{
    size_t i = get_global_id(0);
    uint total = 0;
    for (uint round = 1; round <= get_num_groups(0); round++) { /* cannot be unrolled */
        uint later = 0;
        if (i % 64 != 63)
            later = await(&counts[i + 1]);
        announce(&counts[i], later + round);
        for (size_t other = i - i % 64; other < i;)
            other += atomic_load(&counts[other]) != 0;
        total += work_group_scan_inclusive_add(later + round) + round;
        work_group_barrier(CLK_GLOBAL_MEM_FENCE);
        announce(&counts[i], 0);
        work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    }
    out[i] = total;
}

/* Sub-group operations that a barrier keeps apart from a wait find all their lanes. */
kernel void lanes_join_at_barrier(global atomic_uint *counts, global uint *out)
{
    global atomic_uint *own = counts + get_group_id(0) * get_local_size(0) + get_sub_group_id();
    uint count = sub_group_reduce_add(1U);
    if (get_sub_group_local_id() == 0) {
        if (get_sub_group_id() + 1 < get_num_sub_groups())
            count += await(own + 1);
        announce(own, count);
    }
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] =
        sub_group_broadcast(count, 0) + get_local_id(0) - sub_group_scan_exclusive_add(1U);
}

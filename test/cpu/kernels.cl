void __assert_fail(constant char *expression, constant char *file, uint line,
                   constant char *function);

kernel void increment(global int *p)
{
    p[get_global_id(0)] += 1;
}

kernel void await_flag(global atomic_int *flag, global int *p)
{
    while (!atomic_load(flag))
        continue;
    p[0] *= 10;
}

kernel void require_positive(global int *p)
{
    if (p[0] <= 0)
        __assert_fail("p[0] > 0", "kernels.cl", 18, "require_positive");
}

kernel void count_by_item(global int *p)
{
    size_t y = get_global_id(2) * get_global_size(1) + get_global_id(1);
    p[y * get_global_size(0) + get_global_id(0)] += 1;
}

kernel void count_by_group(global int *p)
{
    size_t at = 0;
    for (int d = 2; d >= 0; d--)
        at = at * get_global_size(d) + get_group_id(d) * get_local_size(d) + get_local_id(d);
    p[at] += 1;
}

kernel void note_rare_ids(global ulong *ids)
{
    ulong id = get_global_id(0);
    if ((id & 0x3fffffff) == 5)
        ids[id >> 30] += id;
}

kernel void halve(global float *p)
{
    p[get_global_id(0)] *= 0.5f;
}

kernel void overwrite(global int *a, global int *b, int divisor)
{
    size_t i = get_global_id(0);
    a[i] = i;
    b[i] = 1000;
    a[i] = a[i] / divisor;
}

kernel void tally(global atomic_uint *bins, global atomic_ulong *total)
{
    size_t i = get_global_id(0);
    atomic_fetch_add_explicit(&bins[i % 7], 1, memory_order_relaxed, memory_scope_device);
    atomic_fetch_add_explicit(total, i, memory_order_relaxed, memory_scope_device);
}

/* Each group waits for all, twice, on a counter that every launch shares. */
kernel void meet(global atomic_uint *arrived, global int *met)
{
    uint groups = get_num_groups(0);
    for (int round = 0; round < 2; round++) {
        uint everyone = (atomic_fetch_add(arrived, 1) / groups + 1) * groups;
        while (atomic_load(arrived) < everyone)
            continue;
        met[get_group_id(0)]++;
    }
}

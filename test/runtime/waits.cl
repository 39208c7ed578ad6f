/* Kernels that wait, and may fail meanwhile. */

void __assert_fail(constant char *expression, constant char *file, uint line,
                   constant char *function);

/* Runs until the host sets the flag, and then fails if that is not 1. */
kernel void await_flag(global atomic_uint *flag)
{
    uint value;
    while (!(value = atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_devices)))
        continue;
    if (value != 1)
        __assert_fail("value == 1", "waits.cl", 1, "await_flag");
}

/* A barrier across all groups, at which the last one never arrives. */
kernel void desert(global atomic_uint *arrived)
{
    if (get_group_id(0) == get_num_groups(0) - 1)
        __assert_fail("!is_last", "waits.cl", 2, "desert");
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_fetch_add_explicit(arrived, 1, memory_order_release, memory_scope_device);
        while (atomic_load_explicit(arrived, memory_order_acquire, memory_scope_device) <
               get_num_groups(0))
            continue;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}

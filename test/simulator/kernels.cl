#define SYSTEM memory_scope_all_svm_devices

kernel void add_one(global int *to, global const int *from)
{
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}

kernel void to_be_given_an_odd_name(global int *to, global int *unused)
{
    to[get_global_id(0)] = 1;
}

kernel void add_one_by_int(global int *to, global const int *from)
{
    int i = get_global_id(0);
    to[i] = from[i] + 1;
}

// Each byte of 16 MiB is written by one item, in another line than its neighbours'.
kernel void scatter_bytes(global uchar *to, global int *unused)
{
    to[get_global_id(0) * 65 % (16 << 20)] = 1;
}

// LLVM gives the first item a path of its own through each phase, which may then run last.
kernel void leader_adds_a_cell(global int *to, global int *unused)
{
    local int tile[65];
    size_t lane = get_local_id(0);
    tile[lane] = lane;
    if (lane == 0)
        tile[64] = 64;
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = tile[lane + 1] - lane;
}

kernel void every_other(global int *to, global int *unused)
{
    to[2 * get_global_id(0)] = 1;
}

kernel void through_pointer(global int *global *table, global int *unused)
{
    table[0][get_global_id(0)] = 1;
}

// Each group notes when it ran.
kernel void take_ticket(global atomic_int *counter, global int *tickets)
{
    if (get_local_id(0) == 0)
        tickets[get_group_id(0)] =
            atomic_fetch_add_explicit(counter, 1, memory_order_relaxed, memory_scope_device);
}

kernel void sub_group_size(global int *size, global int *unused)
{
    if (get_global_id(0) == 0)
        *size = get_max_sub_group_size();
}

kernel void wait_for_flag(global atomic_int *flag, global int *data)
{
    while (atomic_load_explicit(flag, memory_order_acquire, SYSTEM) == 0) {
    }
    *data += 1;
}

kernel void raise_flag(global atomic_int *flag, global int *data)
{
    *data = 41;
    atomic_store_explicit(flag, 1, memory_order_release, SYSTEM);
}

kernel void divide_double(global double *to, global const double *from)
{
    *to = *from / 3;
}

kernel void much_local_memory(global int *to, global const int *from)
{
    local int tile[25000];
    tile[from[0]] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    *to = tile[from[1]];
}

kernel void count_slowly(global uint *result, global const uint *factor)
{
    uint value = 1;
    for (uint i = 0; i < 900000000; i++)
        value = value * *factor ^ i;
    *result = value;
}

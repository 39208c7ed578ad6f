kernel void increment(global uint *values)
{
    values[get_global_id(0)] += 1;
}

kernel void add(global uint *values, uint term)
{
    values[get_global_id(0)] += term;
}

/* Reverses each group. */
kernel void reverse(global uint *values, local uint *tile, uint term)
{
    size_t i = get_local_id(0);
    tile[i] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[get_local_size(0) - 1 - i] + term;
}

typedef struct {
    global uint *values;
    ulong term;
} view;

kernel void add_through(view v)
{
    v.values[get_global_id(0)] += (uint)v.term;
}

global uint total = 7;

kernel void count(void)
{
    total += 1;
}

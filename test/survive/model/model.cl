/* The kernels of the model test. steps.c has the same arithmetic for the host. */

kernel void blend(global uint *to, uint to_first, const global uint *from, uint from_first,
                  uint term)
{
    size_t i = get_global_id(0);
    to[to_first + i] = to[to_first + i] * 3 + from[from_first + i] + term;
}

/* Reverses each group's elements on their way. */
kernel void mirror(global uint *to, uint to_first, const global uint *from, uint from_first,
                   uint term, local uint *tile)
{
    size_t i = get_global_id(0), lane = get_local_id(0);
    tile[lane] = from[from_first + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[to_first + i] = tile[get_local_size(0) - 1 - lane] + term;
}

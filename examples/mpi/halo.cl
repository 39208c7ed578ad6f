/* Both arrays have a halo cell before and after the slab. */
kernel void advance(global const uint *now, global uint *next)
{
    size_t i = get_global_id(0) + 1;
    next[i] = now[i - 1] + 2 * now[i] + now[i + 1];
}

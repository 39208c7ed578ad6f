/* The kernels of the runtime's tests. */

kernel void increment(global uint *values)
{
    values[get_global_id(0)] += 1;
}

kernel void multiply_add(global uint *values, uint factor, uint term)
{
    size_t i = get_global_id(0);
    values[i] = values[i] * factor + term;
}

kernel void copy(global uint *to, const global uint *from)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}

/* Takes long enough for a later command to overtake it, if that could. */
kernel void slowly_set(global uint *values, uint value, uint rounds)
{
    uint state = value | 1;
    for (uint i = 0; i < rounds; i++)
        state = state * state + 2;
    values[get_global_id(0)] = value + (state == 0); /* an odd number is never 0 */
}

/* Reverses each group through one local array, and adds what it wrote to another. */
kernel void reverse(global uint *values, local uint *first, local uint *second)
{
    size_t i = get_local_id(0);
    first[i] = values[get_global_id(0)];
    second[i] = 1000;
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = first[get_local_size(0) - 1 - i] + second[0];
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed_group(global uint *values)
{
    values[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
        get_local_size(0) * 10 + get_local_size(1);
}

global uint counters[4] = {10, 20, 30, 40};

kernel void count(void)
{
    counters[get_global_id(0)] += 1;
}

kernel void look_up(global uint *values)
{
    uint table[100];
    for (uint i = 0; i < 100; i++)
        table[i] = values[i];
    values[0] = table[values[0] % 100];
}

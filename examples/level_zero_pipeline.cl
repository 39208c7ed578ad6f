kernel void square(global uint *values)
{
    size_t i = get_global_id(0);
    values[i] = i * i;
}

kernel void add_one(global uint *values)
{
    values[get_global_id(0)] += 1;
}

uint triple(uint value);

kernel void triple_all(global uint *values)
{
    values[get_global_id(0)] = triple(values[get_global_id(0)]);
}

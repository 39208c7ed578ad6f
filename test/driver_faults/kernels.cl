global uint term = 1;

kernel void add(global uint *values)
{
    values[get_global_id(0)] += term;
}

kernel void first(global int *out)
{
    out[get_global_id(0)] = 1;
}

kernel void a_second_kernel_with_a_long_name(global float *data)
{
    data[get_global_id(0)] *= 2;
}

typedef struct {
    char tag;
    float3 position;
} record;

global int counter = 7;
global long table[3] = {1, 2, 3};
global long *global last = &table[2];

kernel void parameters(global int *out, char small, record whole, local int *scratch, short3 odd)
{
    scratch[0] = small + whole.tag + odd.z;
    *out = scratch[1] + counter + *last;
}

kernel __attribute__((reqd_work_group_size(4, 2, 1), intel_reqd_sub_group_size(8))) void
attributes(global int *out)
{
    local char bytes[3];
    local int words[100];
    bytes[out[0]] = words[out[1]] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = bytes[out[2]] + words[out[3]];
}

kernel void doubles(global double *out)
{
    *out *= 3;
}

kernel void with_image(read_only image2d_t picture, global int *out)
{
    *out = get_image_width(picture);
}

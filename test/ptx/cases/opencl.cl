/* OpenCL C for NVIDIA, with clang's built-ins in place of a library. */
#define T __nvvm_read_ptx_sreg_tid_x()
#define I (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + T)

constant short weights[] = {3, -5, 7, 11};

kernel void opencl_vectors(global const int4 *in, global int4 *out)
{
    int4 x = in[I];
    uchar16 bytes = __builtin_astype(x, uchar16);
    float4 scaled = __builtin_convertvector(x, float4) * 0.25f;
    out[I] = (x > x.wzyx ? x << 3 : x / 7) + __builtin_convertvector(scaled, int4);
    out[I + 512] = __builtin_astype(bytes.sfedcba9876543210 + bytes, int4);
}

kernel void opencl_spaces(global const int *in, global long *out)
{
    local int tile[128];
    int own[6];
    tile[T] = in[I];
    __syncthreads();
    for (int i = 0; i < 6; i++)
        own[i] = tile[(T + 9 * i) % 128] * weights[(T + i) % 4];
    out[I] = (long)own[in[I] % 6] * own[T % 6];
}

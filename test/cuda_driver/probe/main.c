#include "test/cuda_driver/probe/probe.h"

const char program[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .global .align 4 .u32 table[4] = {1, 2, 3, 4};\n"
    ".extern .shared .align 16 .b8 dynamic[];\n"
    /* values[i] = values[i] * factor + term */
    ".visible .entry scale(.param .u64 values, .param .u16 factor, .param .u32 term) {\n"
    "  .reg .b32 %r<5>; .reg .b64 %a<3>;\n"
    "  ld.param.u64 %a0, [values]; ld.param.u16 %r0, [factor]; ld.param.u32 %r1, [term];\n"
    "  mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.x; mov.u32 %r4, %tid.x;\n"
    "  mad.lo.u32 %r2, %r2, %r3, %r4; mad.wide.u32 %a0, %r2, 4, %a0;\n"
    "  ld.u32 %r3, [%a0]; mad.lo.u32 %r3, %r3, %r0, %r1; st.u32 [%a0], %r3; ret;\n}\n"
    /* Reverses 64 values through dynamic shared memory. */
    ".visible .entry reverse(.param .u64 values) .reqntid 64, 1, 1 {\n"
    "  .reg .b32 %r<3>; .reg .b64 %a<4>;\n"
    "  ld.param.u64 %a0, [values]; mov.u32 %r0, %tid.x; mad.wide.u32 %a0, %r0, 4, %a0;\n"
    "  mov.u64 %a1, dynamic; mad.wide.u32 %a2, %r0, 4, %a1;\n"
    "  ld.u32 %r1, [%a0]; st.shared.u32 [%a2], %r1; bar.sync 0;\n"
    "  sub.u32 %r2, 63, %r0; mad.wide.u32 %a3, %r2, 4, %a1;\n"
    "  ld.shared.u32 %r1, [%a3]; st.u32 [%a0], %r1; ret;\n}\n"
    ".visible .entry fail() { trap; }\n";

CUdevice device;
CUcontext primary;
CUmodule module;
CUfunction scale;

void show_result(const char *call, CUresult result)
{
    const char *name = "an unknown code";
    cuGetErrorName(result, &name);
    printf("%s: %s\n", call, name);
}

CUcontext current(void)
{
    CUcontext context = NULL;
    DO(cuCtxGetCurrent(&context));
    return context;
}

uint32_t element(CUdeviceptr values, size_t index)
{
    uint32_t value = 0;
    DO(cuMemcpyDtoH(&value, values + index * sizeof value, sizeof value));
    return value;
}

CUdeviceptr filled(uint32_t value)
{
    CUdeviceptr values = 0;
    DO(cuMemAlloc(&values, BYTES));
    DO(cuMemsetD32(values, value, COUNT));
    DO(cuCtxSynchronize());
    return values;
}

CUresult launch_scale(CUstream stream, CUdeviceptr values, uint16_t factor, uint32_t term)
{
    void *parameters[] = {&values, &factor, &term};
    return cuLaunchKernel(scale, COUNT / 64, 1, 1, 64, 1, 1, 0, stream, parameters, NULL);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    probe_contexts();
    probe_modules();
    probe_memory();
    probe_streams();
    probe_graphs();
    probe_captures();
    probe_sticky_error();
    return 0;
}

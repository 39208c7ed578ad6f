#include "test/cuda_driver/probe/probe.h"

static void modules(void)
{
    char log[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log};
    CALL(cuModuleLoad(&module, "/no/such/file.ptx"));
    CALL(cuModuleLoadData(&module, NULL));
    CALL(cuModuleLoadData(&module, "this is no image"));
    const char *bad = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k( {";
    CALL(cuModuleLoadDataEx(&module, bad, 2, options, settings));
    SHOW(strlen(log) > 0);
    CALL(cuModuleLoadData(&module, program));
    CALL(cuModuleGetFunction(&scale, module, "absent"));
    CALL(cuModuleGetFunction(&scale, module, "scale"));
    unsigned count = 0;
    CALL(cuModuleGetFunctionCount(&count, module));
    SHOW(count);
    size_t offset = 0, size = 0;
    for (size_t i = 1; i < 4; i++) {
        CALL(cuFuncGetParamInfo(scale, i, &offset, &size));
        SHOW(offset * 100 + size);
    }
    CUdeviceptr table;
    CALL(cuModuleGetGlobal(&table, &size, module, "absent"));
    CALL(cuModuleGetGlobal(&table, &size, module, "table"));
    SHOW(size);
    SHOW(element(table, 2));

    CUlinkState linker;
    void *image;
    CUmodule linked;
    CALL(cuLinkCreate(0, NULL, NULL, &linker));
    CALL(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)bad, strlen(bad) + 1, "bad", 0, NULL,
                       NULL));
    DO(cuLinkDestroy(linker));
    DO(cuLinkCreate(0, NULL, NULL, &linker));
    CALL(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)program, strlen(program) + 1, "good", 0,
                       NULL, NULL));
    CALL(cuLinkComplete(linker, &image, &size));
    CALL(cuModuleLoadData(&linked, image));
    CALL(cuLinkDestroy(linker));
    CALL(cuModuleUnload(linked));
}

static void launches(void)
{
    CUdeviceptr values = filled(1);
    struct {
        CUdeviceptr values;
        uint16_t factor;
        uint32_t term;
    } block = {values, 3, 4};
    size_t size = sizeof block;
    void *parameters[] = {&block.values, &block.factor, &block.term};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &block, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, NULL, extra));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, NULL, parameters, NULL));
    printf("%u %u %u\n", element(values, 0), element(values, 4), element(values, 8));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, parameters, extra));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, NULL, NULL));
    CALL(cuLaunchKernel(NULL, 1, 1, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 0, 1, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 65536, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 0, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 64, 32, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchCooperativeKernel(scale, 1 << 20, 1, 1, 64, 1, 1, 0, NULL, parameters));

    CUfunction reverse;
    int number = 0;
    DO(cuModuleGetFunction(&reverse, module, "reverse"));
    CALL(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, reverse));
    SHOW(number);
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 32, 1, 1, 256, NULL, parameters, NULL));
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 64, 1, 1, 50000, NULL, parameters, NULL));
    CALL(cuFuncSetAttribute(reverse, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 24));
    CALL(cuFuncSetAttribute(reverse, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50000));
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 64, 1, 1, 50000, NULL, parameters, NULL));
    SHOW(element(values, 63));
    CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, scale, 128, 0));
    SHOW(number > 0);
    DO(cuMemFree(values));
}

static void launch_attributes(void)
{
    CUdeviceptr values = filled(1);
    void *parameters[] = {&values, &(uint16_t){2}, &(uint32_t){0}};
    CUlaunchAttribute attributes[] = {
        {CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = -1},
        {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1},
        {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, .value.accessPolicyWindow = {0}},
        {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, .value.memSyncDomain = 0},
        {CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, .value.sharedMemCarveout = 50},
        {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {1, 1, 1}},
        {(CUlaunchAttributeID)1000, .value.priority = 0}};
    for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
        CUlaunchConfig config = {2, 1, 1, 32, 1, 1, .attrs = &attributes[i], .numAttrs = 1};
        CALL(cuLaunchKernelEx(&config, scale, parameters, NULL));
        DO(cuCtxSynchronize());
    }
    SHOW(element(values, 63));
    DO(cuMemFree(values));
}

static int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value = -2;
    DO(cuFuncGetAttribute(&value, attribute, function));
    return value;
}

static void functions(void)
{
    const CUfunction_attribute carveout = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
    size_t room = 0;
    int blocks = 0, threads = 0;
    SHOW(function_attribute(scale, CU_FUNC_ATTRIBUTE_NUM_REGS) > 0);
    SHOW(function_attribute(scale, CU_FUNC_ATTRIBUTE_PTX_VERSION));
    SHOW(function_attribute(scale, carveout));
    CALL(cuFuncSetAttribute(scale, carveout, 101));
    CALL(cuFuncSetAttribute(scale, carveout, 50));
    SHOW(function_attribute(scale, carveout));
    CALL(cuFuncSetAttribute(scale, CU_FUNC_ATTRIBUTE_NUM_REGS, 8));
    CALL(cuFuncSetAttribute(scale, CU_FUNC_ATTRIBUTE_PTX_VERSION, 8));
    CALL(cuFuncSetSharedMemConfig(scale, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
    CALL(cuOccupancyAvailableDynamicSMemPerBlock(&room, scale, 1, 128));
    SHOW(room);
    CALL(cuOccupancyAvailableDynamicSMemPerBlock(&room, scale, 1000, 128));
    CALL(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, scale, NULL, 0, 256));
    SHOW(blocks > 0 && threads == 256);
}

static void library_in_contexts(CUlibrary library, CUkernel kernel)
{
    CUdeviceptr table, other_table;
    CUcontext other;
    CUmodule its_module;
    CUfunction function, again;
    size_t size = 0;
    void *parameters[] = {&table, &(uint16_t){10}, &(uint32_t){0}};
    CALL(cuLibraryGetGlobal(&table, &size, library, "absent"));
    CALL(cuLibraryGetManaged(&table, &size, library, "table"));
    CALL(cuLibraryGetGlobal(&table, &size, library, "table"));
    SHOW(size);
    CALL(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 4, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuKernelGetFunction(&function, kernel));
    CALL(cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, NULL, parameters, NULL));
    SHOW(element(table, 2));
    CALL(cuLibraryGetModule(&its_module, library));
    CALL(cuModuleGetFunction(&again, its_module, "scale"));
    SHOW(again == function);
    CALL(cuModuleUnload(its_module));

    DO(cuCtxCreate(&other, NULL, 0, device));
    CALL(cuLibraryGetGlobal(&other_table, NULL, library, "table"));
    SHOW(other_table != table && element(other_table, 2) == 3);
    table = other_table;
    CALL(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 4, 1, 1, 0, NULL, parameters, NULL));
    SHOW(element(table, 2));
    DO(cuCtxDestroy(other));
}

static void kernel_attributes(CUkernel kernel)
{
    const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUfunction function;
    int number = 0;
    DO(cuKernelGetFunction(&function, kernel));
    CALL(cuKernelGetAttribute(&number, shared, kernel, 1000));
    CALL(cuKernelSetAttribute(shared, 50000, kernel, device));
    SHOW(function_attribute(function, shared));
    CALL(cuFuncSetAttribute(function, shared, 60000));
    CALL(cuKernelSetAttribute(shared, 55000, kernel, device));
    SHOW(function_attribute(function, shared));
    CALL(cuKernelGetAttribute(&number, shared, kernel, device));
    SHOW(number);
    CALL(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_L1, device));
    CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, (CUfunction)kernel, 128, 0));
    SHOW(number > 0);
    CALL(cuFuncGetAttribute(&number, shared, (CUfunction)kernel));
}

static void libraries(void)
{
    CUlibrary library, owner;
    CUkernel kernel, all[3] = {0};
    CUfunction function;
    CUcontext popped;
    const char *name = "";
    unsigned count = 0;
    size_t offset = 0, size = 0;
    DO(cuCtxPopCurrent(&popped));
    CALL(cuLibraryLoadFromFile(&library, "/no/such/file.ptx", NULL, NULL, 0, NULL, NULL, 0));
    CALL(cuLibraryLoadData(&library, NULL, NULL, NULL, 0, NULL, NULL, 0));
    CALL(cuLibraryLoadData(&library, program, NULL, NULL, 0, NULL, NULL, 0));
    CALL(cuLibraryGetKernel(&kernel, library, "absent"));
    CALL(cuLibraryGetKernel(&kernel, library, "scale"));
    CALL(cuKernelGetFunction(&function, kernel));
    DO(cuCtxPushCurrent(popped));
    CALL(cuLibraryGetKernelCount(&count, library));
    SHOW(count);
    CALL(cuLibraryEnumerateKernels(all, 3, library));
    SHOW((all[0] == kernel) + (all[1] == kernel) + (all[2] == kernel));
    CALL(cuKernelGetName(&name, kernel));
    puts(name);
    CALL(cuKernelGetLibrary(&owner, kernel));
    SHOW(owner == library);
    CALL(cuKernelGetParamInfo(kernel, 2, &offset, &size));
    SHOW(offset * 100 + size);
    CALL(cuKernelGetParamInfo(kernel, 3, &offset, &size));
    library_in_contexts(library, kernel);
    kernel_attributes(kernel);
    CALL(cuLibraryUnload(library));
}

static void managed_variables(void)
{
    static const char text[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .global .attribute(.managed) .align 4 .u32 count = 5;\n"
                               ".visible .entry tick() { red.global.add.u32 [count], 1; ret; }\n";
    CUmodule own;
    CUlibrary library;
    CUfunction tick;
    CUdeviceptr count = 0;
    CALL(cuModuleLoadData(&own, text));
    DO(cuModuleGetFunction(&tick, own, "tick"));
    CALL(cuModuleGetGlobal(&count, NULL, own, "count"));
    if (count) {
        *(uint32_t *)count *= 2;
        DO(cuLaunchKernel(tick, 1, 1, 1, 3, 1, 1, 0, NULL, NULL, NULL));
        DO(cuCtxSynchronize());
        SHOW(*(uint32_t *)count);
    }
    DO(cuModuleUnload(own));
    count = 0;
    DO(cuLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0));
    CALL(cuLibraryGetManaged(&count, NULL, library, "count"));
    SHOW(count ? *(uint32_t *)count : 0);
    DO(cuLibraryUnload(library));
}

void probe_modules(void)
{
    modules();
    launches();
    launch_attributes();
    functions();
    libraries();
    managed_variables();
}

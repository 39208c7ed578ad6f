/* misuse.c: driver-API programs for two GPUs, each with one mistake unless it is given `fixed`.
 *
 *     cuda_misuse CASE [fixed]
 *     cuda_misuse load FILE */
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 4096 };

static CUcontext contexts[2];
static CUdeviceptr memory[2];
static CUstream apart; /* non-blocking, on the first GPU */
static bool fixed;

#define CHECK(call) check(call, #call)
static void check(CUresult result, const char *call)
{
    const char *name = "";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    printf("%s: %s\n", call, name);
    exit(1);
}

/* A copy from pageable memory returns before its bytes arrive. */
static void default_stream_upload(void)
{
    static char host[BYTES];
    CHECK(cuMemcpyHtoD(memory[0], host, BYTES));
    CHECK(cuMemcpyDtoHAsync(host, memory[0], BYTES, fixed ? NULL : apart));
}

static void pinned_source_reused(void)
{
    char *host;
    CHECK(cuMemAllocHost((void **)&host, BYTES));
    CHECK(cuMemcpyHtoDAsync(memory[0], host, BYTES, apart));
    if (fixed)
        CHECK(cuStreamSynchronize(apart));
    host[0] = 1;
}

static uint32_t *registered(void)
{
    static uint32_t host[BYTES];
    CHECK(cuMemHostRegister(&host[1], BYTES, 0));
    return &host[1];
}

static void registered_source_reused(void)
{
    uint32_t *host = registered();
    CHECK(cuMemcpyHtoDAsync(memory[0], host, BYTES, apart));
    if (fixed)
        CHECK(cuStreamSynchronize(apart));
    host[0] = 1;
}

/* The write is a kernel, to which the memory is an allocation; to the copy it is plain memory. */
static void registered_memory_on_two_streams(void)
{
    uint32_t *host = registered();
    CHECK(cuMemcpyHtoDAsync(memory[0], host, BYTES, apart));
    CHECK(cuStreamWriteValue32(fixed ? apart : NULL, (uintptr_t)&host[2], 1, 0));
}

static void do_nothing(void *data)
{
    (void)data;
}

/* The first host function must not hold up the second. */
static void value_not_awaited(void)
{
    CUdeviceptr flag = (uintptr_t)registered();
    if (fixed)
        CHECK(cuStreamWaitValue32(NULL, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cuMemsetD8Async(memory[0], 2, BYTES, NULL));
    CHECK(cuMemsetD8Async(memory[0], 1, BYTES, apart));
    CHECK(cuLaunchHostFunc(fixed ? NULL : apart, do_nothing, NULL));
    CHECK(cuLaunchHostFunc(apart, do_nothing, NULL));
    CHECK(cuStreamWriteValue32(apart, flag, 1, 0));
}

/* Each context has its own variables, and the kernel runs where its stream is. */
static void variable_of_another_context(void)
{
    static const char text[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .global .u32 count;\n"
                               ".visible .entry set(.param .u64 at) {\n"
                               "  .reg .b64 %a; ld.param.u64 %a, [at]; st.u32 [%a], 1; ret;\n}\n";
    CUlibrary library;
    CUkernel kernel;
    CUdeviceptr count;
    CHECK(cuLibraryLoadData(&library, text, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "set"));
    CHECK(cuCtxSetCurrent(contexts[!fixed]));
    CHECK(cuLibraryGetGlobal(&count, NULL, library, "count"));
    CHECK(cuCtxSetCurrent(contexts[1]));
    CHECK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, apart, (void *[]){&count}, NULL));
    CHECK(cuLibraryUnload(library));
}

static void captured_memory_not_freed(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CUdeviceptr scratch;
    unsigned last = 0;
    CHECK(cuStreamBeginCapture(apart, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemAllocAsync(&scratch, BYTES, apart));
    CHECK(cuMemsetD32Async(scratch, 77, BYTES / 4, apart));
    CHECK(cuMemcpyDtoDAsync(memory[0], scratch, BYTES, apart));
    if (fixed)
        CHECK(cuMemFreeAsync(scratch, apart));
    CHECK(cuStreamEndCapture(apart, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuGraphLaunch(exec, apart));
    CHECK(cuGraphLaunch(exec, apart));
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuMemcpyDtoHAsync(&last, memory[0] + BYTES - 4, 4, apart));
    printf("%u\n", last);
}

static void freed_on_another_stream(void)
{
    CUdeviceptr pooled;
    CHECK(cuMemAllocAsync(&pooled, BYTES, apart));
    CHECK(cuMemsetD8Async(pooled, 0, BYTES, apart));
    CHECK(cuMemFreeAsync(pooled, fixed ? apart : NULL));
}

static void graph_without_edge(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode first, second;
    CUDA_MEMSET_NODE_PARAMS set = {.dst = memory[0], .elementSize = 1, .width = BYTES, .height = 1};
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddMemsetNode(&first, graph, NULL, 0, &set, contexts[0]));
    set.value = 1;
    CHECK(cuGraphAddMemsetNode(&second, graph, &first, fixed, &set, contexts[0]));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, apart));
}

/* Only the call without Async is ordered with all streams of both contexts. */
static void peer_copy(void)
{
    CHECK(cuMemsetD8Async(memory[0], 1, BYTES, apart));
    if (fixed)
        CHECK(cuMemcpyPeer(memory[1], contexts[1], memory[0], contexts[0], BYTES));
    else
        CHECK(cuMemcpyPeerAsync(memory[1], contexts[1], memory[0], contexts[0], BYTES, NULL));
    CHECK(cuMemsetD8Async(memory[0], 2, BYTES, apart));
}

static void peer_access_twice(void)
{
    CHECK(cuCtxEnablePeerAccess(contexts[1], 0));
    if (fixed)
        CHECK(cuCtxDisablePeerAccess(contexts[1]));
    CHECK(cuCtxEnablePeerAccess(contexts[1], 0));
}

static void runtime_library(void)
{
    const void *table;
    CHECK(cuGetExportTable(&table, &(CUuuid){{0}}));
}

static void texture(void)
{
    CUarray array;
    CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){0}));
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
        #name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(default_stream_upload),
                 CASE(pinned_source_reused),
                 CASE(registered_source_reused),
                 CASE(registered_memory_on_two_streams),
                 CASE(value_not_awaited),
                 CASE(variable_of_another_context),
                 CASE(captured_memory_not_freed),
                 CASE(freed_on_another_stream),
                 CASE(graph_without_edge),
                 CASE(peer_copy),
                 CASE(peer_access_twice),
                 CASE(runtime_library),
                 CASE(texture)};
    if (argc < 2)
        return 2;
    CHECK(cuInit(0));
    for (int i = 1; i >= 0; i--) {
        CHECK(cuCtxCreate(&contexts[i], NULL, 0, i));
        CHECK(cuMemAlloc(&memory[i], BYTES));
    }
    CHECK(cuStreamCreate(&apart, CU_STREAM_NON_BLOCKING));
    if (argc == 3 && !strcmp(argv[1], "load")) {
        CUmodule module;
        CUfunction function;
        CHECK(cuModuleLoad(&module, argv[2]));
        CHECK(cuModuleGetFunction(&function, module, "consume"));
        return 0;
    }
    fixed = argc > 2;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name)) {
            cases[i].run();
            CHECK(cuCtxDestroy(contexts[0]));
            CHECK(cuCtxDestroy(contexts[1]));
            return 0;
        }
    return 2;
}

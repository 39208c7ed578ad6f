/* misuse.c: driver-API programs for two GPUs, each with one mistake unless it is given `fixed`.
 *
 *     cuda_misuse CASE [fixed]
 *     cuda_misuse load FILE */
#include <cuda.h>
#include <stdbool.h>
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

/* code.h: programs, from SPIR-V (spirv.c) or in NVIDIA's own formats (binary.c).
 *
 * Ownership: a us_code holds no handle of the driver's, unless it was adopted, so it outlives
 * contexts. An instance owns what is loaded on its unit.
 * Threads: any call, from any thread. */
#pragma once
#include "backends/cuda/launch.h"

/* What differs between the two kinds. Each struct below starts those of the kind. */
typedef struct {
    void (*destroy)(us_code *code);
    const char *(*kernel_name)(us_code *code, uint32_t index);
    ur_result_t (*function)(us_code *code, uint32_t index, us_function **out);
    /* Fills in an instance, with the context current. After a failure it is unloaded. */
    ur_result_t (*load)(us_instance *instance);
    ur_result_t (*variable)(us_instance *instance, const char *name, void **address, size_t *size);
    ur_result_t (*prepare)(const us_launch *launch, us_cuda_launch *out);
    /* A module whose entries have the kernels' names and parameters. */
    ur_result_t (*native_module)(us_instance *instance, CUmodule *out);
    uint32_t (*max_cooperative_groups)(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes);
} us_cuda_code_kind;

struct us_code {
    const us_cuda_code_kind *kind;
};

struct us_function {
    us_code *code;
    const us_kernel_info *info;
};

/* One entry, ready to launch. */
typedef struct {
    CUmodule module; /* if the entry has one of its own */
    CUfunction function;
    uint32_t shared_limit; /* the dynamic shared memory that it may have so far */
} us_cuda_entry;

struct us_instance {
    us_unit *unit;
    us_code *code;
    void *variables; /* SPIR-V's block of them */
    bool borrows_module;

    pthread_mutex_t lock;   /* guards the rest */
    CUmodule module;        /* of the whole program */
    us_cuda_entry *entries; /* numbered by the kind; loaded when first launched */
    uint32_t entry_count;
    CUevent last_cooperative; /* the end of its last cooperative launch, if any */
};

ur_result_t us_cuda_build_spirv(us_unit *unit, const us_build *build, us_log *log, us_code **out);
ur_result_t us_cuda_build_binary(us_unit *unit, const us_build *build, us_log *log, us_code **out);
ur_result_t us_cuda_adopt_module(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_code **out);

ur_result_t us_cuda_load(us_unit *unit, us_code *code, us_instance **out);
void us_cuda_unload(us_instance *instance);

/* Loads an image into the current context. On failure the log has the assembler's. */
ur_result_t us_cuda_load_module(const void *image, us_log *log, CUmodule *out);

/* Gives the instance's entry `number` to a launch that needs `out->shared_bytes`. On its first use
 * it is the only entry of `text`, or if that is NULL, `name` in the instance's module. */
ur_result_t us_cuda_find_entry(us_instance *instance, uint32_t number, const char *text,
                               const char *name, us_cuda_grid *out);

/* The options that make the driver write its errors to `text`, which starts empty. */
typedef struct {
    CUjit_option options[2];
    void *values[2];
    char text[16 << 10];
} us_cuda_jit_log;

void us_cuda_jit_log_start(us_cuda_jit_log *jit);
/* Returns the call's result, after adding the driver's words to `log` if it is a failure. */
ur_result_t us_cuda_jit_log_check(const us_cuda_jit_log *jit, CUresult result, const char *call,
                                  us_log *log);

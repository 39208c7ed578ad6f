/* module.h: modules from PTX, their functions, and libraries. */
#pragma once
#include "simulator/drivers/cuda/context.h"
#include "simulator/drivers/cuda/jit.h"

/* The attributes that a program can set. */
typedef enum { US_CU_DYNAMIC_SHARED_LIMIT, US_CU_CARVEOUT, US_CU_SETTING_COUNT } us_cu_setting;

struct CUfunc_st {
    us_cu_object object;
    CUmodule module;
    uint32_t index;
    us_function *function; /* NULL if it uses what cannot be simulated, and cannot be launched */
    const us_kernel_info *info;
    int settings[US_CU_SETTING_COUNT];
    bool is_set[US_CU_SETTING_COUNT];
    CUfunction model; /* in a library: has the settings that are not set here */
};

/* A library has one in each context that uses it. For each device it also has a model, which has
 * no context and no variables, and answers for the library's kernels. */
struct CUmod_st {
    us_cu_object object;
    CUdevice device;
    us_engine_code *code; /* commands count it too */
    int target;           /* as in `.target sm_70` */
    uint32_t function_count;
    CUfunction *functions; /* each made on demand */
    CUmodule model;        /* NULL outside a library */
    LIST_ENTRY(CUmod_st) in_library;
};

/* `context` is NULL for a model. On failure the log says why. */
CUresult us_cu_module_create(CUcontext context, CUdevice device, const char *text, us_log *log,
                             CUmodule *out);
CUresult us_cu_module_function(CUmodule module, uint32_t index, CUfunction *out);
CUresult us_cu_module_find_kernel(CUmodule module, const char *name, uint32_t *index);
CUresult us_cu_module_find_variable(CUmodule module, const char *name, CUdeviceptr *address,
                                    size_t *size);
bool us_cu_has_managed_variables(const char *text);

/* For the calls that take a library's kernel in place of a function: gives its function in
 * `context`, or if that is NULL in the current one. The function's context must be usable. */
CUresult us_cu_function(CUfunction handle, CUcontext context, CUfunction *out);

/* What the calls of functions and of kernels share. */
int us_cu_setting_of(CUfunction function, us_cu_setting setting);
CUresult us_cu_get_attribute(CUfunction function, CUfunction_attribute attribute, int *out);
CUresult us_cu_set_attribute(CUfunction function, CUfunction_attribute attribute, int value);
CUresult us_cu_get_name(CUfunction function, const char **out);
CUresult us_cu_get_parameter(CUfunction function, size_t index, size_t *offset, size_t *size);

uint32_t us_cu_most_threads(CUfunction function);
/* How many such blocks the device runs at once. */
uint32_t us_cu_resident_blocks(CUfunction function, uint32_t threads, size_t shared_bytes);

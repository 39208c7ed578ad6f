/* module.h: modules from PTX, and their functions. */
#pragma once
#include "simulator/drivers/cuda/context.h"

/* Counted: by its module, and by commands. It is freed once its launches have ended. */
typedef struct {
    unsigned references;
    us_code *code;
    us_instance *instance;
} us_cu_code;

void us_cu_code_release(us_cu_code *code);

struct CUfunc_st {
    us_cu_object object;
    CUmodule module;
    uint32_t index;
    us_function
        *function; /* NULL if it uses what cannot be simulated; it then cannot be launched */
    const us_kernel_info *info;
    int dynamic_shared_limit;
};

struct CUmod_st {
    us_cu_object object;
    us_cu_code *code;
    uint32_t function_count;
    CUfunction *functions; /* each made on demand */
};

/* Fails if it is no function, or its context is not usable. */
CUresult us_cu_check_function(CUfunction function);

/* function.c: what can be asked of a function, and set. */
#include "simulator/drivers/cuda/module.h"

/* Registers are not modelled, and this many limit no block. */
enum { REGISTERS = 32 };

uint32_t us_cu_most_threads(CUfunction function)
{
    uint32_t limit = us_cu_info(function->module->device)->max_group_items;
    uint32_t own = function->info->max_group_items;
    return own && own < limit ? own : limit;
}

int us_cu_setting_of(CUfunction function, us_cu_setting setting)
{
    return (function->model && !function->is_set[setting] ? function->model : function)
        ->settings[setting];
}

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return (int)us_cu_most_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return (int)function->info->local_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return (int)function->info->private_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return REGISTERS;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function->module->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return us_cu_architecture(function->module->device);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return us_cu_setting_of(function, US_CU_DYNAMIC_SHARED_LIMIT);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return us_cu_setting_of(function, US_CU_CARVEOUT);
    default: return 0;
    }
}

CUresult us_cu_get_attribute(CUfunction function, CUfunction_attribute attribute, int *out)
{
    US_CU_REQUIRE(out && (unsigned)attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    *out = attribute_of(function, attribute);
    return CUDA_SUCCESS;
}

CUresult us_cu_set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    US_CU_REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                      attribute < CU_FUNC_ATTRIBUTE_MAX,
                  INVALID_VALUE);
    us_cu_setting setting = US_CU_DYNAMIC_SHARED_LIMIT;
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
        setting = US_CU_CARVEOUT;
        US_CU_REQUIRE(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT &&
                          value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED,
                      INVALID_VALUE);
    } else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        US_CU_REQUIRE(value >= 0 && (uint64_t)value + function->info->local_bytes <=
                                        us_cu_info(function->module->device)->local_bytes,
                      INVALID_VALUE);
    } else {
        return us_cu_refuse("clusters");
    }
    function->settings[setting] = value;
    function->is_set[setting] = true;
    return CUDA_SUCCESS;
}

CUresult us_cu_get_name(CUfunction function, const char **out)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    *out = us_engine.code_kernel_name(function->module->code->code, function->index);
    return CUDA_SUCCESS;
}

CUresult us_cu_get_parameter(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    US_CU_REQUIRE(offset && index < function->info->param_count, INVALID_VALUE);
    *offset = function->info->params[index].offset;
    if (size)
        *size = function->info->params[index].size;
    return CUDA_SUCCESS;
}

#define ENTER_FUNCTION(function, output)                                 \
    US_CU_ENTER();                                                       \
    US_CU_REQUIRE(us_cu_find(US_CU_FUNCTION, function), INVALID_HANDLE); \
    US_TRY(us_cu_usable((function)->module->object.context));            \
    US_CU_REQUIRE(output, INVALID_VALUE)

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, true);
    return us_cu_get_attribute(hfunc, attrib, pi);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER_FUNCTION(hfunc, true);
    return us_cu_set_attribute(hfunc, attrib, value);
}

CUresult cuFuncSetSharedMemConfig(CUfunction hfunc, CUsharedconfig config)
{
    ENTER_FUNCTION(hfunc, config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    ENTER_FUNCTION(hfunc, config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, hmod);
    *hmod = hfunc->module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, true);
    return us_cu_get_name(hfunc, name);
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    ENTER_FUNCTION(func, true);
    return us_cu_get_parameter(func, paramIndex, paramOffset, paramSize);
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    ENTER_FUNCTION(function, state);
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function)
{
    ENTER_FUNCTION(function, true);
    return CUDA_SUCCESS;
}

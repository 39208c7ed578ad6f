/* linker.c: links of PTX, whose result is all their inputs' text. */
#include "simulator/drivers/cuda/context.h"
#include "simulator/drivers/cuda/image.h"
#include "simulator/drivers/cuda/jit.h"

#include <stdio.h>

struct CUlinkState_st {
    us_cu_object object;
    CUdevice device;
    us_cu_error_buffer errors;
    char *text;
};

static void end_linker(void *object)
{
    free(((CUlinkState)object)->text);
    free(object);
}

CUresult cuLinkCreate(unsigned numOptions, CUjit_option *options, void **optionValues,
                      CUlinkState *stateOut)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(stateOut, INVALID_VALUE);
    us_cu_error_buffer errors = {0};
    US_TRY(us_cu_read_jit_options(numOptions, options, optionValues, &errors));
    *stateOut =
        us_cu_create(sizeof **stateOut, (us_cu_object){.kind = US_CU_LINKER, .end = end_linker});
    US_CU_REQUIRE(*stateOut, OUT_OF_MEMORY);
    (*stateOut)->device = context->device;
    (*stateOut)->errors = errors;
    return CUDA_SUCCESS;
}

static CUresult check_text(CUlinkState linker, const char *text, bool partial, us_log *log)
{
    us_code *code = NULL;
    US_TRY(us_cu_build(linker->device, text, partial, log, &code));
    us_engine.code_destroy(code);
    return CUDA_SUCCESS;
}

static CUresult append(CUlinkState linker, const char *text)
{
    char *joined;
    US_CU_REQUIRE(asprintf(&joined, "%s%s%s", linker->text ? linker->text : "",
                           linker->text ? US_CU_NEXT_MODULE : "", text) >= 0,
                  OUT_OF_MEMORY);
    free(linker->text);
    linker->text = joined;
    return CUDA_SUCCESS;
}

#define ENTER_LINKER(linker) \
    US_CU_ENTER();           \
    US_CU_REQUIRE(us_cu_find(US_CU_LINKER, linker), INVALID_HANDLE)

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned numOptions, CUjit_option *options,
                       void **optionValues)
{
    (void)type, (void)name, (void)numOptions, (void)options, (void)optionValues;
    ENTER_LINKER(state);
    US_CU_REQUIRE(data && size, INVALID_VALUE);
    us_log log = {0};
    char *text = NULL;
    CUresult result =
        us_cu_extract_ptx((us_bytes){data, size}, us_cu_architecture(state->device), &log, &text);
    if (result == CUDA_SUCCESS)
        result = check_text(state, text, true, &log);
    if (result == CUDA_SUCCESS)
        result = append(state, text);
    free(text);
    return us_cu_hand_over(result, &log, state->errors);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path,
                       unsigned numOptions, CUjit_option *options, void **optionValues)
{
    us_bytes image = {0};
    CUresult result = us_cu_read_image(path, &image);
    if (result == CUDA_SUCCESS)
        result = cuLinkAddData(state, type, (void *)image.data, image.size, path, numOptions,
                               options, optionValues);
    free((void *)image.data);
    return result;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    ENTER_LINKER(state);
    US_CU_REQUIRE(cubinOut && state->text, INVALID_VALUE);
    us_log log = {0};
    US_TRY(us_cu_hand_over(check_text(state, state->text, false, &log), &log, state->errors));
    *cubinOut = state->text;
    if (sizeOut)
        *sizeOut = strlen(state->text) + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    ENTER_LINKER(state);
    us_cu_destroy(state);
    return CUDA_SUCCESS;
}

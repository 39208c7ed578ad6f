#include "simulator/drivers/cuda/jit.h"

#include "simulator/drivers/cuda/device.h"

#include <stdio.h>

CUresult us_cu_read_jit_options(unsigned count, const CUjit_option *options, void **values,
                                us_cu_error_buffer *out)
{
    US_CU_REQUIRE(!count || (options && values), INVALID_VALUE);
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            out->text = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            *out = (us_cu_error_buffer){out->text, &values[i], (uint32_t)(uintptr_t)values[i]};
        if (options[i] == CU_JIT_INFO_LOG_BUFFER && values[i])
            *(char *)values[i] = '\0';
        if (options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || options[i] == CU_JIT_WALL_TIME)
            values[i] = NULL;
    }
    return CUDA_SUCCESS;
}

CUresult us_cu_hand_over(CUresult result, us_log *log, us_cu_error_buffer buffer)
{
    const char *text = log->text && result != CUDA_SUCCESS ? log->text : "";
    if (buffer.text && buffer.capacity) {
        (void)snprintf(buffer.text, buffer.capacity, "%s", text);
        *buffer.size = us_cu_pointer(strlen(buffer.text));
    }
    if (*text && (!buffer.text || result == CUDA_ERROR_NO_BINARY_FOR_GPU))
        (void)fprintf(stderr, "understudy: the module does not load: %s", text);
    us_log_free(log);
    return result;
}

CUresult us_cu_build(CUdevice device, const char *text, bool partial, us_log *log, us_code **out)
{
    uint32_t count = 1;
    for (const char *at = text; (at = strstr(at, US_CU_NEXT_MODULE)); at++)
        count++;
    us_source *sources = calloc(count, sizeof *sources);
    US_CU_REQUIRE(sources, OUT_OF_MEMORY);
    for (uint32_t i = 0; i < count; i++) {
        const char *end = strstr(text, US_CU_NEXT_MODULE);
        sources[i].image = (us_bytes){text, end ? (size_t)(end - text) : strlen(text)};
        text += end ? sources[i].image.size + strlen(US_CU_NEXT_MODULE) : 0;
    }
    ur_result_t result = us_engine.code_build(us_cu_unit(device),
                                              &(us_build){sources, count, "", partial}, log, out);
    free(sources);
    US_CU_REQUIRE(result != UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY);
    return result == UR_RESULT_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

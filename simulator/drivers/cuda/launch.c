/* launch.c: the checks of a launch, and its arguments. */
#include "simulator/drivers/cuda/command.h"
#include "support/numbers.h"

static CUresult read_range(const CUDA_KERNEL_NODE_PARAMS_v3 *given, us_range *range)
{
    const uint32_t grid[] = {given->gridDimX, given->gridDimY, given->gridDimZ};
    const uint32_t block[] = {given->blockDimX, given->blockDimY, given->blockDimZ};
    const uint32_t *required = given->func->info->required_group_size;
    const us_unit_info *device = us_cu_info(given->func->module->device);
    *range = (us_range){.dimensions = 1};
    uint64_t threads = 1;
    for (uint32_t i = 0; i < 3; i++) {
        US_CU_REQUIRE(grid[i] && grid[i] <= (i ? UINT16_MAX : INT32_MAX), INVALID_VALUE);
        US_CU_REQUIRE(block[i] && block[i] <= device->max_group_size[i], INVALID_VALUE);
        US_CU_REQUIRE(!*required || block[i] == required[i], INVALID_VALUE);
        threads *= block[i];
        range->local_size[i] = block[i];
        range->global_size[i] = (uint64_t)grid[i] * block[i];
        if (range->global_size[i] > 1)
            range->dimensions = i + 1;
    }
    US_CU_REQUIRE(threads <= us_cu_most_threads(given->func), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static CUresult read_extra(void **extra, us_bytes *out)
{
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        US_CU_REQUIRE(extra[1] && (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                                   *extra == CU_LAUNCH_PARAM_BUFFER_SIZE),
                      INVALID_VALUE);
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            out->data = extra[1];
        else
            out->size = *(size_t *)extra[1];
    }
    return CUDA_SUCCESS;
}

/* Only the parameters' own bytes are taken, so that padding stays zero. */
static CUresult read_arguments(const CUDA_KERNEL_NODE_PARAMS_v3 *given, char *block)
{
    const us_kernel_info *info = given->func->info;
    us_bytes buffer = {0};
    US_CU_REQUIRE(!given->kernelParams || !given->extra, INVALID_VALUE);
    if (info->args_size > US_ARGS_LIMIT)
        return us_cu_refuse("kernels with more than 4 KiB of parameters");
    if (given->extra)
        US_TRY(read_extra(given->extra, &buffer));
    memset(block, 0, info->args_size);
    for (uint32_t i = 0; i < info->param_count; i++) {
        const us_param *param = &info->params[i];
        US_CU_REQUIRE(given->kernelParams ? given->kernelParams[i] : buffer.data, INVALID_VALUE);
        if (given->kernelParams)
            memcpy(block + param->offset, given->kernelParams[i], param->size);
        else if (param->offset < buffer.size)
            memcpy(block + param->offset, (const char *)buffer.data + param->offset,
                   us_min(param->size, buffer.size - param->offset));
    }
    return CUDA_SUCCESS;
}

static CUresult refuse_function(CUfunction function)
{
    us_function *unused;
    const us_kernel_info *info;
    us_engine.code_function(function->module->code->code, function->index, &unused,
                            &info); /* for the cause */
    return us_cu_result(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "a launch");
}

CUresult us_cu_describe_launch(const CUDA_KERNEL_NODE_PARAMS_v3 *given, us_cu_command *out)
{
    CUDA_KERNEL_NODE_PARAMS_v3 launch = *given;
    US_TRY(us_cu_function(launch.func ? launch.func : (CUfunction)launch.kern, launch.ctx,
                          &launch.func));
    CUfunction function = launch.func;
    if (!function->function)
        return refuse_function(function);
    us_engine_code *code = function->module->code;
    char block[US_ARGS_LIMIT];
    us_cu_command model = {.given = {CU_GRAPH_NODE_TYPE_KERNEL, .kernel = launch},
                           .context = function->module->object.context,
                           .work = {.kind = US_WORK_LAUNCH,
                                    .launch = {code->instance, function->function,
                                               .dynamic_local_bytes = launch.sharedMemBytes},
                                    .command = UR_COMMAND_KERNEL_LAUNCH,
                                    .origin = us_engine_origin()},
                           .data = {block, function->info->args_size},
                           .code = code,
                           .info = function->info};
    US_TRY(read_range(&launch, &model.work.launch.range));
    US_CU_REQUIRE(launch.sharedMemBytes <=
                      (unsigned)us_cu_setting_of(function, US_CU_DYNAMIC_SHARED_LIMIT),
                  INVALID_VALUE);
    US_TRY(read_arguments(&launch, block));
    return us_cu_command_copy(out, &model);
}

static CUresult make_cooperative(us_cu_command *command)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *launch = &command->given.kernel;
    US_CU_REQUIRE(us_cu_find(US_CU_FUNCTION, launch->func), INVALID_HANDLE);
    uint64_t blocks = (uint64_t)launch->gridDimX * launch->gridDimY * launch->gridDimZ;
    uint32_t threads = launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    US_CU_REQUIRE(blocks <= us_cu_resident_blocks(launch->func, threads, launch->sharedMemBytes),
                  COOPERATIVE_LAUNCH_TOO_LARGE);
    command->work.launch.cooperative = true;
    return CUDA_SUCCESS;
}

CUresult us_cu_set_launch_attribute(us_cu_command *command, CUlaunchAttributeID id,
                                    const CUlaunchAttributeValue *value)
{
    US_CU_REQUIRE(value, INVALID_VALUE);
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        command->work.launch.cooperative &= value->cooperative != 0;
        return value->cooperative ? make_cooperative(command) : CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY: command->priority = value->priority; return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        return (value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) <= 1
                   ? CUDA_SUCCESS
                   : us_cu_refuse("clusters");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        return us_cu_refuse("events that a launch signals before its end");
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        return us_cu_refuse("graphs that kernels change");
    default: /* a hint, or leave to start early */
        return id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING ? CUDA_SUCCESS
                                                                        : CUDA_ERROR_INVALID_VALUE;
    }
}

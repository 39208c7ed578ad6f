#include "simulator/drivers/level_zero/module.h"

#include <stdlib.h>
#include <string.h>

struct _ze_module_build_log_handle_t {
    ze_object object;
    us_log log;
};

/* Gives the program the log if it has asked for one, and else prints it. */
static ze_result_t hand_over(ze_result_t result, us_log *log, ze_module_build_log_handle_t *out)
{
    if (out && (*out = ze_object_create(ZE_BUILD_LOG, sizeof **out, NULL))) {
        (*out)->log = *log;
        return result;
    }
    if (log->text && result != ZE_RESULT_SUCCESS)
        (void)fprintf(stderr, "understudy: the module does not build: %s", log->text);
    us_log_free(log);
    return result;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t hModuleBuildLog, size_t *pSize,
                                      char *pBuildLog)
{
    ZE_ENTER(hModuleBuildLog, ZE_BUILD_LOG);
    const us_log *log = &hModuleBuildLog->log;
    ZE_REQUIRE(pSize, INVALID_NULL_POINTER);
    if (pBuildLog && *pSize)
        (void)snprintf(pBuildLog, *pSize, "%s", log->text ? log->text : "");
    *pSize = log->length + 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t hModuleBuildLog)
{
    ZE_ENTER_ALONE(hModuleBuildLog, ZE_BUILD_LOG);
    US_TRY(ze_object_destroy(&hModuleBuildLog->object));
    us_log_free(&hModuleBuildLog->log);
    ze_object_release(&hModuleBuildLog->object);
    return ZE_RESULT_SUCCESS;
}

static void set_program(ze_module_handle_t module, us_engine_code *program)
{
    if (program)
        program->references++;
    if (module->program)
        us_engine_code_release(module->program);
    module->program = program;
}

/* Adds the binary's modules to a build, whose sources the caller frees. */
static ze_result_t add_sources(us_build *build, const ze_binary *binary)
{
    us_bytes part = {0};
    ze_binary_next(binary, &part);
    build->options = part.data;
    while (ze_binary_next(binary, &part)) {
        us_source *sources =
            reallocarray((void *)build->sources, build->source_count + 1, sizeof *sources);
        ZE_REQUIRE(sources, OUT_OF_HOST_MEMORY);
        sources[build->source_count++] = (us_source){.image = part};
        build->sources = sources;
    }
    return ZE_RESULT_SUCCESS;
}

/* NULL on failure, and the log says why. */
static us_engine_code *build_program(ze_device_handle_t device, const us_build *build, us_log *log)
{
    us_engine_code *program = calloc(1, sizeof *program);
    if (program &&
        us_engine.code_build(device->unit, build, log, &program->code) == UR_RESULT_SUCCESS &&
        us_engine.instance_load(device->unit, program->code, &program->instance) ==
            UR_RESULT_SUCCESS)
        return program;
    if (!log->text)
        us_log_add(log, "out of memory");
    if (program)
        us_engine_code_free(program);
    return NULL;
}

static bool has_imports(const us_build *build)
{
    us_module *whole = NULL;
    us_log log = {0};
    us_module_create(build, &log, &whole);
    us_log_free(&log);
    us_module_destroy(whole);
    return !whole;
}

static ze_result_t build_module(ze_module_handle_t module, us_log *log)
{
    us_build build = {.partial = true};
    ze_result_t result = add_sources(&build, &module->binary);
    if (result == ZE_RESULT_SUCCESS &&
        us_module_create(&build, log, &module->index) != UR_RESULT_SUCCESS)
        result = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    build.partial = false;
    if (result == ZE_RESULT_SUCCESS) {
        set_program(module, build_program(module->device, &build, log));
        if (!module->program && !has_imports(&build))
            result = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
        else if (!module->program)
            us_log_free(log); /* imports are no error until a link */
    }
    free((void *)build.sources);
    return result;
}

static ze_result_t read_input(const ze_module_desc_t *desc, ze_binary *binary, us_log *log)
{
    const ze_module_program_exp_desc_t *several =
        ze_find_extension(desc->pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
    ze_module_program_exp_desc_t one = {.count = 1,
                                        .inputSizes = &desc->inputSize,
                                        .pInputModules = (const uint8_t **)&desc->pInputModule,
                                        .pBuildFlags = (const char **)&desc->pBuildFlags,
                                        .pConstants =
                                            (const ze_module_constants_t **)&desc->pConstants};
    const ze_module_program_exp_desc_t *input = several ? several : &one;
    ZE_REQUIRE(input->count, INVALID_SIZE);
    ZE_REQUIRE(input->inputSizes && input->pInputModules, INVALID_NULL_POINTER);
    for (uint32_t i = 0; i < input->count; i++) {
        ZE_REQUIRE(input->pInputModules[i], INVALID_NULL_POINTER);
        ZE_REQUIRE(input->inputSizes[i], INVALID_SIZE);
    }
    if (desc->format == ZE_MODULE_FORMAT_NATIVE && !several) {
        ze_result_t result =
            ze_binary_load(binary, (us_bytes){desc->pInputModule, desc->inputSize});
        if (result == ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)
            us_log_add(log, "the simulated driver runs SPIR-V and its own binaries, and this is "
                            "neither; build the program without ahead-of-time compilation");
        return result;
    }
    ZE_REQUIRE(desc->format == ZE_MODULE_FORMAT_IL_SPIRV, INVALID_ENUMERATION);
    const char *flags = input->pBuildFlags ? input->pBuildFlags[0] : NULL;
    ZE_REQUIRE(ze_binary_begin(binary, flags ? flags : ""), OUT_OF_HOST_MEMORY);
    for (uint32_t i = 0; i < input->count; i++)
        ZE_REQUIRE(ze_binary_add(binary, (us_bytes){input->pInputModules[i], input->inputSizes[i]},
                                 input->pConstants ? input->pConstants[i] : NULL),
                   OUT_OF_HOST_MEMORY);
    ze_binary_seal(binary);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(ze_module_handle_t module)
{
    US_TRY(ze_object_destroy(&module->object));
    set_program(module, NULL);
    us_module_destroy(module->index);
    ze_binary_free(&module->binary);
    ze_object_release(&module->object);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t *desc, ze_module_handle_t *phModule,
                           ze_module_build_log_handle_t *phBuildLog)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    US_TRY(ze_check_device(hContext, hDevice));
    ZE_REQUIRE(desc && phModule, INVALID_NULL_POINTER);
    ze_module_handle_t module = ze_object_create(ZE_MODULE, sizeof *module, &hContext->object);
    ZE_REQUIRE(module, OUT_OF_HOST_MEMORY);
    module->device = hDevice;
    us_log log = {0};
    ze_result_t result = read_input(desc, &module->binary, &log);
    if (result == ZE_RESULT_SUCCESS)
        result = build_module(module, &log);
    if (result != ZE_RESULT_SUCCESS)
        destroy(module);
    *phModule = result == ZE_RESULT_SUCCESS ? module : NULL;
    return hand_over(result, &log, phBuildLog);
}

ze_result_t zeModuleDestroy(ze_module_handle_t hModule)
{
    ZE_ENTER_ALONE(hModule, ZE_MODULE);
    return destroy(hModule);
}

/* The modules are built anew as one. */
static ze_result_t link_modules(uint32_t count, ze_module_handle_t *modules, us_log *log)
{
    us_build build = {0};
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (uint32_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
        result = add_sources(&build, &modules[i]->binary);
    us_engine_code *program =
        result == ZE_RESULT_SUCCESS ? build_program(modules[0]->device, &build, log) : NULL;
    free((void *)build.sources);
    ZE_REQUIRE(program, MODULE_LINK_FAILURE);
    for (uint32_t i = 0; i < count; i++)
        if (!modules[i]->is_used)
            set_program(modules[i], program);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleDynamicLink(uint32_t numModules, ze_module_handle_t *phModules,
                                ze_module_build_log_handle_t *phLinkLog)
{
    ZE_REQUIRE(phModules, INVALID_NULL_POINTER);
    ZE_REQUIRE(numModules, INVALID_SIZE);
    ZE_ENTER(phModules[0], ZE_MODULE);
    bool is_needed = false;
    for (uint32_t i = 0; i < numModules; i++) {
        US_TRY(ze_check_handle(phModules[i], ZE_MODULE));
        US_TRY(ze_check_same_context(&phModules[0]->object, &phModules[i]->object));
        is_needed |= !phModules[i]->program;
    }
    us_log log = {0};
    return hand_over(is_needed ? link_modules(numModules, phModules, &log) : ZE_RESULT_SUCCESS,
                     &log, phLinkLog);
}

ze_result_t zeModuleGetNativeBinary(ze_module_handle_t hModule, size_t *pSize,
                                    uint8_t *pModuleNativeBinary)
{
    ZE_ENTER(hModule, ZE_MODULE);
    return ze_answer_bytes(pSize, pModuleNativeBinary,
                           (us_bytes){hModule->binary.data, hModule->binary.size});
}

ze_result_t zeModuleGetGlobalPointer(ze_module_handle_t hModule, const char *pGlobalName,
                                     size_t *pSize, void **pptr)
{
    ZE_ENTER(hModule, ZE_MODULE);
    ZE_REQUIRE(pGlobalName, INVALID_NULL_POINTER);
    ZE_REQUIRE(hModule->program, INVALID_MODULE_UNLINKED);
    void *address = NULL;
    size_t size = 0;
    ZE_REQUIRE(us_engine.instance_variable(hModule->program->instance, pGlobalName, &address,
                                           &size) == UR_RESULT_SUCCESS,
               INVALID_GLOBAL_NAME);
    hModule->is_used = true;
    if (pSize)
        *pSize = size;
    if (pptr)
        *pptr = address;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleGetKernelNames(ze_module_handle_t hModule, uint32_t *pCount,
                                   const char **pNames)
{
    ZE_ENTER(hModule, ZE_MODULE);
    ZE_REQUIRE(pCount, INVALID_NULL_POINTER);
    uint32_t count = us_module_kernel_count(hModule->index);
    for (uint32_t i = ze_answer_count(pCount, pNames, count); i--;)
        pNames[i] = us_module_kernel_name(hModule->index, i);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleGetProperties(ze_module_handle_t hModule,
                                  ze_module_properties_t *pModuleProperties)
{
    ZE_ENTER(hModule, ZE_MODULE);
    ZE_REQUIRE(pModuleProperties, INVALID_NULL_POINTER);
    pModuleProperties->flags = hModule->program ? 0 : ZE_MODULE_PROPERTY_FLAG_IMPORTS;
    return ZE_RESULT_SUCCESS;
}

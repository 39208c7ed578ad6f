#include "backends/level_zero/build.h"

#include "support/arena.h"
#include "support/disk_cache.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

static void take_log(ze_module_build_log_handle_t handle, us_log *log)
{
    if (!handle)
        return;
    size_t size = 0;
    ze.ModuleBuildLogGetString(handle, &size, NULL);
    char *text = calloc(1, size + 1);
    if (text && ze.ModuleBuildLogGetString(handle, &size, text) == ZE_RESULT_SUCCESS && *text)
        us_log_add(log, "%.*s", (int)(strlen(text) - (text[strlen(text) - 1] == '\n')), text);
    free(text);
    ze.ModuleBuildLogDestroy(handle);
}

/* A module with imports is built without complaint. Only a link says which are missing. */
static ur_result_t resolve_imports(ze_module_handle_t module, us_log *log)
{
    ze_module_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
    US_TRY(ZE(ModuleGetProperties, module, &properties));
    if (!(properties.flags & ZE_MODULE_PROPERTY_FLAG_IMPORTS))
        return UR_RESULT_SUCCESS;
    ze_module_build_log_handle_t link_log = NULL;
    ur_result_t result = ZE(ModuleDynamicLink, 1, &module, &link_log);
    take_log(link_log, log);
    return result;
}

static ur_result_t create(us_unit *unit, const ze_module_desc_t *desc, us_log *log,
                          ze_module_handle_t *out)
{
    ze_module_build_log_handle_t build_log = NULL;
    ze_module_handle_t module = NULL;
    ze_result_t code = ze.ModuleCreate(us_ze.context, unit->device, desc, &module, &build_log);
    take_log(build_log, log);
    /* For the cache this is only a miss, which must not replace the thread's last error. */
    if (code == ZE_RESULT_ERROR_INVALID_NATIVE_BINARY) {
        us_log_add(log, "the program is neither SPIR-V nor a binary for %s", unit->info.name);
        return UR_RESULT_ERROR_INVALID_BINARY;
    }
    ur_result_t result = us_ze_check("zeModuleCreate", code);
    if (result == UR_RESULT_SUCCESS && (result = resolve_imports(module, log)) != UR_RESULT_SUCCESS)
        ze.ModuleDestroy(module);
    *out = result == UR_RESULT_SUCCESS ? module : NULL;
    return result;
}

ur_result_t us_ze_load_binary(us_unit *unit, us_bytes binary, us_log *log, ze_module_handle_t *out)
{
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .format = ZE_MODULE_FORMAT_NATIVE,
                             .inputSize = binary.size,
                             .pInputModule = binary.data};
    return create(unit, &desc, log, out);
}

ur_result_t us_ze_binary_of(ze_module_handle_t module, us_bytes *out)
{
    size_t size = 0;
    US_TRY(ZE(ModuleGetNativeBinary, module, &size, NULL));
    uint8_t *data = malloc(size + 1);
    ur_result_t result =
        data ? ZE(ModuleGetNativeBinary, module, &size, data) : us_core_no_memory("a program");
    if (result == UR_RESULT_SUCCESS)
        *out = (us_bytes){data, size};
    else
        free(data);
    return result;
}

/* A driver reads as many bytes as the constant's type has, and some read 8 for any. */
static const ze_module_constants_t *constants_of(const us_source *source, us_arena *arena)
{
    uint32_t count = source->constant_count;
    ze_module_constants_t *constants = US_NEW(arena, ze_module_constants_t, 1);
    uint32_t *ids = US_NEW(arena, uint32_t, count + 1);
    uint64_t *values = US_NEW(arena, uint64_t, count + 1);
    const void **pointers = US_NEW(arena, const void *, count + 1);
    if (!constants || !ids || !values || !pointers)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        us_bytes value = source->constants[i].value;
        ids[i] = source->constants[i].id;
        pointers[i] = memcpy(&values[i], value.data, us_min(value.size, sizeof *values));
    }
    *constants = (ze_module_constants_t){count, ids, pointers};
    return constants;
}

static ur_result_t compile(us_unit *unit, const us_build *build, us_arena *arena, us_log *log,
                           ze_module_handle_t *out)
{
    uint32_t count = build->source_count;
    if (count > 1 && !us_ze.has_linking) {
        us_log_add(log, "the driver cannot link modules: it lacks " ZE_MODULE_PROGRAM_EXP_NAME);
        return UR_RESULT_ERROR_PROGRAM_LINK_FAILURE;
    }
    size_t *sizes = US_NEW(arena, size_t, count);
    const uint8_t **images = US_NEW(arena, const uint8_t *, count);
    const char **flags = US_NEW(arena, const char *, count);
    const ze_module_constants_t **constants = US_NEW(arena, const ze_module_constants_t *, count);
    if (!sizes || !images || !flags || !constants)
        return us_core_no_memory("a program");
    bool has_constants = false;
    for (uint32_t i = 0; i < count; i++) {
        sizes[i] = build->sources[i].image.size;
        images[i] = build->sources[i].image.data;
        flags[i] = build->options;
        has_constants |= build->sources[i].constant_count > 0;
        if (!(constants[i] = constants_of(&build->sources[i], arena)))
            return us_core_no_memory("a program");
    }
    ze_module_program_exp_desc_t several = {.stype = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
                                            .count = count,
                                            .inputSizes = sizes,
                                            .pInputModules = images,
                                            .pBuildFlags = flags,
                                            .pConstants = has_constants ? constants : NULL};
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .pNext = count > 1 ? &several : NULL,
                             .format = ZE_MODULE_FORMAT_IL_SPIRV,
                             .inputSize = sizes[0],
                             .pInputModule = images[0],
                             .pBuildFlags = build->options,
                             .pConstants = has_constants ? constants[0] : NULL};
    ur_result_t result = create(unit, &desc, log, out);
    if (result == UR_RESULT_ERROR_PROGRAM_LINK_FAILURE && count == 1)
        return UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
    return result;
}

static us_cache_key key_of(const us_unit *unit, us_bytes digest)
{
    const ze_driver_properties_t *driver = &us_ze.properties;
    const us_bytes parts[] = {digest,
                              {unit->info.target, strlen(unit->info.target)},
                              {&unit->native_format, sizeof unit->native_format},
                              {&driver->uuid, sizeof driver->uuid},
                              {&driver->driverVersion, sizeof driver->driverVersion}};
    return us_cache_key_of(parts, US_COUNT(parts));
}

/* UR_RESULT_ERROR_INVALID_BINARY is a miss. */
static ur_result_t load_cached(us_unit *unit, us_cache_key key, us_log *log,
                               ze_module_handle_t *out)
{
    void *data = NULL;
    size_t size = 0;
    if (!us_cache_load(key, &data, &size))
        return UR_RESULT_ERROR_INVALID_BINARY;
    us_log text = {0};
    ur_result_t result = us_ze_load_binary(unit, (us_bytes){data, size}, &text, out);
    if (text.text && result != UR_RESULT_ERROR_INVALID_BINARY)
        us_log_add(log, "%s", us_log_message(&text));
    us_log_free(&text);
    free(data);
    return result;
}

ur_result_t us_ze_build_spirv(us_unit *unit, const us_build *build, us_bytes digest, us_log *log,
                              ze_module_handle_t *out)
{
    us_cache_key key = key_of(unit, digest);
    ur_result_t result = load_cached(unit, key, log, out);
    if (result != UR_RESULT_ERROR_INVALID_BINARY)
        return result;
    us_arena arena = {0};
    us_bytes binary = {0};
    result = compile(unit, build, &arena, log, out);
    if (result == UR_RESULT_SUCCESS && us_ze_binary_of(*out, &binary) == UR_RESULT_SUCCESS)
        us_cache_store(key, binary);
    free((void *)binary.data);
    us_arena_free(&arena);
    return result;
}

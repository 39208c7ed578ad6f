#include "compiler/format.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const us_format *const formats[] = {&us_spirv_format, &us_ptx_format};

void us_escape_with(const us_escape *escape, ur_result_t result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    us_log_addv(escape->log, format, arguments);
    va_end(arguments);
    *escape->result = result;
    longjmp(*escape->exit, 1);
}

typedef void step(us_module *module, const void *argument, const us_escape *escape);

/* Apart from `run`, so that the result is not local to the setjmp. */
static void attempt(us_module *module, step *work, const void *argument, const us_escape *escape)
{
    if (!setjmp(*escape->exit)) {
        work(module, argument, escape);
    } else if (*escape->result == UR_RESULT_SUCCESS) {
        us_log_add(escape->log, "out of memory while reading the program");
        *escape->result = UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
}

static ur_result_t run(us_module *module, step *work, const void *argument, us_log *log)
{
    jmp_buf exit;
    ur_result_t result = UR_RESULT_SUCCESS;
    module->arena.exhausted = &exit;
    attempt(module, work, argument, &(us_escape){log, &result, &exit});
    module->arena.exhausted = NULL;
    return result;
}

static void add_to_digest(us_module *module, const void *data, size_t size)
{
    XXH128_hash_t chain[2] = {{module->digest[0], module->digest[1]}, XXH3_128bits(data, size)};
    XXH128_hash_t next = XXH3_128bits(chain, sizeof chain);
    module->digest[0] = next.low64;
    module->digest[1] = next.high64;
}

static void compute_digest(us_module *module, const us_build *build)
{
    add_to_digest(module, build->options, strlen(build->options));
    for (uint32_t i = 0; i < build->source_count; i++) {
        const us_source *source = &build->sources[i];
        add_to_digest(module, source->image.data, source->image.size);
        add_to_digest(module, &source->constant_count, sizeof source->constant_count);
        for (uint32_t j = 0; j < source->constant_count; j++) {
            const us_spec_constant *constant = &source->constants[j];
            add_to_digest(module, &constant->id, sizeof constant->id);
            add_to_digest(module, constant->value.data, constant->value.size);
        }
    }
}

static const us_format *format_of(us_bytes image, const us_escape *escape)
{
    for (size_t i = 0; i < US_COUNT(formats); i++)
        if (formats[i]->recognises(image))
            return formats[i];
    us_escape_with(escape, UR_RESULT_ERROR_INVALID_BINARY,
                   "the program is not SPIR-V, which begins with its magic number, nor PTX, which "
                   "begins with .version");
}

static void index_sources(us_module *module, const void *argument, const us_escape *escape)
{
    const us_build *build = argument;
    if (!build->source_count)
        us_escape_with(escape, UR_RESULT_ERROR_INVALID_BINARY, "the program has no code");
    module->format = format_of(build->sources[0].image, escape);
    for (uint32_t i = 1; i < build->source_count; i++)
        if (format_of(build->sources[i].image, escape) != module->format)
            us_escape_with(escape, UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
                           "modules of different formats cannot be linked");
    module->format->index(module, build, escape);
    compute_digest(module, build);
}

ur_result_t us_module_create(const us_build *build, us_log *log, us_module **out)
{
    *out = NULL;
    us_module *module = calloc(1, sizeof *module);
    if (!module)
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    pthread_mutex_init(&module->lock, NULL);
    ur_result_t result = run(module, index_sources, build, log);
    if (result == UR_RESULT_SUCCESS)
        *out = module;
    else
        us_module_destroy(module);
    return result;
}

void us_module_destroy(us_module *module)
{
    if (!module)
        return;
    pthread_mutex_destroy(&module->lock);
    us_arena_free(&module->arena);
    free(module);
}

us_bytes us_module_digest(const us_module *module)
{
    return (us_bytes){module->digest, sizeof module->digest};
}

uint32_t us_module_kernel_count(const us_module *module)
{
    return module->kernels.count;
}

const char *us_module_kernel_name(const us_module *module, uint32_t kernel)
{
    return kernel < module->kernels.count ? module->kernels.at[kernel].info.name : NULL;
}

static void describe(us_module *module, const void *argument, const us_escape *escape)
{
    uint32_t kernel = *(const uint32_t *)argument;
    if (kernel >= module->kernels.count)
        us_escape_with(escape, UR_RESULT_ERROR_INVALID_KERNEL, "there is no kernel %u", kernel);
    us_module_entry *entry = &module->kernels.at[kernel];
    if (!entry->described)
        module->format->describe(module, entry, escape);
    entry->described = true;
}

ur_result_t us_module_kernel(us_module *module, uint32_t kernel, us_log *log,
                             const us_kernel_info **out)
{
    pthread_mutex_lock(&module->lock);
    ur_result_t result = run(module, describe, &kernel, log);
    pthread_mutex_unlock(&module->lock);
    *out = result == UR_RESULT_SUCCESS ? &module->kernels.at[kernel].info : NULL;
    return result;
}

size_t us_module_variables_size(const us_module *module)
{
    return module->variables_size;
}

void us_module_variables_init(const us_module *module, uint64_t address, void *image)
{
    if (!module->variables_size)
        return;
    memset(image, 0, module->variables_size);
    module->format->init_variables(module, address, image);
}

bool us_module_find_variable(const us_module *module, const char *name, size_t *offset,
                             size_t *size)
{
    for (unsigned i = 0; i < module->variables.count; i++) {
        const us_module_variable *variable = &module->variables.at[i];
        if (!strcmp(variable->name, name)) {
            *offset = variable->offset;
            *size = variable->size;
            return true;
        }
    }
    return false;
}

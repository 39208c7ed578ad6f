/* compile.c: compiles every kernel of a module ahead of time, as general code. */
#include "compiler/cpu_abi.h"
#include "compiler/format.h"
#include "support/plugin.h"
#include "tools/archive.h"
#include "tools/commands.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEFAULT_SUB_GROUP_SIZE = 16, MAX_INPUT_BYTES = 1 << 30 };

typedef ur_result_t ptx_compiler(us_module *module, uint32_t architecture, us_log *log, void **text,
                                 size_t *size);

typedef struct {
    char *data;
    size_t size;
} contents;

/* Reads to the end, so that a pipe will do. The caller frees input->data in any case. */
static bool read_file(const char *path, contents *input, us_log *log)
{
    FILE *file = fopen(path, "rbe");
    FILE *copy = file ? open_memstream(&input->data, &input->size) : NULL;
    bool ok = copy != NULL;
    struct stat status;
    bool too_large = ok && fstat(fileno(file), &status) == 0 && status.st_size > MAX_INPUT_BYTES;
    char block[1 << 16];
    for (size_t total = 0; ok && !too_large && !feof(file);) {
        size_t size = fread(block, 1, sizeof block, file);
        ok = !ferror(file) && fwrite(block, 1, size, copy) == size;
        too_large = (total += size) > MAX_INPUT_BYTES;
    }
    if (copy && fclose(copy) != 0)
        ok = false;
    if (!ok || too_large)
        us_log_add(log, "cannot read it: %s", ok ? "it is larger than 1 GiB" : strerror(errno));
    if (file)
        fclose(file);
    return ok && !too_large;
}

static bool compile_for_cpu(us_module *module, FILE *out, us_log *log)
{
    __typeof__(us_compile_cpu) *compile = us_plugin_symbol("compiler", "us_compile_cpu", log);
    if (!compile)
        return false;
    us_archive_begin(out);
    for (uint32_t kernel = 0; us_module_kernel_name(module, kernel); kernel++) {
        const us_kernel_info *info = NULL;
        if (us_module_kernel(module, kernel, log, &info) != UR_RESULT_SUCCESS)
            return false;
        uint32_t required = info->required_sub_group_size;
        us_cpu_variant variant = {.tier = US_TIER_OPTIMIZED,
                                  .sub_group_size = required ? required : DEFAULT_SUB_GROUP_SIZE};
        void *object = NULL;
        size_t size = 0;
        if (compile(module, kernel, &variant, log, &object, &size) != UR_RESULT_SUCCESS)
            return false;
        us_archive_add_object(out, info->name, (us_bytes){object, size});
        free(object);
    }
    return true;
}

static bool compile_to_ptx(us_module *module, uint32_t architecture, FILE *out, us_log *log)
{
    ptx_compiler *compile = us_plugin_symbol("compiler", "us_compile_ptx_module", log);
    void *text = NULL;
    size_t size = 0;
    if (!compile || compile(module, architecture, log, &text, &size) != UR_RESULT_SUCCESS)
        return false;
    fwrite(text, 1, size, out);
    free(text);
    return true;
}

/* `architecture` is 0 for the CPU. The caller frees output->data in any case. */
static bool compile_file(const char *path, uint32_t architecture, contents *output, us_log *log)
{
    contents input = {0};
    us_module *module = NULL;
    FILE *out = open_memstream(&output->data, &output->size);
    bool ok = out && read_file(path, &input, log);
    if (ok) {
        const us_source source = {.image = {input.data, input.size}};
        const us_build build = {.sources = &source, .source_count = 1, .options = ""};
        ok = us_module_create(&build, log, &module) == UR_RESULT_SUCCESS;
        if (ok && architecture && module->format->id == US_FORMAT_PTX)
            fwrite(input.data, 1, input.size, out); /* it parses, and is PTX already */
        else if (ok)
            ok = architecture ? compile_to_ptx(module, architecture, out, log)
                              : compile_for_cpu(module, out, log);
        ok = ok && !ferror(out);
    }
    if (out && fclose(out) != 0)
        ok = false;
    us_module_destroy(module);
    free(input.data);
    return ok;
}

static int write_file(const char *path, contents output)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "wbe");
    bool ok = file && fwrite(output.data, 1, output.size, file) == output.size;
    if (file && file != stdout && fclose(file) != 0)
        ok = false;
    return ok ? EXIT_SUCCESS : us_error("cannot write %s: %s", path, strerror(errno));
}

static bool parse_target(const char *target, uint32_t *architecture)
{
    *architecture = 0;
    if (strncmp(target, "sm_", 3) != 0)
        return strcmp(target, "cpu") == 0;
    size_t digits = strspn(target + 3, "0123456789");
    *architecture = (uint32_t)strtoul(target + 3, NULL, 10);
    return (digits == 2 || digits == 3) && !target[3 + digits] && *architecture;
}

int us_command_compile(int argc, char **argv)
{
    const char *target = NULL, *output_path = NULL;
    const us_argument own[] = {
        {"target", 0, false, &target}, {"output", 'o', false, &output_path}, {0}};
    int status = 0;
    uint32_t architecture = 0;
    if (!us_arguments_parse(argc, argv, &(us_syntax){.own = own}, &status))
        return status;
    if (!target || !output_path || optind != argc - 1)
        return us_usage_error("compile takes --target cpu|sm_NN, one FILE and -o OUT");
    if (!parse_target(target, &architecture))
        return us_usage_error("--target takes cpu or sm_NN, such as sm_90, not '%s'", target);

    contents output = {0};
    us_log log = {0};
    if (compile_file(argv[optind], architecture, &output, &log))
        status = write_file(output_path, output);
    else
        status =
            us_error("%s: %s", argv[optind], log.text ? us_log_message(&log) : "out of memory");
    us_log_free(&log);
    free(output.data);
    return status;
}

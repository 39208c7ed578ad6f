#include "test/spirv/modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

image load_image(const char *name)
{
    enum { MAX_WORDS = 1 << 16 };
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s.spv", US_KERNEL_DIR, name);
    FILE *file = fopen(path, "rb");
    image loaded = {.words = calloc(MAX_WORDS, sizeof(uint32_t))};
    if (file && loaded.words)
        loaded.count = fread(loaded.words, sizeof(uint32_t), MAX_WORDS, file);
    if (file)
        (void)fclose(file);
    assert_in_range(loaded.count, 1, MAX_WORDS - 1);
    return loaded;
}

us_source source_of(image from)
{
    return (us_source){.image = {from.words, from.count * sizeof(uint32_t)}};
}

size_t find_instruction(image in, unsigned opcode)
{
    size_t at = 5;
    while (at < in.count && (in.words[at] & 0xffff) != opcode)
        at += in.words[at] >> 16;
    assert_true(at < in.count);
    return at;
}

us_module *build_module(const char *name)
{
    image loaded = load_image(name);
    us_source source = source_of(loaded);
    us_log log = {0};
    us_module *module;
    if (us_module_create(&(us_build){&source, 1, "", false}, &log, &module) != UR_RESULT_SUCCESS)
        fail_msg("%s", log.text);
    free(loaded.words);
    return module;
}

uint32_t find_kernel(const us_module *module, const char *name)
{
    for (uint32_t i = 0; us_module_kernel_name(module, i); i++)
        if (!strcmp(us_module_kernel_name(module, i), name))
            return i;
    fail_msg("there is no kernel %s", name);
    return 0;
}

void assert_logged(us_log *log, const char *text)
{
    if (!log->text || !strstr(log->text, text))
        fail_msg("the log lacks \"%s\": %s", text, log->text ? log->text : "");
    us_log_free(log);
}

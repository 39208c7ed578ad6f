#include "test/spirv/modules.h"

#include "test/common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

image load_image(const char *name)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s.spv", US_KERNEL_DIR, name);
    us_bytes file = read_whole_file(path);
    return (image){(uint32_t *)file.data, file.size / sizeof(uint32_t)};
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

void assert_logged(us_log *log, const char *text)
{
    if (!log->text || !strstr(log->text, text))
        fail_msg("the log lacks \"%s\": %s", text, log->text ? log->text : "");
    us_log_free(log);
}

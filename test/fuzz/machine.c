/* A machine file is refused with its name and a cause, or gives a machine that can be written and
 * read again without change. */
#include "simulator/config/machine.h"
#include "test/fuzz/target.h"

#include <string.h>

static char *written(const us_machine *machine)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    REQUIRE(file && us_machine_write(file, machine) && fclose(file) == 0);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static us_machine machine, again;
    const char *path = as_file((us_bytes){data, size});
    us_log log = {0};
    if (!us_machine_load(path, 0, &machine, &log)) {
        REQUIRE(log.text && strstr(log.text, path));
        us_log_free(&log);
        return 0;
    }
    REQUIRE(!log.text && machine.device_count >= 1 && machine.device_count <= US_MAX_DEVICES);
    char *first = written(&machine);
    REQUIRE(us_machine_parse("written", first, &again, &log));
    char *second = written(&again);
    REQUIRE(strcmp(first, second) == 0);
    REQUIRE(memcmp(machine.links, again.links, sizeof machine.links) == 0);
    free(first);
    free(second);
    return 0;
}

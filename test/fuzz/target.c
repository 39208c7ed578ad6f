#include "test/fuzz/target.h"

#include <sys/mman.h>
#include <unistd.h>

const char *as_file(us_bytes contents)
{
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", MFD_CLOEXEC);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(pwrite(file, contents.data, contents.size, 0) == (ssize_t)contents.size);
    REQUIRE(ftruncate(file, (off_t)contents.size) == 0);
    return path;
}

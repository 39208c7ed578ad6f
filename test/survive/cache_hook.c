#include "test/survive/cache_hook.h"

#include "test/survive/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

void (*_Atomic halfway_through_entry)(void);

static char cache[PATH_MAX], usual_cache[PATH_MAX];

int use_empty_cache(void **state)
{
    (void)state;
    const char *usual = getenv("UNDERSTUDY_CACHE_DIR");
    snprintf(usual_cache, sizeof usual_cache, "%s", usual ? usual : "");
    make_folder(cache);
    return setenv("UNDERSTUDY_CACHE_DIR", cache, 1);
}

int drop_cache(void **state)
{
    (void)state;
    remove_folder(cache);
    return *usual_cache ? setenv("UNDERSTUDY_CACHE_DIR", usual_cache, 1)
                        : unsetenv("UNDERSTUDY_CACHE_DIR");
}

static bool is_in_cache(int file)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, basename(cache));
}

__attribute__((visibility("default"))) ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    void (*hook)(void) = halfway_through_entry;
    if (!hook || !is_in_cache(fd))
        return syscall(SYS_writev, fd, iovec, count);
    ssize_t written = syscall(SYS_writev, fd, iovec, count - 1);
    const char *last = iovec[count - 1].iov_base;
    size_t size = iovec[count - 1].iov_len;
    written += write(fd, last, size / 2);
    hook();
    return written + write(fd, last + (size / 2), size - (size / 2));
}

#include "support/sycl_release.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool us_is_libsycl(const char *path)
{
    const char *name = basename(path);
    return strstr(name, "libsycl.so") == name || strstr(name, "libsycl-preview.so") == name;
}

/* The compiler that built the library signs its .comment section, and ships with it. That is a
 * section of strings which is not loaded. */
static bool read_release(int file, char release[static 32])
{
    static const char signature[] = "oneAPI DPC++/C++ Compiler ";
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header)
        return false;
    for (unsigned i = header.e_shnum; i-- > 0;) {
        Elf64_Shdr section;
        off_t offset = (off_t)(header.e_shoff + i * sizeof section);
        if (pread(file, &section, sizeof section, offset) != sizeof section)
            return false;
        if (section.sh_flags != (SHF_MERGE | SHF_STRINGS))
            continue;
        char text[1024] = {0};
        if (pread(file, text, sizeof text - 1, (off_t)section.sh_offset) < 0)
            return false;
        const char *found = memmem(text, sizeof text, signature, strlen(signature));
        if (found)
            return sscanf(found + strlen(signature), "%31[0-9.]", release) == 1;
    }
    return false;
}

bool us_sycl_release_check(const char *libsycl, us_log *log)
{
    char release[32] = "";
    int file = open(libsycl, O_RDONLY | O_CLOEXEC);
    bool known = file >= 0 && read_release(file, release);
    if (file >= 0)
        close(file);
    if (known && strstr(release, US_ONEAPI_RELEASE ".") == release)
        return true;
    us_log_add(log,
               "%s is the SYCL runtime of %s%s, but Understudy implements the interface of "
               "oneAPI " US_ONEAPI_RELEASE ": build and run programs with that release",
               libsycl, known ? "oneAPI " : "an unknown release", known ? release : "");
    return false;
}

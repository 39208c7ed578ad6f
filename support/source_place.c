#include "support/source_place.h"

#include "support/numbers.h"

#include <string.h>

static bool is_library_file(const char *file)
{
    static const char *const folders[] = {
        "include/sycl/", "include/CL/",   "include/oneapi/", "include/c++/",  "include/syclcompat/",
        "/lib/clang/",   "/usr/include/", "-linux/include/", "cuda/include/",
    };
    for (size_t i = 0; i < US_COUNT(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return false;
}

/* Reads the outermost namespace of a name mangled by the Itanium ABI. */
static bool is_library_function(const char *name)
{
    static const char *const namespaces[] = {"4sycl", "6oneapi", "St", "9__gnu_cxx"};
    if (strncmp(name, "_Z", 2) != 0)
        return false;
    name += 2 + strspn(name + 2, "ZNKVRO");
    for (size_t i = 0; i < US_COUNT(namespaces); i++)
        if (strncmp(name, namespaces[i], strlen(namespaces[i])) == 0)
            return true;
    return false;
}

bool us_place_is_library(const us_place *place)
{
    if (place->file)
        return is_library_file(place->file);
    return place->function && is_library_function(place->function);
}

#include "support/plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The loader recorded the folder as an absolute path, so a later chdir does no harm. */
static bool own_folder(char folder[PATH_MAX])
{
    static const char anchor;
    Dl_info info;
    struct link_map *map = NULL;
    if (!dladdr1(&anchor, &info, (void **)&map, RTLD_DL_LINKMAP))
        return false;

    char file[2 * PATH_MAX] = "/proc/self/exe";
    if (*map->l_name) {
        if (dlinfo(map, RTLD_DI_ORIGIN, folder) != 0)
            return false;
        snprintf(file, sizeof file, "%s/%s", folder, basename(map->l_name));
    }
    if (!realpath(file, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

static bool holds_plugins(const char *library_folder)
{
    char path[PATH_MAX + sizeof "/understudy"];
    struct stat status;
    snprintf(path, sizeof path, "%s/understudy", library_folder);
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool us_library_path(const char *relative, char path[PATH_MAX], us_log *log)
{
    char folder[PATH_MAX];
    if (!own_folder(folder)) {
        us_log_add(log, "cannot tell where Understudy is installed: %s", strerror(errno));
        return false;
    }
    for (char *end = strrchr(folder, '/'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        if (snprintf(path, PATH_MAX, "%s/lib", folder) < PATH_MAX && holds_plugins(path) &&
            snprintf(path, PATH_MAX, "%s/lib/%s", folder, relative) < PATH_MAX)
            return true;
    }
    us_log_add(log, "Understudy's folder lib/understudy is missing");
    return false;
}

void *us_plugin_symbol(const char *name, const char *symbol, us_log *log)
{
    char relative[NAME_MAX], path[PATH_MAX];
    snprintf(relative, sizeof relative, "understudy/%s.so", name);
    if (!us_library_path(relative, path, log))
        return NULL;

    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *address = plugin ? dlsym(plugin, symbol) : NULL;
    if (!address)
        us_log_add(log, "%s", dlerror());
    return address;
}

#include "simulator/report/symbols.h"

#include "simulator/intern.h"
#include "simulator/report/names.h"
#include "support/numbers.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INLINE_DEPTH = 64, NEARBY_BYTES = 24 };

static bool is_runtime_module(const char *path)
{
    static const char *const prefixes[] = {
        "libur_",   "backend_", "driver_",      "timeline.so",     "libsycl.",   "libze_",
        "libcuda.", "libc.so",  "libstdc++.so", "ld-linux",        "libasan.",   "libtsan.",
        "libgcc_s", "[vdso",    "libcmocka.",   "system_calls.so", "adapter.so",
    };
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < US_COUNT(prefixes); i++)
        if (us_starts_with(name, prefixes[i]) && (strstr(name, ".so") || *name == '['))
            return true;
    return false;
}

us_activity us_origin_activity(const us_origin *origin)
{
    bool in_sycl = false;
    for (size_t i = 0; i < origin->depth; i++) {
        Dl_info module;
        if (!dladdr(origin->frames[i], &module) || !module.dli_fname)
            continue;
        if (!is_runtime_module(module.dli_fname))
            return in_sycl ? US_IN_SYCL_CALL : US_IN_USER_CODE;
        in_sycl |= strstr(module.dli_fname, "libsycl.") != NULL;
    }
    return US_IN_NO_USER_CODE;
}

/* Appends the functions around `address`, outermost first. */
static void find_scopes(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *scopes, size_t *count)
{
    size_t before = *count;
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && *count == before;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool holds = (is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) > 0;
        if (holds && is_function && *count < INLINE_DEPTH)
            scopes[(*count)++] = die;
        /* A lambda's code may be described inside a function that does not hold it. */
        if (holds || before == 0)
            find_scopes(&die, address, scopes, count);
    }
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* Clang writes no address index, so each unit is asked. */
static bool find_unit(Dwfl_Module *module, Dwarf_Addr *address, Dwarf_Die *unit)
{
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *at = NULL; (at = dwfl_module_nextcu(module, at, &bias));) {
        if (dwarf_haspc(at, *address - bias) > 0) {
            *unit = *at;
            *address -= bias;
            return true;
        }
    }
    return false;
}

static const char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    if (!file || *file == '/' || !folder || *folder != '/')
        return us_intern_text(file);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, file);
    return us_intern_text(path);
}

/* The places of one address, innermost first. */
static size_t find_places(Dwfl_Module *module, Dwarf_Addr address, us_place *places)
{
    places[0] = (us_place){.function = us_intern_text(dwfl_module_addrname(module, address))};
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;
    Dwarf_Line *line = NULL;
    if (!find_unit(module, &address, &unit) || !(line = dwarf_getsrc_die(&unit, address)) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return 1;
    int number = 0;
    dwarf_lineno(line, &number);
    places[0].file = full_path(&unit, dwarf_linesrc(line, NULL, NULL));
    places[0].line = (uint32_t)number;

    Dwarf_Die scopes[INLINE_DEPTH];
    size_t depth = 0;
    find_scopes(&unit, address, scopes, &depth);
    for (size_t i = 0; i < depth; i++) {
        Dwarf_Die *scope = &scopes[depth - 1 - i];
        const char *name = text_attribute(scope, DW_AT_linkage_name);
        places[i].function = us_intern_text(name ? name : text_attribute(scope, DW_AT_name));
        const char *caller =
            dwarf_filesrc(files, number_attribute(scope, DW_AT_call_file), NULL, NULL);
        places[i + 1] = (us_place){full_path(&unit, caller), NULL,
                                   (uint32_t)number_attribute(scope, DW_AT_call_line)};
    }
    return depth ? depth : 1;
}

/* Debug information is looked for on this machine only. */
static Dwfl *current_modules(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_build_id_find_debuginfo};
    static Dwfl *modules;
    if (!modules && !(modules = dwfl_begin(&callbacks)))
        return NULL;
    dwfl_report_begin(modules);
    dwfl_linux_proc_report(modules, getpid());
    return dwfl_report_end(modules, NULL, NULL) == 0 ? modules : NULL;
}

/* Clang links a sanitizer's run-time into the program itself. */
static bool is_runtime_function(const char *name)
{
    static const char *const parts[] = {"__interceptor_", "__sanitizer", "__asan", "__tsan"};
    for (size_t i = 0; i < US_COUNT(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return strcmp(name, "_start") == 0 || strcmp(name, "backtrace") == 0;
}

static size_t user_frames(Dwfl *modules, Dwarf_Addr address, us_frame *frames, size_t capacity)
{
    Dwarf_Addr start = 0;
    Dwfl_Module *module = dwfl_addrmodule(modules, address);
    const char *path = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    if (!path || is_runtime_module(path))
        return 0;
    us_place places[INLINE_DEPTH + 1];
    size_t depth = find_places(module, address, places);
    size_t count = 0;
    for (size_t i = 0; i < depth && count < capacity; i++) {
        const char *function = places[i].function ? places[i].function : us_intern_text(path);
        if (!us_place_is_library(&places[i]) && function && !is_runtime_function(function))
            frames[count++] =
                (us_frame){{places[i].file, function, places[i].line}, address - start};
    }
    return count;
}

static bool lacks_line(const us_frame *frames, size_t count)
{
    return !count || (frames[0].place.file && !frames[0].place.line);
}

size_t us_symbolize(const us_origin *origin, us_frame *frames, size_t capacity)
{
    Dwfl *modules = origin && origin->depth ? current_modules() : NULL;
    if (!modules)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < origin->depth && count < capacity; i++)
        count += user_frames(modules, (uintptr_t)origin->frames[i] - 1, frames + count,
                             capacity - count);
    /* An optimiser drops the line of a load that it moves. What uses the value comes soon after. */
    for (size_t ahead = 0; ahead < NEARBY_BYTES && lacks_line(frames, count); ahead++) {
        us_frame nearby = {0};
        if (!lacks_line(&nearby,
                        user_frames(modules, (uintptr_t)origin->frames[0] + ahead, &nearby, 1))) {
            frames[0] = nearby;
            count += !count;
        }
    }
    return count;
}

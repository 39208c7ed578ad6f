#include "compiler/object_cache.h"

#include "compiler/build_gate.h"
#include "support/disk_cache.h"
#include "support/float_modes.h"
#include "support/numbers.h"
#include "support/plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ur_result_t compile_function(us_module *module, uint32_t kernel, const void *variant,
                                     us_log *log, void **object, size_t *size);

static atomic_uint_least64_t compile_count;

/* The version of the compiler, told without loading it. */
static struct {
    bool known;
    us_cache_key key;
} compiler_version;

static bool find_compiler(char path[PATH_MAX])
{
    us_log ignored = {0}; /* loading the compiler will meet the same trouble, and report it */
    bool found = us_library_path("understudy/compiler.so", path, &ignored);
    us_log_free(&ignored);
    return found;
}

/* The file's first page holds the linker's build id, which is a hash of all the rest. */
static void read_compiler_version(void)
{
    char path[PATH_MAX], first_page[4096];
    int file = find_compiler(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    struct stat status;
    if (fstat(file, &status) == 0 &&
        read(file, first_page, sizeof first_page) == sizeof first_page) {
        const us_bytes parts[] = {{first_page, sizeof first_page},
                                  {&status.st_size, sizeof status.st_size}};
        compiler_version.key = us_cache_key_of(parts, US_COUNT(parts));
        compiler_version.known = true;
    }
    close(file);
}

static us_cache_key key_of(const us_object_request *request)
{
    const us_bytes parts[] = {
        {&compiler_version.key, sizeof compiler_version.key},
        {request->compiler, strlen(request->compiler)},
        us_module_digest(request->module),
        {&request->kernel, sizeof request->kernel},
        request->variant,
        request->target,
    };
    return us_cache_key_of(parts, US_COUNT(parts));
}

static ur_result_t compile(const us_object_request *request, us_log *log, void **object,
                           size_t *size)
{
    compile_function *function = us_plugin_symbol("compiler", request->compiler, log);
    if (!function)
        return UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE;
    us_gate_note_compiler_use();
    ur_result_t result =
        function(request->module, request->kernel, request->variant.data, log, object, size);
    us_gate_note_compiler_use();
    return result;
}

static void *spare_compiler;

static void load_spare_compiler(void)
{
    char path[PATH_MAX];
    if (find_compiler(path))
        spare_compiler = dlmopen(LM_ID_NEWLM, path, RTLD_NOW | RTLD_LOCAL);
}

/* A static destructor may launch a new kernel after exit has run LLVM's own destructors. A second
 * copy serves it, in a namespace with a libc of its own, whose memory only that libc may free. */
static ur_result_t compile_during_exit(const us_object_request *request, us_log *log, void **object,
                                       size_t *size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_spare_compiler);
    compile_function *function = spare_compiler ? dlsym(spare_compiler, request->compiler) : NULL;
    if (!function) {
        us_log_add(log, "the process is exiting, and has already shut the compiler down");
        return UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE;
    }
    void (*its_free)(void *) = dlsym(spare_compiler, "free");
    locale_t (*its_uselocale)(locale_t) = dlsym(spare_compiler, "uselocale");
    its_uselocale(LC_GLOBAL_LOCALE); /* that libc has not seen this thread start */

    us_log its_log = {0};
    void *its_object = NULL;
    ur_result_t result = function(request->module, request->kernel, request->variant.data, &its_log,
                                  &its_object, size);
    if (its_log.text)
        us_log_add(log, "%s", us_log_message(&its_log));
    if (result == UR_RESULT_SUCCESS && (*object = malloc(*size)))
        memcpy(*object, its_object, *size);
    else if (result == UR_RESULT_SUCCESS)
        result = UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    its_free(its_object);
    its_free(its_log.text);
    return result;
}

ur_result_t us_obtain_object(const us_object_request *request, us_log *log, void **object,
                             size_t *size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_compiler_version);

    *object = NULL;
    us_cache_key key = key_of(request);
    if ((compiler_version.known && us_cache_load(key, object, size)) || request->only_if_cached)
        return UR_RESULT_SUCCESS;

    uint64_t modes = us_float_modes_reset();
    ur_result_t result = us_gate_compiler_is_gone()
                             ? compile_during_exit(request, log, object, size)
                             : compile(request, log, object, size);
    us_float_modes_restore(modes);
    compile_count++;
    if (result == UR_RESULT_SUCCESS && compiler_version.known)
        us_cache_store(key, (us_bytes){*object, *size});
    return result;
}

uint64_t us_compile_count(void)
{
    return compile_count;
}

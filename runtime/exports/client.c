#include "runtime/exports/client.h"

#include "support/options.h"
#include "support/run_folder.h"
#include "support/sycl_release.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>

static int find_libsycl(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (!us_is_libsycl(object->dlpi_name))
        return 0;
    *(const char **)path = object->dlpi_name;
    return 1;
}

/* libsycl is never unloaded, so the path stays valid. */
static const char *loaded_libsycl(void)
{
    const char *path = NULL;
    dl_iterate_phdr(find_libsycl, (void *)&path);
    return path;
}

bool us_client_is_sycl(void)
{
    return us_option_switch(US_OPTION_SHOW_SYCL_BACKEND) || loaded_libsycl();
}

static ur_result_t admission;

static void judge(void)
{
    us_log log = {0};
    const char *libsycl = loaded_libsycl();
    ur_result_t result = UR_RESULT_SUCCESS;
    if (libsycl && !us_sycl_release_check(libsycl, &log))
        result = UR_RESULT_ERROR_UNSUPPORTED_VERSION;
    else if (!us_options_check(&log))
        result = UR_RESULT_ERROR_INVALID_VALUE;

    if (log.text)
        fprintf(stderr, "understudy: error: %s", log.text);
    us_log_free(&log);
    us_run_note(result == UR_RESULT_SUCCESS ? US_RUN_USED : US_RUN_REFUSED);
    admission = result;
}

ur_result_t us_client_admit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, judge);
    return admission;
}

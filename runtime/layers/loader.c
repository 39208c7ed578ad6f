/* loader.c: the urLoader calls, which choose the layers. */
#include "runtime/error.h"
#include "runtime/layers/layers.h"
#include "runtime/query.h"
#include "support/fork.h"
#include "support/options.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNTING (US_LAYER_LEAKS | US_LAYER_LIFETIMES)
#define LAYER_NAMES(X)                                      \
    X("UR_LAYER_TRACING", US_LAYER_TRACING)                 \
    X("UR_LAYER_PARAMETER_VALIDATION", US_LAYER_PARAMETERS) \
    X("UR_LAYER_BOUNDS_CHECKING", US_LAYER_BOUNDS)          \
    X("UR_LAYER_LEAK_CHECKING", US_LAYER_LEAKS)             \
    X("UR_LAYER_LIFETIME_VALIDATION", US_LAYER_LIFETIMES)   \
    X("UR_LAYER_FULL_VALIDATION", US_LAYER_PARAMETERS | US_LAYER_BOUNDS | COUNTING)

typedef struct {
    ur_code_location_callback_t callback;
    void *data;
} locator;

struct ur_loader_config_handle_t_ {
    us_object object;
    unsigned layers;
    locator locator;
};

/* Guards `loader`, and the fields of every configuration. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint32_t users;
    locator locator;
} loader;

US_RESET_AFTER_FORK(lock)

static unsigned layers_named(const char *name, size_t length)
{
#define X(text, layers)                                            \
    if (length == strlen(text) && memcmp(name, text, length) == 0) \
        return layers;
    LAYER_NAMES(X)
#undef X
    return 0;
}

unsigned us_layers_from_environment(void)
{
    unsigned layers = us_option_switch(US_OPTION_TRACE) ? US_LAYER_TRACING : 0;
    const char *names = getenv("UR_ENABLE_LAYERS");
    while (names && *(names += strspn(names, ",; "))) {
        size_t length = strcspn(names, ",; ");
        layers |= layers_named(names, length);
        names += length;
    }
    return layers;
}

void us_code_location(char *text, size_t size)
{
    pthread_mutex_lock(&lock);
    locator current = loader.locator;
    pthread_mutex_unlock(&lock);

    *text = '\0';
    if (!current.callback)
        return;
    ur_code_location_t location = current.callback(current.data);
    if (location.sourceFile && *location.sourceFile)
        snprintf(text, size, " at %s:%u", location.sourceFile, location.lineNumber);
}

ur_result_t us_urLoaderConfigCreate(ur_loader_config_handle_t *phLoaderConfig)
{
    *phLoaderConfig = calloc(1, sizeof **phLoaderConfig);
    if (!*phLoaderConfig)
        return us_out_of_memory();
    us_object_init(&(*phLoaderConfig)->object, US_KIND_LOADER_CONFIG);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urLoaderConfigRetain(ur_loader_config_handle_t hLoaderConfig)
{
    us_object_retain(&hLoaderConfig->object);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urLoaderConfigRelease(ur_loader_config_handle_t hLoaderConfig)
{
    if (us_object_release(&hLoaderConfig->object))
        free(hLoaderConfig);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urLoaderConfigGetInfo(ur_loader_config_handle_t hLoaderConfig,
                                     ur_loader_config_info_t propName, size_t propSize,
                                     void *pPropValue, size_t *pPropSizeRet)
{
#define X(text, layers) ";" text
    static const char names[] = LAYER_NAMES(X);
#undef X
    us_query query = {propSize, pPropValue, pPropSizeRet};
    return propName == UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS
               ? us_answer_text(query, &names[1])
               : us_answer_references(query, &hLoaderConfig->object);
}

ur_result_t us_urLoaderConfigEnableLayer(ur_loader_config_handle_t hLoaderConfig,
                                         const char *pLayerName)
{
    unsigned layers = layers_named(pLayerName, strlen(pLayerName));
    if (!layers)
        return us_fail(UR_RESULT_ERROR_LAYER_NOT_PRESENT, "there is no layer %s", pLayerName);
    pthread_mutex_lock(&lock);
    hLoaderConfig->layers |= layers;
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urLoaderConfigSetCodeLocationCallback(ur_loader_config_handle_t hLoaderConfig,
                                                     ur_code_location_callback_t pfnCodeloc,
                                                     void *pUserData)
{
    pthread_mutex_lock(&lock);
    hLoaderConfig->locator = (locator){pfnCodeloc, pUserData};
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urLoaderConfigSetMockingEnabled(ur_loader_config_handle_t hLoaderConfig,
                                               ur_bool_t enable)
{
    pthread_mutex_lock(&lock);
    hLoaderConfig->layers &= ~US_LAYER_ONLY_DUMMIES;
    hLoaderConfig->layers |= enable ? US_LAYER_ONLY_DUMMIES : 0;
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

/* As the specification says, only the first of nested calls configures anything. */
ur_result_t us_urLoaderInit(ur_device_init_flags_t device_flags,
                            ur_loader_config_handle_t hLoaderConfig)
{
    (void)device_flags;
    pthread_mutex_lock(&lock);
    if (loader.users++ == 0) {
        us_layers |= us_layers_from_environment() | (hLoaderConfig ? hLoaderConfig->layers : 0);
        loader.locator = hLoaderConfig ? hLoaderConfig->locator : (locator){0};
    }
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

/* The core stays up, since static destructors may release handles later still. */
static void end_layers(void)
{
    unsigned kept = US_LAYER_MOCK | (us_layers_from_environment() & US_LAYER_TRACING);
    us_references_end(atomic_fetch_and(&us_layers, kept) & US_LAYER_LEAKS);
}

ur_result_t us_urLoaderTearDown(void)
{
    pthread_mutex_lock(&lock);
    bool last = loader.users && --loader.users == 0;
    if (last)
        loader.locator = (locator){0};
    pthread_mutex_unlock(&lock);
    if (last)
        end_layers();
    return UR_RESULT_SUCCESS;
}

__attribute__((destructor)) static void report_without_tear_down(void)
{
    if (us_layers_wanted() & US_LAYER_LEAKS)
        end_layers();
}

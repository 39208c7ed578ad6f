/* selector.c: urDeviceGetSelected, which filters by ONEAPI_DEVICE_SELECTOR.
 *
 *   selector := term { ";" term }
 *   term     := [ "!" ] backend ":" filter { "," filter }
 *   filter   := ( "*" | type | number ) [ "." part [ "." part ] ]
 *   part     := "*" | number
 *
 * A device is chosen if a term names it and no "!" term does. If there are only "!" terms, every
 * root device is named. A number may not follow a "*". */
#include "runtime/devices/device.h"
#include "runtime/entry_points.h"
#include "runtime/error.h"
#include "support/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LEVELS = 3 };

/* A device, with its index among its siblings at each level. */
typedef struct {
    ur_device_handle_t device;
    unsigned long index[LEVELS];
    unsigned depth;
} place;

typedef struct {
    const char *name;
    int value;
} word;

static const word backends[] = {{"level_zero", UR_BACKEND_LEVEL_ZERO},
                                {"opencl", UR_BACKEND_OPENCL},
                                {"cuda", UR_BACKEND_CUDA},
                                {"hip", UR_BACKEND_HIP},
                                {"native_cpu", UR_BACKEND_NATIVE_CPU},
                                {"offload", UR_BACKEND_OFFLOAD},
                                {0}};
static const word types[] = {
    {"cpu", UR_DEVICE_TYPE_CPU}, {"gpu", UR_DEVICE_TYPE_GPU}, {"fpga", UR_DEVICE_TYPE_FPGA}, {0}};

static bool take(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static const word *take_word(const char **at, const word *words)
{
    for (; words->name; words++)
        if (!strncasecmp(*at, words->name, strlen(words->name))) {
            *at += strlen(words->name);
            return words;
        }
    return NULL;
}

/* Each of these parsers returns false for bad syntax. */
static bool parse_filter(const char **at, const place *candidate, bool *matches)
{
    bool wild = false;
    unsigned level = 0;
    *matches = true;
    do {
        const word *type = level ? NULL : take_word(at, types);
        if (level == LEVELS)
            return false;
        if (type) {
            *matches = (int)candidate->device->info->type == type->value;
        } else if (take(at, '*')) {
            wild = true;
        } else {
            if (wild || !isdigit((unsigned char)**at))
                return false;
            char *end;
            *matches &= strtoul(*at, &end, 10) == candidate->index[level];
            *at = end;
        }
        level++;
    } while (take(at, '.'));
    *matches &= level == candidate->depth;
    return true;
}

static bool parse_term(const char **at, const place *candidate, bool *matches)
{
    const word *backend = take_word(at, backends);
    if ((!backend && !take(at, '*')) || !take(at, ':'))
        return false;
    *matches = false;
    do {
        bool named;
        if (!parse_filter(at, candidate, &named))
            return false;
        *matches |= named && (!backend || backend->value == (int)us_shown_backend());
    } while (take(at, ','));
    return true;
}

static bool parse_selector(const char *at, const place *candidate, bool *chosen)
{
    bool only_discards = true, named = false, discarded = false;
    do {
        bool discards = take(&at, '!'), matches;
        if (!parse_term(&at, candidate, &matches))
            return false;
        only_discards &= discards;
        *(discards ? &discarded : &named) |= matches;
    } while (take(&at, ';') && *at);
    *chosen = !discarded && (named || (only_discards && candidate->depth == 1));
    return !*at;
}

typedef struct {
    const char *selector;
    ur_device_type_t type;
    ur_device_handle_t *devices;
    uint32_t capacity, count;
} search;

static ur_result_t visit(search *found, place at, ur_device_handle_t siblings, uint32_t count)
{
    at.depth++;
    for (uint32_t i = 0; i < count; i++) {
        at.device = &siblings[i];
        at.index[at.depth - 1] = i;
        bool chosen;
        if (!parse_selector(found->selector, &at, &chosen))
            return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                           "ONEAPI_DEVICE_SELECTOR='%s' is not of the form [!]BACKEND:DEVICES;...",
                           found->selector);
        if (chosen && us_device_has_type(at.device, found->type) &&
            found->count++ < found->capacity)
            found->devices[found->count - 1] = at.device;

        uint32_t part_count = at.depth < LEVELS ? us_device_tile_count(at.device) : 0;
        if (part_count) {
            ur_device_handle_t parts;
            US_TRY(us_device_tiles(at.device, &parts));
            US_TRY(visit(found, at, parts, part_count));
        }
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urDeviceGetSelected(ur_platform_handle_t platform, ur_device_type_t type,
                                   uint32_t capacity, ur_device_handle_t *devices, uint32_t *count)
{
    const char *selector = getenv("ONEAPI_DEVICE_SELECTOR");
    if (!selector || !*selector)
        return us_urDeviceGet(platform, type, capacity, devices, count);
    if (capacity && !devices)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "phDevices is NULL");
    search found = {selector, type, devices, capacity, 0};
    US_TRY(visit(&found, (place){0}, platform->devices, platform->device_count));
    if (count)
        *count = found.count;
    return UR_RESULT_SUCCESS;
}

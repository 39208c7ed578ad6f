#include "simulator/footprint.h"

#include <stdlib.h>

us_touch *us_footprint_add(us_footprint *footprint, us_allocation *allocation, us_access_mode mode)
{
    if (footprint->count == footprint->capacity) {
        uint32_t capacity = footprint->capacity ? 2 * footprint->capacity : 2;
        us_touch *touches = realloc(footprint->touches, capacity * sizeof *touches);
        if (!touches)
            return NULL;
        footprint->touches = touches;
        footprint->capacity = capacity;
    }
    us_touch *touch = &footprint->touches[footprint->count++];
    *touch = (us_touch){.allocation = allocation, .mode = mode};
    return touch;
}

bool us_touch_add_site(us_touch *touch, const us_touch_site *site)
{
    us_touch_site *sites = realloc(touch->sites, (touch->site_count + 1) * sizeof *sites);
    if (!sites)
        return false;
    sites[touch->site_count++] = *site;
    touch->sites = sites;
    return true;
}

void us_touch_free(us_touch *touch)
{
    us_byte_set_free(&touch->bytes);
    free(touch->sites);
    touch->sites = NULL;
    touch->site_count = 0;
}

void us_footprint_free(us_footprint *footprint)
{
    for (uint32_t i = 0; i < footprint->count; i++)
        us_touch_free(&footprint->touches[i]);
    free(footprint->touches);
    *footprint = (us_footprint){0};
}

/* later_api.h: what came after the headers' API 1.4, and today's programs seldom do without.
 *
 * A newer loader lets a program reach these. The numbers are the specification's. */
#pragma once
#include "simulator/drivers/level_zero/call.h"

enum {
    ZE_QUEUE_IN_ORDER = 1 << 1,
    ZE_LIST_IN_ORDER = 1 << 3,
    ZE_COUNTER_BASED_POOL_DESC = 0x00020014,
};

#define ZE_COUNTER_BASED_NAME "ZE_experimental_event_pool_counter_based"
#define ZE_APPEND_LISTS_NAME "ZE_experimental_immediate_command_list_append"

/* Each adds to a table of the loader's, if its version has room. */
void ze_extend_global_table(ze_api_version_t version, void *table);
void ze_extend_command_list_table(ze_api_version_t version, void *table);

/* adapter.c: the dispatch tables through which upstream's loader uses Understudy as an adapter. */
#include "runtime/entry_points.h"
#include "runtime/exports/client.h"

#include <string.h>

typedef void (*slot)(void);

/* Intel's build has one more slot, which its header omits, before urEnqueueNativeCommandExp. */
#define GAP_urEnqueueNativeCommandExp ~, 1
#define SECOND(first, second, ...) second
#define SECOND_OF(...) SECOND(__VA_ARGS__)
#define GAP(function) SECOND_OF(GAP_##function, 0, ~)

#define SLOT_NUMBER(function, ...) \
    BEFORE_##function, SLOT_##function = BEFORE_##function + GAP(function),
#define TABLE_NUMBERS(name, rows, F) \
    BEGIN_##name, ENTER_##name = BEGIN_##name - 1, rows(F) END_##name, LAST_##name = END_##name - 1,
enum { UR_DISPATCH_TABLES(TABLE_NUMBERS, SLOT_NUMBER) SLOT_COUNT };

/* The loader finds this through the first word of every handle. */
#define SLOT(function, ...) [SLOT_##function] = (slot)(function),
const slot us_dispatch_table[SLOT_COUNT] = {UR_DISPATCH_TABLES(UR_TABLE_ROWS, SLOT)};

static ur_result_t copy_table(ur_api_version_t version, void *table, int begin, int end)
{
    if (!table)
        return UR_RESULT_ERROR_INVALID_NULL_POINTER;
    /* The loader of another release has tables of other sizes, under the same version. */
    ur_result_t admission = us_client_admit();
    if (admission != UR_RESULT_SUCCESS)
        return admission;
    if (version != UR_API_VERSION_CURRENT)
        return UR_RESULT_ERROR_UNSUPPORTED_VERSION;
    memcpy(table, (const void *)&us_dispatch_table[begin], (end - begin) * sizeof(slot));
    return UR_RESULT_SUCCESS;
}

#define GETTER(name, rows, F)                                                                  \
    UR_APIEXPORT ur_result_t urGet##name##ProcAddrTable(ur_api_version_t version, void *table) \
    {                                                                                          \
        return copy_table(version, table, BEGIN_##name, END_##name);                           \
    }
UR_DISPATCH_TABLES(GETTER, ~)

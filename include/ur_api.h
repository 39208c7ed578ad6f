/* ur_api.h: the Unified Runtime API, as of oneAPI 2025.3.
 *
 * Names, values and layouts equal those of DPC++'s header, so either serves a program, and the
 * shared guard lets the first one win. The functions are the rows of ur_api/table.h. */
#ifndef UR_API_H_INCLUDED
#define UR_API_H_INCLUDED
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UR_APICALL
#define UR_APIEXPORT __attribute__((visibility("default")))
#define UR_DLLEXPORT UR_APIEXPORT

#ifdef __cplusplus
extern "C" {
#endif

#include "ur_api/constants.h"
#include "ur_api/table.h"
#include "ur_api/types.h"

UR_FUNCTIONS(UR_TABLE_DECLARE, UR_TABLE_DECLARE0)

#ifdef __cplusplus
}
#endif
#endif

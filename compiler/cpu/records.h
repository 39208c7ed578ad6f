/* records.h: finds the accesses of a block that touch fields of one record per work-item, such as
 * the parts of a float4, so that a vector can move whole records and sort them in registers. */
#pragma once
#include "compiler/cpu/shapes.h"

enum { US_MAX_FIELDS = 8 };

typedef struct {
    unsigned field_count;   /* the stride, in fields */
    unsigned field;         /* of the access that was asked about */
    unsigned start, extent; /* every active lane may read the fields from start to before extent */
    LLVMValueRef anchor;    /* the address of the earliest access; NULL if there is no other */
    unsigned anchor_field;
    /* For a store: it is `deferred` to a later one, or else it writes these values (NULL in gaps).
     */
    bool deferred;
    LLVMValueRef values[US_MAX_FIELDS];
} us_record;

/* `access` is plain, and its address has a stride of 2 to US_MAX_FIELDS times its size. */
us_record us_record_of(const us_shapes *s, LLVMValueRef access);

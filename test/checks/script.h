/* script.h: a list of accesses and barriers, which script.cl performs and script_test.c judges. */
#pragma once

enum { READ, WRITE, ATOMIC_ADD, BARRIER, SUB_GROUP_BARRIER };

/* The forms are compiled differently. A field is one of consecutive structs of three. */
enum { CONSECUTIVE, UNIFORM, STRIDED, FIELD };

/* The items with a global id in [first, end) touch `size` bytes at base + stride * id. In local
 * memory that id is the local one. */
typedef struct {
    int action, form, is_local;
    int size, base, stride;
    int first, end;
    int zero;
} script_step;

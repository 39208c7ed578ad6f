/* ptx_text.h: the little that the backend reads from PTX itself, since the driver does not tell. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t required_group_size[3]; /* from .reqntid; zeros if it has none */
    bool straight;                   /* it makes no call, and branches only forward */
} us_ptx_entry_notes;

/* Calls `found` for each entry that `text` defines. The driver must have accepted the text. The
 * name has no NUL after it. */
void us_ptx_read_entries(const char *text,
                         void (*found)(void *context, const char *name, int length,
                                       const us_ptx_entry_notes *notes),
                         void *context);

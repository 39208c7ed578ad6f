/* grammar.h: the rules by which generate.c writes kernels.
 *
 * In a rule, a capital letter that stands alone is a hole, which is filled by one of its own rules.
 * Holes with the same letter and digit, as in `E1 / E1`, get the same text. `@` is a number that is
 * unique to this use of the rule. */
#pragma once
#include <stddef.h>

/* What holds at a place in a kernel. */
enum {
    DEEPER = 1 << 0,      /* the hole's kind may nest further */
    GROUPS = 1 << 1,      /* the kernel knows of groups */
    TOGETHER = 1 << 2,    /* all items of the group that have not returned are here */
    COLLECTIVES = 1 << 3, /* and none has returned */
    IN_STEP = 1 << 4,     /* the kernel has sub-group operations, and a whole sub-group is here */
    MAY_BREAK = 1 << 5,   /* a break or continue would pass nothing that others wait at */
    MAY_RETURN = 1 << 6,
    MAY_LOCK = 1 << 7,
};

typedef enum { UNNESTED, STATEMENTS, VALUES, INDICES, NESTINGS } nesting;

typedef struct {
    char hole;
    nesting nests;
    unsigned weight, needs;
    const char *const *texts; /* ends with NULL */
    unsigned sets, clears;    /* for the holes in the texts */
} rules;

extern const rules grammar[]; /* ends with hole 0 */

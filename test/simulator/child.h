/* child.h: runs a scenario in a process of its own, since the simulator reads its options once and
 * findings end in an exit status. */
#pragma once

#include "test/common/unit.h"

#define REQUIRE(condition) ((condition) ? (void)0 : engine_give_up(__FILE__, __LINE__, #condition))

/* The program supplies these two, for the engine itself or for a driver on top of it. */
_Noreturn void engine_give_up(const char *file, int line, const char *condition);
void engine_start(void);

typedef struct {
    int status; /* 128 + N for signal N */
    char output[1 << 14];
} outcome;

/* `options` is such as "DEVICES=2 SEED=3"; there are 4 devices unless it says otherwise. The result
 * lasts until the next call. */
const outcome *in_child(void (*scenario)(void), const char *options);

void expect_silence(void (*scenario)(void), const char *options);
/* Exactly one finding, of this kind, whose report has the text `with`. */
const outcome *expect_finding(void (*scenario)(void), const char *options, const char *kind,
                              const char *with);
void expect_text(const outcome *result, const char *text);

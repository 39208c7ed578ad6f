/* cases.h: whole kernels, for a GPU to record and for us to match. Their sources are in cases/.
 *
 * Each takes (const int *in, int *out), both of CASE_WORDS, and `out` starts as zeros. It runs in
 * CASE_BLOCKS blocks of 128 threads, but a name that begins with "plane_" in blocks of 12 by 7,
 * and one with "grid_" cooperatively in any number of blocks. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { CASE_WORDS = 8192, CASE_BLOCKS = 4 };

typedef struct {
    char name[64];
    unsigned block[2];
    bool cooperative;
} ptx_case;

/* Finds the next kernel in *text, and moves past its name. */
bool case_next(const char **text, ptx_case *out);
void case_prepare(uint32_t *in, uint32_t *out);
uint64_t case_digest(const uint32_t *out);

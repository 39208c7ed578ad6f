/* table.h: PTX instructions over edge operands, as kernels, for a GPU to record and for us to
 * match.
 *
 * Ownership: what these return lives until the process ends. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TABLE_THREADS = 1024, TABLE_ROWS_PER_KERNEL = 64, TABLE_APPROXIMATE_VALUES = 32 };

typedef struct {
    const char *text;
    const char *kinds; /* a letter for the result, and one for each operand */
    double tolerance;  /* relative, or absolute below 1 if negative; 0 for an exact result */
} table_row;

const table_row *table_rows(size_t *count);
/* Kernel N is named tableN, and takes (results, operands). It runs TABLE_THREADS threads, which
 * write the 64-bit results of its rows, row after row, at their places among all rows. */
const char *table_ptx(void);
const uint64_t *table_operands(size_t *bytes);

uint64_t table_digest(const table_row *row, const uint64_t *results);
double table_real(const table_row *row, uint64_t bits);

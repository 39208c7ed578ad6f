/* jit.h: building PTX, and the JIT options through which the program gets the log. */
#pragma once
#include "simulator/drivers/cuda/call.h"

/* The buffer for errors that the program gave among its options. Zero is none. */
typedef struct {
    char *text;
    void **size; /* in: its capacity; out: what is filled */
    size_t capacity;
} us_cu_error_buffer;

/* Also answers the options that report on a build: there is no other log, and it takes no time. */
CUresult us_cu_read_jit_options(unsigned count, const CUjit_option *options, void **values,
                                us_cu_error_buffer *out);
/* Gives the program the log if it has asked for one, and else prints it. Frees it, and returns
 * `result`. */
CUresult us_cu_hand_over(CUresult result, us_log *log, us_cu_error_buffer buffer);

/* What a link gives in place of a cubin is its inputs' text, with this line between them. */
#define US_CU_NEXT_MODULE "\n// understudy: next module\n"

CUresult us_cu_build(CUdevice device, const char *text, bool partial, us_log *log, us_code **out);

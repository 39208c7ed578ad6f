/* unsupported.c: every call of cuda.h that no other file defines. Without that header, which would
 * rename them. */
#include <stdatomic.h>
#include <stdio.h>

enum { NOT_SUPPORTED = 801 };

static int refuse(const char *call, atomic_flag *is_told)
{
    if (!atomic_flag_test_and_set(is_told))
        (void)fprintf(stderr, "understudy: the simulated CUDA driver does not have %s\n", call);
    return NOT_SUPPORTED;
}

#define X(call)                                                 \
    __attribute__((weak, visibility("default"))) int call(void) \
    {                                                           \
        static atomic_flag is_told = ATOMIC_FLAG_INIT;          \
        return refuse(#call, &is_told);                         \
    }
#include "symbols.inc"

/* unsupported.c: every call of cuda.h that no other file defines. Without that header, which would
 * rename them, and so without call.h. */
unsigned us_cu_refuse(const char *what);

#define X(call)                                                      \
    __attribute__((weak, visibility("default"))) unsigned call(void) \
    {                                                                \
        return us_cu_refuse(#call);                                  \
    }
#include "symbols.inc"

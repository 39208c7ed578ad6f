#include "runtime/exports/kinds.h"

const char *us_kind_noun(us_kind kind)
{
    switch (kind) {
#define X(KIND, type, noun, error) \
    case US_KIND_##KIND: return noun;
        US_HANDLE_KINDS(X)
#undef X
    default: return "handle";
    }
}

ur_result_t us_kind_error(us_kind kind)
{
#define X(KIND, type, noun, error) [US_KIND_##KIND - US_KIND_DUMMY] = UR_RESULT_ERROR_##error,
    static const ur_result_t errors[] = {US_HANDLE_KINDS(X)};
#undef X
    return errors[kind - US_KIND_DUMMY];
}

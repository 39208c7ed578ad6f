#include "backends/common/box.h"

us_copy us_copy_simplified(us_copy copy)
{
    for (int round = 0; round < 2; round++) {
        size_t row = copy.extent[0];
        if (copy.extent[1] != 1 && (copy.to_pitch[0] != row || copy.from_pitch[0] != row))
            break;
        copy = (us_copy){copy.to,
                         copy.from,
                         {row * copy.extent[1], copy.extent[2], 1},
                         {copy.to_pitch[1]},
                         {copy.from_pitch[1]}};
    }
    if (copy.extent[1] == 1)
        copy.to_pitch[0] = copy.from_pitch[0] = copy.extent[0];
    return copy;
}

static unsigned outermost(const us_copy *copy)
{
    return copy->extent[2] > 1 ? 2 : 1;
}

size_t us_copy_part_count(const us_copy *copy)
{
    return copy->extent[outermost(copy)];
}

us_copy us_copy_part(const us_copy *copy, size_t index)
{
    unsigned outer = outermost(copy);
    us_copy part = *copy;
    part.extent[outer] = 1;
    part.to = (char *)copy->to + (index * copy->to_pitch[outer - 1]);
    part.from = (const char *)copy->from + (index * copy->from_pitch[outer - 1]);
    return part;
}

/* box.h: other shapes for a copy, for drivers that take only some. */
#pragma once
#include "runtime/backend.h"

/* Rows or slices with no gap between them become one longer row. */
us_copy us_copy_simplified(us_copy copy);

/* The parts of a box are its slices, and those of a single slice its rows. */
size_t us_copy_part_count(const us_copy *copy);
us_copy us_copy_part(const us_copy *copy, size_t index);

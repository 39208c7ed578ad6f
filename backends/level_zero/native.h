/* native.h: the driver's own handles, both ways.
 *
 * Threads: as runtime/backend.h says. */
#pragma once
#include "runtime/backend.h"

extern const us_native_ops us_ze_natives;

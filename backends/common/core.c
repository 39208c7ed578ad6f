#include "backends/common/core.h"

const us_host *us_core;

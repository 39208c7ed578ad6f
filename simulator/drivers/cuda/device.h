/* device.h: the machine's devices, by their ordinals. */
#pragma once
#include "simulator/drivers/cuda/call.h"

enum { US_CU_WARP = 32, US_CU_USUAL_SHARED_BYTES = 48 << 10 };

bool us_cu_is_device(CUdevice device);
us_unit *us_cu_unit(CUdevice device);
const us_unit_info *us_cu_info(CUdevice device);
/* As in sm_90. */
int us_cu_architecture(CUdevice device);

/* Whether its kernels may touch the other's memory now. */
bool us_cu_reaches(CUdevice from, CUdevice to);
/* Counted for each pair, since several contexts and pools may each ask for it. */
CUresult us_cu_allow_peer(CUdevice from, CUdevice to, bool allowed);

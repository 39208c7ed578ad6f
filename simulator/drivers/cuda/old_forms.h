/* old_forms.h: defines a form of a call that CUDA 11 and 12 link programs to.
 *
 * cuda.h declares only the newest form, and has a macro for its name. The assembler's name for a
 * function is out of that macro's reach. */
#pragma once
#include "simulator/drivers/cuda/call.h"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define STREAM_SUFFIX "_ptsz"
#else
#define STREAM_SUFFIX ""
#endif

#define OLD_FORM(symbol, parameters, call)                                           \
    __attribute__((visibility("default"))) CUresult old_##symbol parameters __asm__( \
        #symbol STREAM_SUFFIX);                                                      \
    CUresult old_##symbol parameters                                                 \
    {                                                                                \
        return call;                                                                 \
    }

static inline CUmemLocation us_cu_location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU
               ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST, .id = 0}
               : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

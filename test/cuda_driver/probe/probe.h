/* probe.h: prints what the CUDA driver answers to many calls, right and wrong.
 *
 * hardware.txt is the output on NVIDIA's driver, and the simulated one must print the same. Nothing
 * that is printed depends on the model of the GPU, on addresses or on timing. */
#pragma once
#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 256, BYTES = COUNT * sizeof(uint32_t) };

extern const char program[];
extern CUdevice device;
extern CUcontext primary;
extern CUmodule module; /* of `program` */
extern CUfunction scale;

void show_result(const char *call, CUresult result);

#define CALL(call) show_result(#call, call)
#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
/* A call that only prepares, and is printed only if it fails. */
#define DO(call)                        \
    do {                                \
        CUresult result = (call);       \
        if (result != CUDA_SUCCESS)     \
            show_result(#call, result); \
    } while (0)

CUcontext current(void);
uint32_t element(CUdeviceptr values, size_t index);
CUdeviceptr filled(uint32_t value); /* COUNT elements */
/* values[i] = values[i] * factor + term, for COUNT elements */
CUresult launch_scale(CUstream stream, CUdeviceptr values, uint16_t factor, uint32_t term);

/* The parts, in the order in which they must run. */
void probe_contexts(void);
void probe_modules(void);
void probe_memory(void);
void probe_streams(void);
void probe_graphs(void);
void probe_captures(void);
void probe_sticky_error(void);

// What the kernels in this folder share; see ../cases.h for how they are launched. Each leaves a
// result that does not depend on the order in which threads run.
#pragma once
#ifndef __CUDACC__
#include "without_toolkit.cuh"
#endif

#define CASE(name) extern "C" __global__ void name(const int *in, int *out)
#define T ((int)threadIdx.x)
#define I ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define LANE (T % 32)
#define WARP (T / 32)

constexpr int Block = 128, Threads = 512;
constexpr unsigned All = ~0U;

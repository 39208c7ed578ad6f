/* driver.h: the CUDA driver, real or simulated, as a test or a benchmark calls it itself. */
#pragma once
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *driver_symbol(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW),
         *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return symbol;
}

#define DRIVER_NAME(versioned) #versioned
#define DRIVER(name) ((__typeof__(name) *)driver_symbol(DRIVER_NAME(name)))

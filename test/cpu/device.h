/* device.h: drives the CPU backend as the core would, with the kernels of kernels.cl. */
#pragma once
#include "runtime/backend.h"
#include "test/cpu/testing.h"

extern const us_backend *backend;
extern char last_error[512];

void device_start(void);
us_unit *device_unit(void);

void *device_zeros(size_t size);
void device_free_all(void);

us_stream *device_stream(void);

/* A launch with a local size of the backend's choice. Sizes that are 0 count as 1. */
us_work launch_of(const char *kernel, const void *args, uint64_t x, uint64_t y, uint64_t z);

us_marker *submit(us_stream *stream, us_work work, us_marker *after); /* `after` may be NULL */
ur_result_t finish(us_marker *marker);                                /* waits, and releases it */
bool has_ended(us_marker *marker);

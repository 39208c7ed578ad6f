/* arguments.h: the values of a kernel's parameters.
 *
 * Threads: one at a time. */
#pragma once
#include "runtime/enqueue.h"

typedef enum {
    US_ARGUMENT_UNSET,
    US_ARGUMENT_BYTES,
    US_ARGUMENT_LOCAL,
    US_ARGUMENT_BUFFER
} us_argument_kind;

typedef struct {
    us_argument_kind kind;
    bool writes; /* of a buffer */
    size_t local_size;
    ur_mem_handle_t buffer;
} us_argument;

typedef struct {
    const us_kernel_info *info;
    us_argument *each;
    unsigned char *block; /* with the arguments that are bytes in place */
    uint32_t unplaced;    /* the number of the others */
    bool retains_buffers; /* a kernel's do not: a cached kernel would keep them for ever */
} us_arguments;

/* All unset. On failure *out can be freed. */
ur_result_t us_arguments_init(us_arguments *out, const us_kernel_info *info);
/* The copy retains its buffers. On failure it can be freed. */
ur_result_t us_arguments_copy(us_arguments *out, const us_arguments *from);
void us_arguments_free(us_arguments *arguments);

ur_result_t us_arguments_set_value(us_arguments *arguments, uint32_t index, us_bytes value);
ur_result_t us_arguments_set_local(us_arguments *arguments, uint32_t index, size_t size);
/* `buffer` and `properties` may be NULL. */
ur_result_t us_arguments_set_buffer(us_arguments *arguments, uint32_t index, ur_mem_handle_t buffer,
                                    const ur_kernel_arg_mem_obj_properties_t *properties);

/* Writes the block for a launch at the site, and adds the buffers to the operation, which needs
 * room for an access for each parameter. */
ur_result_t us_arguments_place(const us_arguments *arguments, us_site site, unsigned char *block,
                               uint64_t *local_bytes, us_operation *operation);
/* The dynamic local memory that they take. */
uint64_t us_arguments_local_bytes(const us_arguments *arguments);

/* kinds.h: the types of handle, their tags, and what a wrong one returns. */
#pragma once
#include "runtime/object.h"

#include <ur_api.h>

/* X(KIND, ur_..._handle_t, noun, UR_RESULT_ERROR_...) */
#define US_HANDLE_KINDS(X)                                                                       \
    X(LOADER_CONFIG, loader_config, "loader configuration", INVALID_ARGUMENT)                    \
    X(ADAPTER, adapter, "adapter", INVALID_ARGUMENT)                                             \
    X(PLATFORM, platform, "platform", INVALID_PLATFORM)                                          \
    X(DEVICE, device, "device", INVALID_DEVICE)                                                  \
    X(CONTEXT, context, "context", INVALID_CONTEXT)                                              \
    X(QUEUE, queue, "queue", INVALID_QUEUE)                                                      \
    X(EVENT, event, "event", INVALID_EVENT)                                                      \
    X(MEM, mem, "buffer", INVALID_MEM_OBJECT)                                                    \
    X(USM_POOL, usm_pool, "USM pool", INVALID_ARGUMENT)                                          \
    X(PHYSICAL_MEM, physical_mem, "physical memory", INVALID_ARGUMENT)                           \
    X(PROGRAM, program, "program", INVALID_PROGRAM)                                              \
    X(KERNEL, kernel, "kernel", INVALID_KERNEL)                                                  \
    X(SAMPLER, sampler, "sampler", INVALID_SAMPLER)                                              \
    X(COMMAND_BUFFER, exp_command_buffer, "command buffer", INVALID_COMMAND_BUFFER_EXP)          \
    X(COMMAND, exp_command_buffer_command, "command", INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP) \
    X(EXTERNAL_MEM, exp_external_mem, "external memory", INVALID_MEM_OBJECT)                     \
    X(EXTERNAL_SEMAPHORE, exp_external_semaphore, "external semaphore", INVALID_ARGUMENT)

/* The mock's handles, which pass for any kind. */
#define US_KIND_DUMMY ((us_kind)(US_KIND_LOADER_CONFIG - 1))

/* The kind of a handle, or of those that a pointer leads to; US_KIND_NONE for any other value. */
#define US_KIND_CASES(KIND, type, ...)                              \
    ur_##type##_handle_t : US_KIND_##KIND,                          \
                           ur_##type##_handle_t * : US_KIND_##KIND, \
                                                    const ur_##type##_handle_t * : US_KIND_##KIND,
#define US_KIND_OF(value) _Generic(value, US_HANDLE_KINDS(US_KIND_CASES) default: US_KIND_NONE)

const char *us_kind_noun(us_kind kind);
ur_result_t us_kind_error(us_kind kind);

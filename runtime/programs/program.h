/* program.h: a device program, and its state on each unit of its context.
 *
 * Ownership: counted. A program retains its context, a kernel its program. Code and variables are
 * retired.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/context.h"
#include "runtime/programs/code_cache.h"

typedef struct {
    bool is_member;         /* the program is for this home */
    us_binary given;        /* what it was created or linked from */
    us_binary made;         /* by the last build, with the constants' values; type NONE if none */
    char *asked_options;    /* of the last build */
    us_cached_build *built; /* the last build, also if it failed */
    _Atomic(us_instance *) instance; /* loaded on demand */
} us_program_state;

typedef struct {
    uint32_t id, size;
    unsigned char value[8];
} us_constant_value;

typedef struct us_group_size_note {
    struct us_group_size_note *next;
    uint32_t size[3];
    char kernel[];
} us_group_size_note;

struct ur_program_handle_t_ {
    us_object object;
    ur_context_handle_t context;
    uint64_t birth;
    bool is_from_il;
    ur_device_handle_t *devices;
    uint32_t device_count;
    us_group_size_note *notes; /* from metadata */
    ur_program_handle_t older; /* of a kernel's variant: the one before, for recorded launches */

    pthread_mutex_t lock;  /* guards the rest */
    uint32_t kernel_count; /* while there are any, executable code stays as it is */
    us_constant_value *constants;
    uint32_t constant_count;
    us_program_state states[]; /* by home; `options` of both binaries are owned */
};

static inline void us_program_retain(ur_program_handle_t program)
{
    us_object_retain(&program->object);
}
void us_program_release(ur_program_handle_t program);

/* Makes a program with nothing in it. */
ur_result_t us_program_create(ur_context_handle_t context, uint32_t device_count,
                              const ur_device_handle_t *devices, ur_program_handle_t *out);
/* Takes over the reference to binary.sources, also on failure, and copies the options. */
ur_result_t us_binary_assign(us_binary *to, us_binary binary);

/* With the lock held: what was last made, or else given. NULL if neither is compiled. */
const us_binary *us_program_binary(const us_program_state *state);

/* With the lock held: the executable code for a home, or for the first that has any. */
enum { US_ANY_HOME = US_MAX_HOMES };
ur_result_t us_program_code(ur_program_handle_t program, uint32_t *home, us_code **out);

/* Without the lock: the code loaded on that home. Borrowed. */
ur_result_t us_program_instance(ur_program_handle_t program, uint32_t home, us_instance **out);

/* Builds a program like `base`, which was made from IL, but with these constants too. */
ur_result_t us_program_vary(ur_program_handle_t base, uint32_t count,
                            const ur_specialization_constant_info_t *list,
                            ur_program_handle_t *out);

/* With the lock held: `sources` with the program's specialization constants, as a new reference. */
ur_result_t us_program_specialize(ur_program_handle_t program, us_sources *sources,
                                  us_sources **out);

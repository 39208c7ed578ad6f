/* program_info.h: what a device program is made from and what it offers, in the terms that the
 * core, the backends and the compiler share. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const void *data;
    size_t size;
} us_bytes;

typedef struct {
    uint32_t id;
    us_bytes value;
} us_spec_constant;

/* One SPIR-V module, PTX text or vendor binary; its first bytes tell which. */
typedef struct {
    us_bytes image;
    const us_spec_constant *constants;
    uint32_t constant_count;
} us_source;

/* In either byte order. */
static inline bool us_is_spirv(us_bytes image)
{
    return image.size >= 4 && (memcmp(image.data, "\x03\x02\x23\x07", 4) == 0 ||
                               memcmp(image.data, "\x07\x23\x02\x03", 4) == 0);
}

typedef struct {
    const us_source *sources; /* linked together */
    uint32_t source_count;
    const char *options; /* never NULL */
    bool partial;        /* compile only: imports may stay unresolved, and nothing is launched */
} us_build;

typedef enum {
    US_PARAM_VALUE,   /* a scalar, vector or struct of exactly `size` bytes */
    US_PARAM_POINTER, /* to global or constant memory */
    US_PARAM_LOCAL,   /* the slot holds a us_local_slot */
    US_PARAM_UNTYPED, /* PTX: any of those, zero-extended; a local one is its offset alone */
    US_PARAM_SIZED,   /* of a kind and size that are not known: the slot holds a us_sized_slot */
} us_param_kind;

/* A kernel's arguments travel as one block, in which each parameter has a slot. */
typedef struct {
    uint32_t offset, size;
    us_param_kind kind;
} us_param;

enum { US_ARGS_ALIGN = 16, US_ARGS_LIMIT = 4096, US_LOCAL_ALIGN = 128 };

/* `offset` counts from the start of the launch's dynamic local memory. */
typedef struct {
    uint32_t offset, size;
} us_local_slot;

/* The value follows, unless it is local memory. */
typedef struct {
    uint32_t size, is_local;
} us_sized_slot;

typedef enum {
    US_NEEDS_FP16 = 1 << 0,
    US_NEEDS_FP64 = 1 << 1,
    US_NEEDS_ATOMIC64 = 1 << 2,
} us_kernel_needs;

typedef struct {
    const char *name;
    const us_param *params;
    uint32_t param_count;
    uint32_t args_size;
    uint32_t local_bytes;             /* static local memory; dynamic starts at the next
                                         multiple of US_LOCAL_ALIGN */
    uint64_t private_bytes;           /* of one work-item, in its kernel and all that it calls */
    uint32_t required_group_size[3];  /* zeros if free */
    uint32_t max_group_items;         /* 0 if free */
    uint32_t required_sub_group_size; /* 0 if free */
    uint32_t sub_group_size;          /* if free but known; 0 for the unit's default */
    uint32_t needs;                   /* us_kernel_needs */
    bool may_exit_early; /* a barrier waits only for the work-items that have not ended */
    bool prints;         /* it is known to call printf */
    bool refuses_offset; /* a launch may not have a global offset */
} us_kernel_info;

/* Index 0 is x, the fastest dimension. Unused dimensions have size 1 and offset 0. */
typedef struct {
    uint64_t global_size[3], global_offset[3];
    uint32_t local_size[3]; /* divides global_size */
    uint32_t dimensions;
} us_range;

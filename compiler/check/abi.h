/* abi.h: what checked code and the simulator's run-time know of each other. Needs no LLVM.
 *
 * An object describes itself in plain data and holds no address, so it can be cached. Its code
 * finds all else through us_cpu_worker.context, which points at a us_check_context. */
#pragma once
#include "support/finding_kinds.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    US_CHECK_ROOTS = 63,     /* pointer arguments that are looked up before the launch */
    US_CHECK_RECENT = 64,    /* remembered look-ups of other pointers */
    US_CHECK_LANES = 64,     /* the widest vector */
    US_CHECK_MAX_BYTES = 16, /* larger accesses are split */
};

/* In a set of roots: memory that is not known before the launch. */
#define US_ANY_ROOT (UINT64_C(1) << US_CHECK_ROOTS)

/* These need a call for accesses that are in bounds. */
#define US_CHECKS_TRACKED \
    (US_CHECKS_FOOTPRINT | US_CHECK(UNINITIALIZED_READ) | US_CHECK(KERNEL_RACE))

/* A value's shadow has bit i set if its byte i is undefined, and bit 16 + i too if that byte was
 * computed from undefined ones, rather than moved. */
enum { US_SHADOW_COMPUTED = 16 };

typedef enum {
    US_SITE_READ,
    US_SITE_WRITE,
    US_SITE_ATOMIC_READ,
    US_SITE_ATOMIC_WRITE,
    US_SITE_OBSERVE, /* follows an atomic access that reads */
    US_SITE_FENCE,
    US_SITE_SUB_GROUP,     /* a sub-group's barrier or collective */
    US_SITE_BARRIER,       /* a work-group's */
    US_SITE_NAMED_BARRIER, /* the "address" is its number */
    US_SITE_USE,           /* of a value that may be undefined */
} us_site_kind;

typedef enum {
    US_SITE_LOCAL = 1 << 0,    /* may touch local memory */
    US_SITE_CONSTANT = 1 << 1, /* touches nothing but a constant */
    US_SITE_VOLATILE = 1 << 2,
    US_SITE_NARROW = 1 << 3, /* an atomic or fence that holds only within its work-group */
    US_SITE_SYSTEM = 1 << 4, /* atomic also with the host */
    US_SITE_ACQUIRE = 1 << 5,
    US_SITE_RELEASE = 1 << 6,
    US_SITE_USES = 1 << 7,        /* the bytes that it reads are certain to be used */
    US_SITE_RACES_LOCAL = 1 << 8, /* a conflicting local access may run between the same barriers */
    US_SITE_PADDING = 1 << 9,     /* the last quarter may be the padding of a 3-vector */
    US_SITE_COLLECTIVE = 1 << 10, /* a barrier that is part of a group algorithm */
    US_SITE_UPDATED =
        1 << 11, /* a read, or the write of the same bytes that stands for it in races */
    US_SITE_LIBRARY = 1 << 12, /* in the code of a library such as oneDPL */
} us_site_flag;

typedef struct {
    uint64_t roots;          /* the arguments whose allocations it may touch */
    uint32_t file, function; /* offsets into US_CHECK_TEXT; 0 if unknown */
    uint32_t line;
    uint32_t source; /* of an undefined value: the one read that it can come from, or 0 */
    uint8_t kind;    /* us_site_kind */
    uint8_t size;
    uint16_t flags; /* us_site_flag */
    uint32_t unused;
} us_check_site;

#define US_CHECK_SITES "us_check_sites" /* us_check_site[]; the first stands for none */
#define US_CHECK_TEXT "us_check_text"
#define US_CHECK_WINDOW_COUNT "us_check_window_count" /* uint32_t */
#define US_CHECK_KERNEL "us_check_kernel"
typedef struct {
    uint32_t site_count, root_count;
    uint32_t root_offsets[US_CHECK_ROOTS]; /* in the argument block */
    /* If set, an item is a linear local id, and the code announces groups and barriers. If not, it
     * is a linear global id. */
    bool grouped;
    bool has_ordering; /* an acquire, a release or a volatile access */
    bool has_atomic_writes;
    bool synchronizes; /* has both acquires and releases */
    bool may_spin;     /* reads an atomic in a loop */
    bool has_sub_group_order;
} us_check_kernel;

/* What a pointer may reach. Kernels hold the program's addresses, and add `shift` to touch them. */
typedef struct {
    uint64_t base, size, atomic_size, shift;
} us_view;

/* A vector access whose lowest address is in [begin, begin + room) has nothing to tell. */
typedef struct {
    uint64_t begin, room;
    /* A stream: an access at `next` by `lanes` is only counted, while there are steps left. If it
     * cannot race, the code does that by itself. */
    uint64_t next, step, lanes;
    uint32_t steps_left, steps_allowed;
    uint64_t cannot_race;
    struct us_trace *trace; /* the run-time's */
} us_window;

typedef struct {
    us_view roots[US_CHECK_ROOTS];
    const us_view *recent[US_CHECK_RECENT];
    /* By lane: what does not fit in a call's arguments. */
    _Alignas(64) uint64_t addresses[US_CHECK_LANES];
    uint64_t items[US_CHECK_LANES];
    uint32_t shadows[US_CHECK_LANES];
    uint8_t values[US_CHECK_LANES * US_CHECK_MAX_BYTES];
    us_window windows[];
} us_check_context;

typedef enum {
    US_CALL_ADDRESSES = 1 << 0, /* else lane i touches address + i * stride */
    US_CALL_ITEMS = 1 << 1,     /* else lane i is item + i */
    US_CALL_WINDOW = 1 << 2,    /* the code tests its window first */
} us_call_flag;

/* One vector instruction; a site has several if the vectorizer copies it. */
typedef struct {
    int64_t stride;
    uint32_t site, window;
    uint32_t width;
    uint32_t flags; /* us_call_flag */
} us_check_call;

/* Replaces each active lane of `addresses` by its us_view, and remembers one in `recent[slot]`. */
void us_host_check_views(us_check_context *context, uint32_t slot, uint64_t lanes);
/* An access lay outside `size` bytes at `base`, and was dropped. */
void us_host_check_fault(us_check_context *context, uint32_t site, uint64_t address, uint64_t base,
                         uint64_t size, uint64_t item);
/* The same, `offset` bytes into a private variable or a constant. */
void us_host_check_private_fault(us_check_context *context, uint32_t site, uint64_t offset,
                                 uint64_t size, uint64_t item);
/* Comes before an access that is in bounds. Returns whether it has put a read's `shadows`; if not,
 * they are 0. A write finds its bytes in `values` when races are checked, and with
 * `stores_undefined` its `shadows`. `lanes` may be 0. */
uint32_t us_host_check_access(us_check_context *context, const us_check_call *call,
                              uint64_t address, uint64_t item, uint64_t lanes,
                              uint32_t stores_undefined);
/* The same for the sites that order accesses: OBSERVE, FENCE and SUB_GROUP. */
void us_host_check_order(us_check_context *context, const us_check_call *call, uint64_t address,
                         uint64_t item, uint64_t lanes);
void us_host_check_use(us_check_context *context, uint32_t site, uint64_t item);
/* Only `arrived` lanes of the item's sub-group reached what needs all of them. */
void us_host_check_sub_group_divergence(us_check_context *context, uint32_t site, uint32_t arrived,
                                        uint64_t item);
/* Once for each group: before its first access, and after each of its barriers. */
void us_host_check_group(us_check_context *context, uint64_t group, uint32_t sub_group_size);
void us_host_check_barrier(us_check_context *context);

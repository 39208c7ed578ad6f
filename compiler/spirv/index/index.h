/* index.h: SPIR-V modules, with a table from each id to what it stands for.
 *
 * Types, constants and module-scope variables are checked and evaluated in one pass, in the order
 * of their definitions, so none of them can be cyclic. Of a function that pass notes only where its
 * ids are defined; the rest waits until a kernel needs it.
 *
 * Ownership and threads: see format.h. */
#pragma once
#include "compiler/format.h"
#include "compiler/spirv/index/opcodes.h"

/* docs/limits.md states these. */
enum {
    SPV_MAX_MODULE_BYTES = 1 << 30,
    SPV_MAX_IDS = 1 << 24,
    SPV_MAX_TYPE_DEPTH = 255,
    SPV_MAX_VALUE_SCALARS = 4096, /* of a value; memory may hold more */
    SPV_MAX_PARAMETERS = 4096,
    SPV_MAX_ALIGN = 1 << 16,
    SPV_MAX_PRIVATE_BYTES = 16 << 20,
    SPV_MAX_LOCAL_BYTES = 1 << 30,
};
#define SPV_MAX_TYPE_BYTES (UINT64_C(1) << 40)
#define SPV_MAX_VARIABLES_BYTES (UINT64_C(1) << 32)

typedef struct spv_type spv_type;
typedef struct spv_constant spv_constant;
typedef struct spv_global spv_global;
typedef struct spv_unit spv_unit;

typedef struct {
    const spv_type *type;
    uint64_t offset;
} spv_member;

struct spv_type {
    SpvOp op;
    uint32_t bits;           /* of a scalar */
    SpvStorageClass storage; /* of a pointer */
    uint32_t pointee;        /* an id, since it may be defined later */
    uint64_t count;          /* of a composite's members */
    const spv_type *element; /* of a vector or an array */
    spv_member *members;     /* of a struct */
    uint64_t size;
    uint32_t align;   /* 0 for a type that has no layout here, such as void or an image */
    uint32_t scalars; /* in a value of this type; stops just above SPV_MAX_VALUE_SCALARS */
    uint32_t depth;
    bool packed;
};

struct spv_constant {
    const spv_type *type;
    uint64_t bits[2]; /* a scalar's value, or its distance from `base` */
    spv_global *base;
    const spv_constant **members; /* those past `count` are zero */
    uint32_t count;
    bool has_address; /* it or a member has a base */
    bool unknown;     /* it or a member is an expression that cannot be evaluated */
};

typedef enum {
    SPV_FUNCTION,
    SPV_BUILT_IN,    /* a work-item's id, or the like */
    SPV_LOCAL,       /* in each group's local memory */
    SPV_READ_ONLY,   /* in the kernel's code */
    SPV_IN_BLOCK,    /* in the module's block of variables */
    SPV_UNSUPPORTED, /* fails the kernels that use it */
} spv_home;

/* A function or a module-scope variable. */
struct spv_global {
    spv_unit *unit;
    uint32_t id;
    spv_home home;
    const char *name;  /* for linking; "" if it has none */
    const char *label; /* that, or else its OpName */
    SpvLinkageType linkage;
    spv_global *definition; /* itself, another module's, or NULL for an unresolved import */
    uint32_t visit;         /* under the module's lock: the last walk that came by */

    /* Of a variable. */
    spv_constant address;
    const spv_type *type;
    const spv_constant *initializer; /* may be NULL */
    SpvBuiltIn built_in;
    uint32_t align;
    uint64_t offset; /* in the block */
    bool pinned;     /* a constant holds its address */
};

typedef enum { SPV_IS_OTHER, SPV_IS_TYPE, SPV_IS_CONSTANT, SPV_IS_GLOBAL, SPV_IS_SET } spv_kind;

typedef enum {
    SPV_SET_UNKNOWN,
    SPV_SET_OPENCL,
    SPV_SET_IGNORED,
    SPV_SET_DEBUG_OPENCL, /* its numbers are literals */
    SPV_SET_DEBUG_100,    /* its numbers are constants */
    SPV_SET_DEBUG_200,    /* as the last, and inlined calls have columns */
} spv_set;

typedef struct spv_note {
    struct spv_note *next;
    uint32_t at; /* of an instruction that names, decorates, or sets an execution mode */
} spv_note;

typedef struct {
    uint32_t at; /* the word offset of its definition; 0 if there is none */
    spv_kind kind;
    spv_note *notes;
    union {
        spv_type *type;
        spv_constant *constant;
        spv_global *global;
        spv_set set;
    };
} spv_id;

/* One module. */
struct spv_unit {
    const uint32_t *words;
    uint32_t word_count;
    spv_id *ids;
    uint32_t bound;
    uint32_t number; /* among those that are linked */
    bool has_unknown_opcodes, is_opencl_c, has_grid_barrier;
    uint64_t grid_counter; /* then: the offset in the block of a word for it */
};

typedef struct {
    spv_unit *units;
    uint32_t unit_count;
    US_LIST(spv_global *) globals;
    uint32_t visits;
} spv_program;

typedef struct {
    const spv_global *variable;
    uint32_t offset;
} spv_local;

/* The `detail` of a us_module_entry. */
typedef struct {
    spv_unit *unit;
    uint32_t at; /* of its OpEntryPoint */
    spv_global *function;
    US_LIST(spv_local) locals;
    bool may_contract;
} spv_kernel;

/* instruction.c. Every access is checked; a failure names the instruction's word offset. */

typedef struct {
    const spv_unit *unit;
    const us_escape *escape;
    uint32_t at, count; /* in words; a count of 0 stands for no instruction */
    SpvOp op;
} spv_inst;

_Noreturn void spv_fail(const spv_inst *in, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define SPV_REQUIRE(in, condition, ...) ((condition) ? (void)0 : spv_fail(in, __VA_ARGS__))

spv_inst spv_inst_at(const spv_unit *unit, uint32_t at, const us_escape *escape);
spv_inst spv_next(const spv_inst *in);
/* Word 0 holds the opcode. */
uint32_t spv_word(const spv_inst *in, uint32_t index);
/* `after`, if not NULL, receives the index of the word that follows the string. */
const char *spv_string(const spv_inst *in, uint32_t index, uint32_t *after);
/* The index of the word that holds the result's id, or 0. */
uint32_t spv_result_word(SpvOp op);

spv_id *spv_lookup(const spv_inst *in, uint32_t id);
spv_inst spv_definition(const spv_inst *in, uint32_t id);
const spv_type *spv_type_named(const spv_inst *in, uint32_t id);
const spv_type *spv_type_of(const spv_inst *in, uint32_t value);
const spv_type *spv_pointee(const spv_inst *in, const spv_type *pointer); /* has a layout */
const spv_constant *spv_find_constant(const spv_inst *in, uint32_t id);   /* NULL if it is none */
bool spv_is_number(const spv_constant *constant); /* a known integer or bool; takes NULL */
uint64_t spv_number(const spv_inst *in, uint32_t id);
spv_global *spv_function(const spv_inst *in, uint32_t id);
bool spv_is_grid_barrier(const spv_inst *in); /* one for all groups of a launch */
spv_set spv_set_of(const spv_inst *extended);

/* The operands of what these return begin at word 3. */
spv_inst spv_decoration(const spv_inst *in, uint32_t id, SpvDecoration decoration);
spv_inst spv_execution_mode(const spv_inst *in, uint32_t id, SpvExecutionMode mode);
const char *spv_debug_name(const spv_inst *in, uint32_t id); /* "" if it has none */
bool spv_is_by_value(const spv_inst *parameter);
/* The larger of `natural` and the id's Alignment decoration. */
uint32_t spv_alignment(const spv_inst *in, uint32_t id, uint32_t natural);

/* types.c */
void spv_add_type(us_arena *arena, const spv_inst *in);
const spv_type *spv_scalar_of(const spv_type *type); /* a vector's element, else the type */
spv_member spv_member_of(const spv_inst *in, const spv_type *composite, uint64_t index);
int64_t spv_signed(const spv_constant *number);

/* constants.c */
void spv_add_constant(us_arena *arena, const spv_inst *in, const us_source *source);
void spv_continue_constant(us_arena *arena, const spv_inst *in, spv_constant *composite);
/* Into zeros. `block` is the address of the module's variables. */
void spv_write_constant(const spv_constant *constant, uint64_t block, unsigned char *bytes);

/* parse.c */
void spv_parse(us_module *module, spv_unit *unit, const us_source *source, const us_escape *escape);

/* link.c */
void spv_link(us_module *module, bool partial, const us_escape *escape);
void spv_place_variables(us_module *module, const us_escape *escape);

/* kernels.c */
void spv_describe(us_module *module, us_module_entry *entry, const us_escape *escape);

#include "compiler/cpu/records.h"

#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <string.h>

/* How far apart, in instructions, the accesses of one record may be. */
enum { REACH = 128 };

/* An address as base + index * scale + offset. */
typedef struct {
    LLVMValueRef base, index;
    int64_t scale, offset;
} place;

static place place_of(const us_ir *ir, LLVMValueRef pointer)
{
    place at = {0};
    at.base = us_strip_offset(ir, pointer, &at.offset);
    if (us_opcode(at.base) != LLVMGetElementPtr || LLVMGetNumOperands(at.base) != 2)
        return at;
    at.scale = us_gep_term_of(ir, at.base, 1).scale;
    at.index = LLVMGetOperand(at.base, 1);
    at.base = LLVMGetOperand(at.base, 0);
    if ((us_opcode(at.index) == LLVMSExt || us_opcode(at.index) == LLVMZExt) &&
        LLVMTypeOf(LLVMGetOperand(at.index, 0)) == ir->i32)
        at.index = LLVMGetOperand(at.index, 0);
    LLVMOpcode op = us_opcode(at.index);
    bool sums = (op == LLVMAdd && (LLVMTypeOf(at.index) == ir->i64 || LLVMGetNSW(at.index))) ||
                (op == LLVMOr && LLVMGetIsDisjoint(at.index));
    if (sums && LLVMIsAConstantInt(LLVMGetOperand(at.index, 1)) &&
        us_constant_operand(at.index, 1) < US_MAX_FIELDS) {
        at.offset += (int64_t)us_constant_operand(at.index, 1) * at.scale;
        at.index = LLVMGetOperand(at.index, 0);
    }
    return at;
}

typedef struct {
    const us_shapes *s;
    place origin;
    int64_t size, stride;

} family;

/* True if `in` accesses a field in the same row of records; *field counts from the origin's. */
static bool is_member(const family *f, LLVMValueRef in, int64_t *field)
{
    const us_ir *ir = f->s->kernel->ir;
    if (!us_is_plain_access(in) || (int64_t)us_size_of(ir, us_access_type(in)) != f->size)
        return false;
    LLVMTypeRef type = us_access_type(in);
    us_shape shape = us_shape_of(f->s, us_access_pointer(in));
    place at = place_of(ir, us_access_pointer(in));
    *field = (at.offset - f->origin.offset) / f->size;
    return at.base == f->origin.base && at.index == f->origin.index &&
           at.scale == f->origin.scale && (at.offset - f->origin.offset) % f->size == 0 &&
           shape.kind <= US_SHAPE_ADDRESS && shape.stride == f->stride &&
           us_scalar_type(type) == type &&
           (us_is_float(type) || type == LLVMIntTypeInContext(ir->context, 8 * f->size));
}

static bool are_apart(const us_ir *ir, LLVMValueRef a, LLVMValueRef b)
{
    LLVMValueRef own = us_get_metadata(ir, a, "alias.scope"),
                 others = us_get_metadata(ir, b, "noalias");
    for (int i = 0; own && others && LLVMGetNumOperands(own) == 1 && i < LLVMGetNumOperands(others);
         i++)
        if (LLVMGetOperand(others, i) == LLVMGetOperand(own, 0))
            return true;
    return false;
}

/* Records are counted from the lowest field that the block accesses, so all members agree. */
static int64_t record_number(int64_t field, int64_t first, int64_t count)
{
    return field >= first ? (field - first) / count : -1 - (first - field - 1) / count;
}

/* The next store of the record, if the stores up to `store` can wait for it. `low` is the record's
 * first field, and `pending` has a bit for each field that has been put off. */
static LLVMValueRef next_store(const family *f, LLVMValueRef store, int64_t low, unsigned pending,
                               int64_t *field)
{
    LLVMValueRef in = store;
    for (int i = 0; i < REACH && (in = LLVMGetNextInstruction(in)); i++) {
        bool member =
            is_member(f, in, field) && record_number(*field, low, f->stride / f->size) == 0;
        if (member && pending >> (*field - low) & 1)
            return NULL;
        if (member && us_opcode(in) == LLVMStore)
            return in;
        if (!member && !us_is_pure(in) &&
            !(us_is_plain_access(in) && are_apart(f->s->kernel->ir, store, in)))
            return NULL;
    }
    return NULL;
}

/* Splits the record's stores, from the top of the block, into runs that are written together. */
static void group_stores(const family *f, LLVMValueRef store, int64_t low, us_record *record)
{
    LLVMValueRef in = LLVMGetFirstInstruction(LLVMGetInstructionParent(store));
    for (int64_t field;; in = LLVMGetNextInstruction(in)) {
        if (us_opcode(in) != LLVMStore || !is_member(f, in, &field) ||
            record_number(field, low, record->field_count) != 0)
            continue;
        LLVMValueRef values[US_MAX_FIELDS] = {0};
        unsigned pending = 0;
        for (LLVMValueRef next = in; next;) {
            in = next;
            values[field - low] = LLVMGetOperand(in, 0);
            pending |= 1U << (field - low);
            next = next_store(f, in, low, pending, &field);
            if (in != store)
                continue;
            record->deferred = next != NULL;
            memcpy(record->values, values, sizeof values);
            return;
        }
    }
}

us_record us_record_of(const us_shapes *s, LLVMValueRef access)
{
    const us_ir *ir = s->kernel->ir;
    LLVMValueRef pointer = us_access_pointer(access);
    family f = {s, place_of(ir, pointer), (int64_t)us_size_of(ir, us_access_type(access)),
                us_shape_of(s, pointer).stride};
    us_record record = {.field_count = f.stride / f.size, .extent = 1};
    int64_t field, first = 0;
    if (!is_member(&f, access, &field)) {
        record.values[0] = us_opcode(access) == LLVMStore ? LLVMGetOperand(access, 0) : NULL;
        return record;
    }
    US_EACH_IN_BLOCK (LLVMGetInstructionParent(access), in) {
        if (is_member(&f, in, &field) && field < first)
            first = field;
    }
    int64_t count = record.field_count, low = first + record_number(0, first, count) * count;
    record.start = record.field = -low;
    US_EACH_IN_BLOCK (LLVMGetInstructionParent(access), in) {
        if (!is_member(&f, in, &field) || record_number(field, low, count) != 0)
            continue;
        record.start = us_min(record.start, field - low);
        record.extent = us_max(record.extent, field - low + 1);
        record.anchor_field = record.anchor ? record.anchor_field : field - low;
        record.anchor = record.anchor ? record.anchor : us_access_pointer(in);
    }
    if (us_opcode(access) == LLVMStore)
        group_stores(&f, access, low, &record);
    return record;
}

/* simplify.c: leaves the checks few forms of access to know.
 *
 *   before:  memcpy(%to, %from, %n)      after:  a loop of loads and stores
 *            load <8 x float>                    8 loads of a float
 *
 * Variables become values first, so that pointers can be traced also in unoptimised code. Nothing
 * here removes the last access to any byte of global or local memory. */
#include "compiler/check/checker.h"
#include "compiler/ir/passes.h"

enum { UNROLLED_PIECES = 8, SROA_ROUNDS = 2 };

static bool is_transfer(LLVMValueRef in)
{
    return us_is_intrinsic(in, "llvm.memcpy") || us_is_intrinsic(in, "llvm.memmove") ||
           us_is_intrinsic(in, "llvm.memset");
}

/* The largest piece, up to 4 bytes, that is known to divide the length. */
static unsigned piece_size(LLVMValueRef length)
{
    uint64_t factor = 1;
    if (LLVMIsAConstantInt(length))
        factor = LLVMConstIntGetZExtValue(length);
    else if (us_opcode(length) == LLVMMul && LLVMIsAConstantInt(LLVMGetOperand(length, 1)))
        factor = us_constant_operand(length, 1);
    else if (us_opcode(length) == LLVMShl && LLVMIsAConstantInt(LLVMGetOperand(length, 1)))
        factor = UINT64_C(1) << (us_constant_operand(length, 1) & 63);
    return factor % 4 == 0 ? 4 : factor % 2 == 0 ? 2 : 1;
}

static LLVMValueRef load_at(us_ir *ir, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef offset)
{
    LLVMValueRef load = LLVMBuildLoad2(ir->builder, type, us_byte_offset(ir, base, offset), "");
    LLVMSetAlignment(load, 1);
    return load;
}

static LLVMValueRef store_at(us_ir *ir, LLVMValueRef value, LLVMValueRef base, LLVMValueRef offset)
{
    LLVMValueRef store = LLVMBuildStore(ir->builder, value, us_byte_offset(ir, base, offset));
    LLVMSetAlignment(store, 1);
    return store;
}

static LLVMValueRef source_piece(us_ir *ir, LLVMValueRef call, unsigned size, LLVMValueRef offset)
{
    LLVMTypeRef type = LLVMIntTypeInContext(ir->context, 8 * size);
    LLVMValueRef source = LLVMGetOperand(call, 1);
    if (!us_is_intrinsic(call, "llvm.memset"))
        return load_at(ir, type, source, offset);
    return LLVMBuildMul(ir->builder, LLVMBuildZExtOrBitCast(ir->builder, source, type, ""),
                        us_const_int(type, 0x01010101), "");
}

static void lower_to_loop(us_ir *ir, LLVMValueRef call, unsigned size)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef to = LLVMGetOperand(call, 0), zero = us_i64(ir, 0), step = us_i64(ir, size);
    LLVMBasicBlockRef after = LLVMGetInstructionParent(call), head = us_split_before(ir, call);
    LLVMPositionBuilderAtEnd(b, head);
    LLVMValueRef length = LLVMBuildZExtOrBitCast(b, LLVMGetOperand(call, 2), ir->i64, "");
    LLVMBasicBlockRef body = us_new_block(ir);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, length, zero, ""), after, body);

    LLVMPositionBuilderAtEnd(b, body);
    LLVMValueRef done = LLVMBuildPhi(b, ir->i64, "");
    LLVMValueRef next = LLVMBuildAdd(b, done, step, ""), offset = done;
    if (us_is_intrinsic(call, "llvm.memmove")) {
        LLVMValueRef backward = LLVMBuildICmp(b, LLVMIntUGT, to, LLVMGetOperand(call, 1), "");
        offset = LLVMBuildSelect(b, backward, LLVMBuildSub(b, length, next, ""), done, "");
    }
    store_at(ir, source_piece(ir, call, size, offset), to, offset);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntULT, next, length, ""), body, after);
    LLVMAddIncoming(done, (LLVMValueRef[]){zero, next}, (LLVMBasicBlockRef[]){head, body}, 2);
}

static void lower_transfer(us_ir *ir, LLVMValueRef call)
{
    LLVMValueRef length = LLVMGetOperand(call, 2);
    uint64_t size = piece_size(length);
    uint64_t count = LLVMIsAConstantInt(length) ? us_constant_operand(call, 2) / size : UINT64_MAX;
    if (count > UNROLLED_PIECES) {
        lower_to_loop(ir, call, size);
    } else {
        LLVMValueRef pieces[UNROLLED_PIECES];
        us_build_before(ir, call);
        for (uint64_t i = 0; i < count; i++)
            pieces[i] = source_piece(ir, call, size, us_i64(ir, (int64_t)(i * size)));
        for (uint64_t i = 0; i < count; i++)
            store_at(ir, pieces[i], LLVMGetOperand(call, 0), us_i64(ir, (int64_t)(i * size)));
    }
    us_replace(call, NULL);
}

/* 0 for a type that is accessed whole. */
static unsigned part_count(const us_ir *ir, LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    case LLVMArrayTypeKind: return LLVMGetArrayLength2(type);
    case LLVMVectorTypeKind:
        return us_size_of(ir, type) > US_CHECK_MAX_BYTES ? LLVMGetVectorSize(type) : 0;
    default: return 0;
    }
}

static LLVMTypeRef part_of(const us_ir *ir, LLVMTypeRef type, unsigned index, uint64_t *offset)
{
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind) {
        *offset += LLVMOffsetOfElement(ir->layout, type, index);
        return LLVMStructGetTypeAtIndex(type, index);
    }
    *offset += index * LLVMABISizeOfType(ir->layout, LLVMGetElementType(type));
    return LLVMGetElementType(type);
}

static LLVMValueRef load_parts(us_ir *ir, LLVMTypeRef type, LLVMValueRef base, uint64_t offset)
{
    unsigned count = part_count(ir, type);
    if (!count)
        return us_size_of(ir, type) ? load_at(ir, type, base, us_i64(ir, (int64_t)offset))
                                    : LLVMConstNull(type);
    LLVMValueRef whole = LLVMGetPoison(type);
    for (unsigned i = 0; i < count; i++) {
        uint64_t at = offset;
        LLVMTypeRef part_type = part_of(ir, type, i, &at);
        LLVMValueRef part = load_parts(ir, part_type, base, at);
        whole = LLVMGetTypeKind(type) == LLVMVectorTypeKind
                    ? LLVMBuildInsertElement(ir->builder, whole, part, us_i32(ir, i), "")
                    : LLVMBuildInsertValue(ir->builder, whole, part, i, "");
    }
    return whole;
}

static void store_parts(us_ir *ir, LLVMValueRef value, LLVMValueRef base, uint64_t offset)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    unsigned count = part_count(ir, type);
    if (!count && us_size_of(ir, type))
        store_at(ir, value, base, us_i64(ir, (int64_t)offset));
    for (unsigned i = 0; i < count; i++) {
        uint64_t at = offset;
        part_of(ir, type, i, &at);
        store_parts(ir,
                    LLVMGetTypeKind(type) == LLVMVectorTypeKind
                        ? LLVMBuildExtractElement(ir->builder, value, us_i32(ir, i), "")
                        : LLVMBuildExtractValue(ir->builder, value, i, ""),
                    base, at);
    }
}

static bool is_split(const us_ir *ir, LLVMTypeRef type)
{
    return part_count(ir, type) || !us_size_of(ir, type);
}

static void split_accesses(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (is_transfer(in)) {
            lower_transfer(ir, in);
        } else if (us_opcode(in) == LLVMLoad && is_split(ir, LLVMTypeOf(in))) {
            us_build_before(ir, in);
            us_replace(in, load_parts(ir, LLVMTypeOf(in), LLVMGetOperand(in, 0), 0));
        } else if (us_opcode(in) == LLVMStore && is_split(ir, LLVMTypeOf(LLVMGetOperand(in, 0)))) {
            us_build_before(ir, in);
            store_parts(ir, LLVMGetOperand(in, 0), LLVMGetOperand(in, 1), 0);
            us_replace(in, NULL);
        }
    }
}

/* LLVM must not reason that the bugs which we look for cannot happen. */
static void drop_promises(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_opcode(in) == LLVMGetElementPtr)
            LLVMGEPSetNoWrapFlags(in, 0);
    }
}

/* SROA deletes an access that is plainly outside its variable, unless the offset is hidden. */
static void keep_stray_accesses(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        LLVMValueRef pointer = us_access_pointer(in);
        int64_t offset;
        LLVMValueRef base = pointer ? us_strip_offset(ir, pointer, &offset) : NULL;
        if (!base || us_opcode(base) != LLVMAlloca || !LLVMIsAConstantInt(LLVMGetOperand(base, 0)))
            continue;
        if (offset >= 0 && offset + us_size_of(ir, us_access_type(in)) <= us_fixed_size(ir, base))
            continue;
        us_build_before(ir, in);
        LLVMValueRef hidden = LLVMBuildFreeze(ir->builder, us_i64(ir, offset), "");
        LLVMSetOperand(in, us_access_pointer_index(in), us_byte_offset(ir, base, hidden));
    }
}

void us_check_simplify(us_ir *ir)
{
    drop_promises(ir);
    us_ir_passes(ir, "function(mem2reg)");
    /* In unoptimised code, an index becomes a constant only once the variable that holds it has
     * gone. */
    for (unsigned round = 0; round < SROA_ROUNDS; round++) {
        keep_stray_accesses(ir);
        us_ir_passes(ir, "function(sroa,instsimplify)");
    }
    us_check_settle_orders(ir);
    split_accesses(ir);
    keep_stray_accesses(ir);
    /* A load that is hoisted now is checked once; a guarded one can no longer be moved. Stores that
     * are overwritten at once must go: for a hierarchical kernel, DPC++ has all items clear and
     * then fill one local object, which is harmless only because they end with the same values. */
    us_ir_passes(ir, "function(sroa,scalarizer,instsimplify," US_DROP_UNREACHABLE ",dce,dse,"
                     "loop-mssa(loop-rotate,licm<no-allowspeculation>),instsimplify,lcssa)");
    drop_promises(ir);
}

/* private.c: shadows for private arrays, which the run-time never sees.
 *
 * An array whose address stays in plain sight gets a second array, with the shadow of each element.
 * It is vectorized like any other private variable. Other arrays count as defined. */
#include "compiler/check/checker.h"
#include "support/numbers.h"

/* Each work-item must mark all elements undefined, so large arrays are left out. */
enum { MAX_ELEMENTS = 256, MAX_ELEMENTS_IN_ACCESS = 4 };

struct us_private_array {
    LLVMValueRef shadows;
    uint64_t element, count;
};

/* Finds the sizes of the accesses through `pointer`. Returns false if it is used otherwise. */
static bool find_sizes(us_checker *checker, LLVMValueRef array, LLVMValueRef pointer, us_map *seen,
                       uint64_t *sizes)
{
    if (us_map_get(seen, pointer))
        return true;
    us_map_put(checker->ir, seen, pointer, pointer);
    US_EACH_USE (pointer, use) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = us_opcode(user);
        if (opcode == LLVMGetElementPtr || opcode == LLVMPHI || opcode == LLVMSelect) {
            if (us_check_provenance(checker, user)->only != array ||
                !find_sizes(checker, array, user, seen, sizes))
                return false;
        } else if (us_is_plain_access(user) &&
                   (opcode == LLVMLoad || LLVMGetOperand(user, 0) != pointer)) {
            uint64_t size = us_size_of(checker->ir, us_access_type(user));
            if (!us_is_power_of_two(size))
                return false;
            *sizes |= size;
        } else if (opcode != LLVMICmp && !us_is_intrinsic(user, "llvm.lifetime")) {
            return false;
        }
    }
    return true;
}

static void mark_undefined(us_checker *checker, const us_private_array *array)
{
    us_ir *ir = checker->ir;
    LLVMPositionBuilderAtEnd(ir->builder, us_split_before(ir, checker->prologue_end));
    us_counted_loop loop = us_begin_loop(ir, us_i64(ir, 0), us_i64(ir, (int64_t)array->count), 1);
    LLVMBuildStore(ir->builder, us_i32(ir, (1 << array->element) - 1),
                   LLVMBuildGEP2(ir->builder, ir->i32, array->shadows, &loop.counter, 1, ""));
    us_end_loop(ir, &loop);
    LLVMBuildBr(ir->builder, LLVMGetInstructionParent(checker->prologue_end));
}

static us_private_array *shadow_array(us_checker *checker, LLVMValueRef variable)
{
    us_ir *ir = checker->ir;
    us_private_array *array = US_NEW(&ir->arena, us_private_array, 1);
    us_map seen = {0};
    uint64_t sizes = 0;
    if (!find_sizes(checker, variable, variable, &seen, &sizes) || !sizes)
        return array;
    array->element = sizes & -sizes;
    array->count = us_fixed_size(ir, variable) / array->element;
    if (!array->count || array->count > MAX_ELEMENTS ||
        sizes >= array->element * 2 * MAX_ELEMENTS_IN_ACCESS)
        return array;
    us_build_before(ir, checker->prologue_end);
    array->shadows = us_variable(ir, LLVMArrayType2(ir->i32, array->count));
    US_PUSH(&ir->arena, checker->private_list, array);
    return array;
}

const us_private_array *us_private_array_of(us_checker *checker, LLVMValueRef access)
{
    const us_provenance *from = us_check_provenance(checker, us_access_pointer(access));
    if (!us_provenance_is_fixed(from) || us_opcode(from->only) != LLVMAlloca)
        return NULL;
    us_private_array *array = us_map_get(&checker->private_arrays, from->only);
    if (!array) {
        array = shadow_array(checker, from->only);
        us_map_put(checker->ir, &checker->private_arrays, from->only, array);
    }
    return array->shadows ? array : NULL;
}

LLVMValueRef us_access_private_shadow(us_checker *checker, LLVMValueRef access, LLVMValueRef stored)
{
    us_ir *ir = checker->ir;
    LLVMBuilderRef b = ir->builder;
    const us_private_array *array = us_private_array_of(checker, access);
    LLVMValueRef offset = us_check_bound(checker, us_access_pointer(access), US_OFFSET);
    us_build_before(ir, access);
    LLVMValueRef first = LLVMBuildUDiv(b, offset, us_i64(ir, (int64_t)array->element), "");
    LLVMValueRef last = us_i64(ir, (int64_t)array->count - 1), loaded = us_i32(ir, 0);
    LLVMValueRef bits = us_shadow_of_bytes(ir, (1u << array->element) - 1);
    for (uint64_t i = 0; i < us_size_of(ir, us_access_type(access)) / array->element; i++) {
        /* An index that is out of bounds has its own report. */
        LLVMValueRef index = LLVMBuildAdd(b, first, us_i64(ir, (int64_t)i), "");
        index = us_intrinsic(ir, "llvm.umin", US_VALUES(index, last));
        LLVMValueRef cell = LLVMBuildGEP2(b, ir->i32, array->shadows, &index, 1, "");
        LLVMValueRef distance = us_i32(ir, (int64_t)(i * array->element));
        if (stored)
            LLVMBuildStore(b, LLVMBuildAnd(b, LLVMBuildLShr(b, stored, distance, ""), bits, ""),
                           cell);
        else
            loaded = LLVMBuildOr(
                b, loaded, LLVMBuildShl(b, LLVMBuildLoad2(b, ir->i32, cell, ""), distance, ""), "");
    }
    return loaded;
}

void us_start_private_shadows(us_checker *checker)
{
    for (unsigned i = 0; i < checker->private_list.count; i++)
        mark_undefined(checker, checker->private_list.at[i]);
}

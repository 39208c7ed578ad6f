/* memory.c: tells LLVM where each pointer starts, so that it can infer the space of each access.
 *
 *   before:  %p = load ptr, args        after:  %g = load ptr addrspace(1), args
 *                                               %p = addrspacecast %g
 *            %l = us.LOCAL_MEMORY(64, n)        %l = addrspacecast @us_static_local + 64 */
#include "compiler/format.h"
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

#include <stddef.h>
#include <string.h>

/* CUDA's limit for shared memory that is not dynamic. */
enum { STATIC_LOCAL_LIMIT = (48 << 10) - US_PTX_OWN_LOCAL_BYTES };

static LLVMValueRef generic(us_ir *ir, LLVMValueRef pointer)
{
    return LLVMBuildAddrSpaceCast(ir->builder, pointer, ir->ptr, "");
}

static LLVMValueRef declare_array(us_ir *ir, const char *name, uint64_t bytes, unsigned space)
{
    LLVMValueRef array =
        LLVMAddGlobalInAddressSpace(ir->module, LLVMArrayType2(ir->i8, bytes), name, space);
    LLVMSetAlignment(array, US_LOCAL_ALIGN);
    return array;
}

LLVMValueRef us_ptx_shared_array(us_ir *ir, const char *name, uint64_t bytes)
{
    LLVMValueRef array = LLVMGetNamedGlobal(ir->module, name);
    if (!array) {
        array = declare_array(ir, name, bytes, US_SPACE_SHARED);
        LLVMSetInitializer(array, LLVMGetUndef(LLVMGlobalGetValueType(array)));
        LLVMSetLinkage(array, LLVMInternalLinkage);
    }
    return generic(ir, array);
}

static LLVMValueRef local_memory(us_ptx_kernel *k, LLVMValueRef offset)
{
    us_ir *ir = k->ir;
    uint64_t bytes = ir->info->local_bytes, start = us_round_up(bytes, US_LOCAL_ALIGN);
    if (bytes > STATIC_LOCAL_LIMIT) {
        if (k->standalone)
            us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                       "kernel %s declares %u bytes of local memory, and a PTX file holds %d",
                       ir->info->name, ir->info->local_bytes, STATIC_LOCAL_LIMIT);
        k->traits.dynamic_local_start = start;
    } else if (LLVMIsAConstantInt(offset) && LLVMConstIntGetZExtValue(offset) < bytes) {
        return us_byte_offset(ir, us_ptx_shared_array(ir, "us_static_local", bytes), offset);
    } else {
        offset = LLVMBuildSub(ir->builder, offset, us_i32(ir, (int64_t)start), "");
    }
    LLVMValueRef array = LLVMGetNamedGlobal(ir->module, "us_local");
    array = array ? array : declare_array(ir, "us_local", 0, US_SPACE_SHARED);
    return us_byte_offset(ir, generic(ir, array), offset);
}

static const char *first_contents(us_ptx_kernel *k, uint64_t address)
{
    char *image = US_NEW(&k->ir->arena, char, us_module_variables_size(k->module));
    us_module_variables_init(k->module, address, image);
    return image;
}

/* A PTX file has no block of variables: each is the driver's, under its own name. */
static LLVMValueRef module_variable(us_ptx_kernel *k, uint64_t offset, uint64_t size)
{
    us_ir *ir = k->ir;
    const char *name = us_text(ir, "us_variable_%llu", (unsigned long long)offset);
    for (unsigned i = k->module->variables.count; i--;)
        if (k->module->variables.at[i].offset == offset)
            name = k->module->variables.at[i].name;
    LLVMValueRef variable = declare_array(ir, "", size, US_SPACE_GLOBAL);
    us_ptx_name(ir, variable, name);

    const char *contents = first_contents(k, 0) + offset;
    if (memcmp(contents, first_contents(k, US_LOCAL_ALIGN) + offset, size) != 0)
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "variable %s starts as an address, which a PTX file cannot hold", name);
    LLVMSetInitializer(variable, LLVMConstStringInContext2(ir->context, contents, size, true));
    LLVMSetLinkage(variable, LLVMWeakAnyLinkage); /* the kernels of a file share it */
    return variable;
}

static LLVMValueRef variable(us_ptx_kernel *k, us_map *declared, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    LLVMValueRef offset = LLVMGetOperand(call, 0);
    if (!k->standalone) {
        LLVMValueRef block =
            LLVMBuildIntToPtr(ir->builder, us_ptx_grid_field(ir, offsetof(us_ptx_grid, variables)),
                              LLVMPointerTypeInContext(ir->context, US_SPACE_GLOBAL), "");
        return us_byte_offset(ir, generic(ir, block), offset);
    }
    if (!us_map_get(declared, offset))
        us_map_put(ir, declared, offset,
                   module_variable(k, us_constant_operand(call, 0), us_constant_operand(call, 1)));
    return generic(ir, us_map_get(declared, offset));
}

/* The host can only pass addresses of global memory. */
static LLVMValueRef global_argument(us_ir *ir, LLVMValueRef load)
{
    LLVMValueRef global =
        LLVMBuildLoad2(ir->builder, LLVMPointerTypeInContext(ir->context, US_SPACE_GLOBAL),
                       LLVMGetOperand(load, 0), "");
    LLVMSetAlignment(global, LLVMGetAlignment(load));
    us_copy_metadata(ir, load, global, "align");
    us_copy_metadata(ir, load, global, "invariant.load");
    return generic(ir, global);
}

void us_ptx_lower_memory(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    us_map declared = {0};
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_builtin builtin = us_builtin_of(in);
        us_build_before(ir, in);
        if (builtin == US_LOCAL_MEMORY)
            us_replace(in, local_memory(k, LLVMGetOperand(in, 0)));
        else if (builtin == US_VARIABLE)
            us_replace(in, variable(k, &declared, in));
        else if (builtin == US_IS_LOCAL || builtin == US_IS_PRIVATE)
            us_replace(in, us_intrinsic(ir,
                                        builtin == US_IS_LOCAL ? "llvm.nvvm.isspacep.shared"
                                                               : "llvm.nvvm.isspacep.local",
                                        US_VALUES(LLVMGetOperand(in, 0))));
        else if (LLVMTypeOf(in) == ir->ptr && us_argument_offset(ir, in) >= 0)
            us_replace(in, global_argument(ir, in));
    }
}

/* The pointer that an instruction writes through; NULL if it writes nothing. Sets *unknown if it
 * may write anything, or may see what others write while the kernel runs. */
static LLVMValueRef written_by(LLVMValueRef in, bool *unknown)
{
    if (us_is_intrinsic(in, "llvm.memcpy") || us_is_intrinsic(in, "llvm.memmove") ||
        us_is_intrinsic(in, "llvm.memset"))
        return LLVMGetOperand(in, 0);
    if (us_is_plain_access(in))
        return us_opcode(in) == LLVMStore ? us_access_pointer(in) : NULL;
    *unknown |= us_opcode(in) == LLVMFence ||
                (us_access_pointer(in) && (us_opcode(in) == LLVMAtomicCmpXchg ||
                                           LLVMGetOrdering(in) != LLVMAtomicOrderingMonotonic));
    return us_access_pointer(in);
}

void us_ptx_mark_read_only(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    const us_specialization *known = &k->variant->known;
    bool written[US_KNOWN_POINTERS + 1] = {false}; /* by allocation; 0 is any */
    US_EACH_INSTRUCTION (ir->kernel, in) {
        LLVMValueRef pointer = written_by(in, &written[0]);
        LLVMValueRef root = pointer ? us_pointer_root(pointer) : NULL;
        if (root && (us_opcode(root) == LLVMAlloca || us_builtin_of(root) == US_LOCAL_MEMORY))
            continue;
        written[us_known_allocation(ir, known, root)] |= pointer != NULL;
    }
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (written[0] || us_opcode(in) != LLVMLoad || !us_is_plain_access(in))
            continue;
        unsigned allocation =
            us_known_allocation(ir, known, us_pointer_root(us_access_pointer(in)));
        if (allocation && !written[allocation])
            us_set_metadata(ir, in, "invariant.load", NULL, 0);
    }
}

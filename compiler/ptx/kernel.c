/* kernel.c: the entry, functions, and the instructions that move between blocks. */
#include "compiler/ir/passes.h"
#include "compiler/ptx/reader.h"

#include <llvm-c/DebugInfo.h>

#define EXIT "us.ptx.exit"

enum { MAX_INLINED = 256 };

static LLVMBasicBlockRef block_at(ptx_reader *r, const ptx_operand *label)
{
    PTX_REQUIRE(r, label->form == PTX_NAME && ptx_defined(label->symbol)->kind == PTX_LABEL,
                "needs a label");
    LLVMBasicBlockRef block = us_map_get(&r->body.places, ptx_defined(label->symbol));
    if (!block) {
        block = LLVMAppendBasicBlockInContext(r->ir->context, r->body.function, "");
        us_map_put(r->ir, &r->body.places, ptx_defined(label->symbol), block);
    }
    return block;
}

/* For what follows a jump, which only a label can make reachable. */
static us_term go_on_unreached(us_ir *ir)
{
    LLVMPositionBuilderAtEnd(ir->builder, us_new_block(ir));
    return NULL;
}

us_term ptx_read_branch(ptx_reader *r)
{
    LLVMBuildBr(r->ir->builder, block_at(r, ptx_operand_at(r, 0)));
    return go_on_unreached(r->ir);
}

us_term ptx_read_branch_table(ptx_reader *r)
{
    const ptx_operand *name = ptx_operand_at(r, 1);
    PTX_REQUIRE(r, name->form == PTX_NAME && ptx_defined(name->symbol)->kind == PTX_LABEL_LIST,
                "needs a list of labels");
    const ptx_operand *labels = &ptx_defined(name->symbol)->values;
    us_term index = ptx_get_at(r, 0, &ptx_b32);
    us_term table = LLVMBuildSwitch(r->ir->builder, index, block_at(r, &labels->items.at[0]),
                                    labels->items.count);
    for (unsigned i = 1; i < labels->items.count; i++)
        LLVMAddCase(table, us_i32(r->ir, i), block_at(r, &labels->items.at[i]));
    return go_on_unreached(r->ir);
}

us_term ptx_read_end(ptx_reader *r)
{
    us_ir *ir = r->ir;
    if (r->s->op == PTX_OP_exit)
        us_call(ir, EXIT, ir->none, NULL, 0);
    else if (r->s->op != PTX_OP_ret)
        us_call_builtin(ir, US_TRAP, NULL);
    LLVMBuildRetVoid(ir->builder);
    return go_on_unreached(ir);
}

us_term ptx_read_nothing(__attribute__((unused)) ptx_reader *r)
{
    return NULL;
}

us_term ptx_read_arithmetic(ptx_reader *r)
{
    if (ptx_has(r->s, PTX_u16x2) || ptx_has(r->s, PTX_s16x2))
        return ptx_read_integer_pair(r);
    return ptx_is_real(ptx_type_at(r, 0)) ? ptx_read_real(r) : ptx_read_integer(r);
}

static LLVMMetadataRef location_of(ptx_reader *r, const ptx_origin *origin, unsigned depth)
{
    const us_lines *lines = &r->lines;
    if (!origin)
        return us_lines_location(lines, r->body.subprogram, lines->no_file, 0, 0, NULL);
    LLVMMetadataRef location = us_map_get(&r->body.locations, origin);
    if (location)
        return location;
    LLVMMetadataRef file = us_lines_file(lines, origin->path), site = NULL;
    if (origin->inlined_at && depth < MAX_INLINED)
        site = location_of(r, origin->inlined_at, depth + 1);
    location = us_lines_location(
        lines, site ? us_lines_function(lines, "", "", file, 0) : r->body.subprogram, file,
        origin->line, origin->column, site);
    us_map_put(r->ir, &r->body.locations, origin, location);
    return location;
}

static void locate(ptx_reader *r, const ptx_origin *origin)
{
    if (r->lines.builder)
        LLVMSetCurrentDebugLocation2(r->ir->builder, location_of(r, origin, 0));
}

static void read_statement(ptx_reader *r)
{
#define X(name, handler, fewest, most) ptx_read_##handler,
    static us_term (*const handlers[])(ptx_reader *) = {PTX_OPCODES(X)};
#undef X
    us_ir *ir = r->ir;
    const ptx_statement *s = r->s;
    if (s->op == PTX_OP_LABEL) {
        LLVMBasicBlockRef block = block_at(r, s->operands);
        LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(ir->builder));
        LLVMBuildBr(ir->builder, block);
        LLVMPositionBuilderAtEnd(ir->builder, block);
        return;
    }
    locate(r, s->origin);
    LLVMBasicBlockRef pending = s->guard ? us_begin_if(ir, ptx_get(r, s->guard, &ptx_pred)) : NULL;
    us_term value = handlers[s->op](r);
    if (value)
        ptx_put(r, ptx_operand_at(r, 0), value, s->types[0] && s->types[0]->class == PTX_SIGNED);
    if (pending)
        us_end_if(ir, pending);
}

static void begin_body(ptx_reader *r, us_term function, const char *name)
{
    r->body = (ptx_body){.function = function};
    if (r->lines.builder) {
        r->body.subprogram = us_lines_function(&r->lines, name, name, r->lines.no_file, 0);
        LLVMSetSubprogram(function, r->body.subprogram);
    }
    locate(r, NULL);
}

static us_term zeroed_variable(us_ir *ir, LLVMTypeRef type)
{
    us_term variable = us_variable(ir, type);
    LLVMBuildStore(ir->builder, LLVMConstNull(type), variable);
    return variable;
}

static void read_function(ptx_reader *r, const ptx_function *function)
{
    us_ir *ir = r->ir;
    begin_body(r, ptx_declare_function(r, function), function->symbol->name);
    LLVMPositionBuilderAtEnd(ir->builder,
                             LLVMAppendBasicBlockInContext(ir->context, r->body.function, ""));
    r->body.carry = zeroed_variable(ir, ir->i1);
    r->body.clock = zeroed_variable(ir, ir->i64);
    for (unsigned i = 0; i < ptx_slot_count(function); i++)
        us_map_put(ir, &r->body.places, ptx_slot_of(function, i),
                   LLVMGetParam(r->body.function, i));
    for (unsigned i = 0; i < function->statements.count; i++) {
        r->s = &function->statements.at[i];
        read_statement(r);
    }
    LLVMBuildRetVoid(ir->builder);
}

/* Cooperative groups rely on the driver to have done so. */
static void clear_reserved_shared(ptx_reader *r, const ptx_symbol *variable)
{
    us_ir *ir = r->ir;
    LLVMBasicBlockRef pending =
        us_begin_if(ir, t_int_is(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), LLVMIntEQ, 0));
    LLVMBuildMemSet(ir->builder, ptx_variable_address(r, variable), us_const_int(ir->i8, 0),
                    us_i64(ir, (int64_t)variable->size), variable->align);
    us_end_if(ir, pending);
    us_call_builtin(ir, US_BARRIER, (us_term[]){us_i32(ir, 0)});
}

static void build_entry(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_begin_kernel(ir);
    begin_body(r, ir->kernel, ir->info->name);
    uint32_t count = ir->info->param_count;
    us_term *slots = US_NEW(&ir->arena, us_term, count + 1);
    for (uint32_t i = 0; i < count; i++)
        slots[i] =
            us_byte_offset(ir, LLVMGetParam(ir->kernel, 0), us_i64(ir, ir->info->params[i].offset));

    if (r->kernel->reserved_shared)
        clear_reserved_shared(r, r->kernel->reserved_shared);
    LLVMBasicBlockRef pending = NULL;
    if (r->kernel->with_offset) {
        us_term any = us_i64(ir, 0);
        slots[count] = us_variable(ir, LLVMArrayType2(ir->i32, 3));
        for (int i = 0; i < 3; i++) {
            us_term offset = us_call_builtin(ir, US_GLOBAL_OFFSET, (us_term[]){us_i32(ir, i)});
            LLVMBuildStore(ir->builder, t_resize(ir, offset, ir->i32, false),
                           us_byte_offset(ir, slots[count], us_i64(ir, 4 * i)));
            any = t_or(ir, any, offset);
        }
        pending = us_begin_if(ir, t_int_is(ir, any, LLVMIntNE, 0));
        ptx_build_call(r, r->kernel->with_offset, slots);
        pending = us_begin_else(ir, pending);
    }
    ptx_build_call(r, r->kernel->function, slots);
    if (pending)
        us_end_if(ir, pending);
    LLVMBuildRetVoid(ir->builder);
}

static void end_threads_at_exits(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (!us_is_intrinsic(in, EXIT))
            continue;
        us_split_before(ir, in);
        LLVMBuildRetVoid(ir->builder);
        us_replace(in, NULL);
    }
}

void us_ptx_read(us_ir *ir, const us_module_entry *kernel, bool lines)
{
    ptx_reader r = {
        .ir = ir, .escape = {ir->log, &ir->result, &ir->failed}, .kernel = kernel->detail};
    for (unsigned i = 0; i < r.kernel->shared.count; i++)
        us_map_put(ir, &r.globals, r.kernel->shared.at[i].variable, &r.kernel->shared.at[i]);
    if (lines)
        r.lines = us_lines_begin(ir);
    build_entry(&r);
    for (unsigned i = 0; i < r.called.count; i++)
        read_function(&r, r.called.at[i]);
    if (lines)
        us_lines_end(&r.lines);
    us_ir_verify(ir);

    ptx_remove_recursion(ir);
    us_ir_inline(ir);
    ptx_add_stack(ir);
    end_threads_at_exits(ir);
    us_ir_passes(ir, "function(" US_DROP_UNREACHABLE ",sroa<preserve-cfg>)");
    ptx_settle_nans(ir);
    ptx_recover_global_ids(ir);
    ptx_recover_pointers(ir);
    ptx_relax_first_guesses(ir);
}

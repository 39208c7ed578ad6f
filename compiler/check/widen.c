/* widen.c: builds the checks' calls for a whole vector of work-items.
 *
 * Each has a short test for the common case, scalar where the addresses are affine, and behind it
 * at most one call for all lanes. Lanes travel in the context, which keeps the call small. */
#include "compiler/check/checker.h"
#include "compiler/ir/masked.h"
#include "support/numbers.h"

#include <stddef.h>
#include <string.h>

/* Wider strides are tested lane by lane, so that no span can overflow. */
enum { MAX_STRIDE = 1 << 24 };

typedef struct {
    us_ir *ir;
    LLVMValueRef call, context, mask;
    const us_lanes *arguments;
    unsigned width;
} widening;

static bool is_affine(const widening *w, const us_lanes *lanes)
{
    return w->width == 1 ||
           (lanes->base && lanes->stride >= -MAX_STRIDE && lanes->stride <= MAX_STRIDE);
}

static bool is_uniform(const widening *w, const us_lanes *lanes)
{
    return w->width == 1 || (lanes->base && !lanes->stride);
}

static int64_t stride_of(const widening *w, const us_lanes *lanes)
{
    return w->width > 1 && is_affine(w, lanes) ? lanes->stride : 0;
}

static LLVMValueRef as_number(const widening *w, LLVMValueRef value)
{
    us_ir *ir = w->ir;
    if (LLVMTypeOf(value) == ir->ptr)
        return LLVMBuildPtrToInt(ir->builder, value, ir->i64, "");
    if (LLVMTypeOf(value) == LLVMVectorType(ir->ptr, w->width))
        return LLVMBuildPtrToInt(ir->builder, value, LLVMVectorType(ir->i64, w->width), "");
    return value;
}

/* Lane 0 of an affine argument. It may be poison if no lane is active, and we branch on it. */
static LLVMValueRef base_of(const widening *w, const us_lanes *lanes)
{
    LLVMBuilderRef b = w->ir->builder;
    LLVMValueRef base =
        lanes->base ? lanes->base : LLVMBuildExtractElement(b, lanes->vector, us_i32(w->ir, 0), "");
    return LLVMBuildFreeze(b, as_number(w, base), "");
}

static LLVMValueRef vector_of(const widening *w, const us_lanes *lanes)
{
    return LLVMBuildFreeze(w->ir->builder, as_number(w, lanes->vector), "");
}

static LLVMValueRef lane_bits(const widening *w, LLVMValueRef mask)
{
    us_ir *ir = w->ir;
    LLVMValueRef bits =
        LLVMBuildBitCast(ir->builder, mask, LLVMIntTypeInContext(ir->context, w->width), "");
    return LLVMBuildZExtOrBitCast(ir->builder, bits, ir->i64, "");
}

static LLVMValueRef none_active(const widening *w, LLVMValueRef lanes)
{
    LLVMBuilderRef b = w->ir->builder;
    return LLVMBuildIsNull(b, lane_bits(w, LLVMBuildAnd(b, lanes, w->mask, "")), "");
}

static LLVMValueRef field(const widening *w, LLVMValueRef object, size_t offset)
{
    return us_byte_offset(w->ir, object, us_i64(w->ir, (int64_t)offset));
}

static LLVMValueRef load_field(const widening *w, LLVMTypeRef type, LLVMValueRef object,
                               size_t offset)
{
    LLVMValueRef load = LLVMBuildLoad2(w->ir->builder, type, field(w, object, offset), "");
    LLVMSetAlignment(load, sizeof(uint64_t));
    return load;
}

static void stage(const widening *w, size_t offset, LLVMValueRef vector)
{
    LLVMSetAlignment(LLVMBuildStore(w->ir->builder, vector, field(w, w->context, offset)),
                     sizeof(uint64_t));
}

/* Whether each active lane of `pointers` is in [base, base + room). `base` and `room` are scalars.
 * For affine pointers the inactive lanes count too. */
static LLVMValueRef all_inside(const widening *w, const us_lanes *pointers, LLVMValueRef base,
                               LLVMValueRef room, bool room_allows_for_span)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    if (!is_affine(w, pointers)) {
        LLVMValueRef offsets =
            LLVMBuildSub(b, vector_of(w, pointers), us_splat(ir, base, w->width), "");
        return none_active(w,
                           LLVMBuildICmp(b, LLVMIntUGE, offsets, us_splat(ir, room, w->width), ""));
    }
    int64_t span = stride_of(w, pointers) * (w->width - 1);
    LLVMValueRef lowest = base_of(w, pointers);
    if (span < 0)
        lowest = LLVMBuildAdd(b, lowest, us_i64(ir, span), "");
    if (span && !room_allows_for_span)
        room =
            us_intrinsic(ir, "llvm.usub.sat", US_VALUES(room, us_i64(ir, span < 0 ? -span : span)));
    return LLVMBuildICmp(b, LLVMIntULT, LLVMBuildSub(b, lowest, base, ""), room, "");
}

/* Goes on in a block that runs only if `usual` is false. */
static us_fork begin_rare(const widening *w, LLVMValueRef usual)
{
    us_fork fork = {.usual = LLVMGetInsertBlock(w->ir->builder)};
    fork.join = us_new_block(w->ir);
    fork.rare = us_new_block(w->ir);
    us_mark_likely(w->ir, LLVMBuildCondBr(w->ir->builder, usual, fork.join, fork.rare), true);
    LLVMPositionBuilderAtEnd(w->ir->builder, fork.rare);
    return fork;
}

static LLVMValueRef end_rare(const widening *w, const us_fork *fork, LLVMValueRef usual,
                             LLVMValueRef rare)
{
    LLVMBasicBlockRef last = LLVMGetInsertBlock(w->ir->builder);
    LLVMBuildBr(w->ir->builder, fork->join);
    LLVMPositionBuilderAtEnd(w->ir->builder, fork->join);
    return rare ? us_phi_of_two(w->ir, usual, fork->usual, rare, last) : NULL;
}

static uint32_t new_window(us_ir *ir)
{
    LLVMValueRef counter = LLVMGetNamedGlobal(ir->module, US_CHECK_WINDOW_COUNT);
    uint32_t count = LLVMConstIntGetZExtValue(LLVMGetInitializer(counter));
    LLVMSetInitializer(counter, us_i32(ir, count + 1));
    return count;
}

/* Affine lanes are made anew from their base, so that the usual way needs no vector of them. */
static LLVMValueRef addresses_of(const widening *w, const us_lanes *pointers)
{
    if (!is_affine(w, pointers))
        return vector_of(w, pointers);
    LLVMValueRef steps[US_CHECK_LANES];
    for (unsigned lane = 0; lane < w->width; lane++)
        steps[lane] = us_i64(w->ir, lane * stride_of(w, pointers));
    return LLVMBuildAdd(w->ir->builder, us_splat(w->ir, base_of(w, pointers), w->width),
                        LLVMConstVector(steps, w->width), "");
}

static LLVMValueRef widen_each(const widening *w)
{
    LLVMBuilderRef b = w->ir->builder;
    LLVMValueRef offsets =
        LLVMBuildSub(b, addresses_of(w, &w->arguments[1]), vector_of(w, &w->arguments[2]), "");
    return LLVMBuildICmp(b, LLVMIntULT, offsets, vector_of(w, &w->arguments[3]), "");
}

/* Returns one answer for all lanes. */
static LLVMValueRef widen_inside(const widening *w)
{
    LLVMBuilderRef b = w->ir->builder;
    const us_lanes *pointers = &w->arguments[1], *base = &w->arguments[2], *room = &w->arguments[3];
    us_fork fork = {0};
    if (is_affine(w, pointers) && is_uniform(w, base) && is_uniform(w, room)) {
        LLVMValueRef whole = all_inside(w, pointers, base_of(w, base), base_of(w, room), false);
        if (!stride_of(w, pointers) || LLVMIsConstant(w->mask))
            return whole;
        fork = begin_rare(w, whole);
    }
    LLVMValueRef active = none_active(w, LLVMBuildNot(b, widen_each(w), ""));
    return fork.join ? end_rare(w, &fork, us_const_int(w->ir->i1, 1), active) : active;
}

/* LLVM takes quadratic time to lower masked loads of one lane. The context can always be read. */
static LLVMValueRef load_one_lane(const widening *w, LLVMTypeRef type, LLVMValueRef mask)
{
    LLVMBuilderRef b = w->ir->builder;
    LLVMValueRef active = LLVMBuildExtractElement(b, mask, us_i32(w->ir, 0), "");
    LLVMValueRef address = LLVMBuildSelect(b, active, w->arguments[1].base, w->context, "");
    LLVMValueRef load = LLVMBuildLoad2(b, type, address, "");
    LLVMSetAlignment(load, 1);
    return LLVMBuildSelect(b, active, LLVMBuildFreeze(b, load, ""), LLVMConstNull(type), "");
}

static LLVMValueRef widen_load(const widening *w)
{
    us_ir *ir = w->ir;
    const us_lanes *pointers = &w->arguments[1];
    LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(w->call), w->width);
    LLVMValueRef mask = LLVMBuildAnd(ir->builder, w->mask, vector_of(w, &w->arguments[2]), "");
    if (w->width == 1)
        return load_one_lane(w, type, mask);
    bool contiguous = stride_of(w, pointers) == (int64_t)us_size_of(ir, LLVMTypeOf(w->call));
    LLVMValueRef address = contiguous ? pointers->base
                                      : LLVMBuildIntToPtr(ir->builder, addresses_of(w, pointers),
                                                          LLVMTypeOf(pointers->vector), "");
    LLVMValueRef load = us_build_masked(
        ir, &(us_masked_access){type, address, mask, .otherwise = LLVMConstNull(type)}, 1);
    /* LLVM 22 may otherwise move the load down to a select, past stores. */
    return LLVMBuildFreeze(ir->builder, load, "");
}

static LLVMValueRef widen_view(const widening *w)
{
    us_ir *ir = w->ir;
    uint32_t slot = new_window(ir) % US_CHECK_RECENT;
    LLVMValueRef recent = load_field(w, ir->ptr, w->context,
                                     offsetof(us_check_context, recent) + slot * sizeof(void *));
    LLVMValueRef base = load_field(w, ir->i64, recent, offsetof(us_view, base));
    LLVMValueRef size = load_field(w, ir->i64, recent, offsetof(us_view, size));
    LLVMValueRef usual = us_splat(ir, recent, w->width);
    us_fork fork = begin_rare(w, all_inside(w, &w->arguments[1], base, size, false));

    stage(w, offsetof(us_check_context, addresses), vector_of(w, &w->arguments[1]));
    us_call(ir, "us_host_check_views", ir->none,
            US_VALUES(w->context, us_i32(ir, slot), lane_bits(w, w->mask)));
    LLVMValueRef found =
        load_field(w, LLVMTypeOf(usual), w->context, offsetof(us_check_context, addresses));
    return end_rare(w, &fork, usual, LLVMBuildSelect(ir->builder, w->mask, found, usual, ""));
}

static LLVMValueRef lane_of(const widening *w, const us_lanes *lanes, LLVMValueRef lane)
{
    LLVMBuilderRef b = w->ir->builder;
    if (!is_affine(w, lanes))
        return LLVMBuildExtractElement(b, vector_of(w, lanes), lane, "");
    LLVMValueRef base = base_of(w, lanes);
    LLVMValueRef distance = LLVMBuildMul(b, lane, us_i64(w->ir, stride_of(w, lanes)), "");
    return LLVMBuildAdd(b, base, LLVMBuildTruncOrBitCast(b, distance, LLVMTypeOf(base), ""), "");
}

static void widen_first(const widening *w, const char *function)
{
    us_ir *ir = w->ir;
    LLVMValueRef bits = lane_bits(w, w->mask);
    us_fork fork = begin_rare(w, LLVMBuildIsNull(ir->builder, bits, ""));
    LLVMValueRef lane = us_intrinsic(ir, "llvm.cttz", US_VALUES(bits, us_const_int(ir->i1, 1)));
    unsigned count = LLVMGetNumArgOperands(w->call);
    LLVMValueRef arguments[count];
    arguments[0] = w->context;
    for (unsigned i = 1; i < count; i++)
        arguments[i] = lane_of(w, &w->arguments[i], lane);
    us_call(ir, function, ir->none, arguments, count);
    end_rare(w, &fork, NULL, NULL);
}

/* For calls whose arguments begin (context, SITE, pointer, item). */
static LLVMValueRef call_for_lanes(const widening *w, const char *function, LLVMTypeRef result,
                                   us_check_call about, LLVMValueRef extra)
{
    us_ir *ir = w->ir;
    const us_lanes *pointers = &w->arguments[2], *items = &w->arguments[3];
    LLVMValueRef address = us_i64(ir, 0), item = us_i64(ir, 0);
    about.site = us_constant_operand(w->call, 1);
    about.stride = stride_of(w, pointers);
    about.width = w->width;
    if (is_affine(w, pointers)) {
        address = base_of(w, pointers);
    } else {
        about.flags |= US_CALL_ADDRESSES;
        stage(w, offsetof(us_check_context, addresses), vector_of(w, pointers));
    }
    if (w->width == 1 || stride_of(w, items) == 1) {
        item = base_of(w, items);
    } else {
        about.flags |= US_CALL_ITEMS;
        stage(w, offsetof(us_check_context, items), vector_of(w, items));
    }
    LLVMValueRef constant = us_check_constant(ir, NULL, &about, sizeof about);
    LLVMValueRef arguments[] = {w->context, constant, address, item, lane_bits(w, w->mask), extra};
    return us_call(ir, function, result, arguments, US_COUNT(arguments) - !extra);
}

/* Counts the access if it is the next step of the window's stream, and returns whether it is. */
static LLVMValueRef take_step(const widening *w, LLVMValueRef window, LLVMValueRef allowed)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef next = load_field(w, ir->i64, window, offsetof(us_window, next));
    LLVMValueRef left = load_field(w, ir->i32, window, offsetof(us_window, steps_left));
    LLVMValueRef terms[] = {
        LLVMBuildICmp(b, LLVMIntEQ, base_of(w, &w->arguments[2]), next, ""),
        LLVMBuildICmp(b, LLVMIntEQ, lane_bits(w, w->mask),
                      load_field(w, ir->i64, window, offsetof(us_window, lanes)), ""),
        LLVMBuildIsNotNull(b, left, ""),
        LLVMBuildIsNotNull(b, load_field(w, ir->i64, window, offsetof(us_window, cannot_race)), ""),
    };
    for (size_t i = 0; i < US_COUNT(terms); i++)
        allowed = LLVMBuildAnd(b, allowed, terms[i], "");
    us_fork fork = begin_rare(w, LLVMBuildNot(b, allowed, ""));
    us_mark_likely(ir, LLVMGetBasicBlockTerminator(fork.usual), false);
    LLVMValueRef step = load_field(w, ir->i64, window, offsetof(us_window, step));
    LLVMBuildStore(b, LLVMBuildAdd(b, next, step, ""), field(w, window, offsetof(us_window, next)));
    LLVMBuildStore(b, LLVMBuildSub(b, left, us_i32(ir, 1), ""),
                   field(w, window, offsetof(us_window, steps_left)));
    end_rare(w, &fork, NULL, NULL);
    return allowed;
}

static LLVMValueRef widen_access(const widening *w)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMTypeRef shadows_type = LLVMVectorType(ir->i32, w->width);
    LLVMValueRef defined = LLVMConstNull(shadows_type), stored = w->arguments[5].vector;
    us_check_call about = {.window = new_window(ir)};
    bool has_shadows = !LLVMIsNull(LLVMGetOperand(w->call, 5));
    LLVMValueRef stores_defined = us_const_int(ir->i1, 1);
    if (has_shadows)
        stores_defined = none_active(w, LLVMBuildIsNotNull(b, LLVMBuildFreeze(b, stored, ""), ""));

    us_fork fork = {0}, stream = {0};
    if (us_constant_operand(w->call, 4)) {
        about.flags |= US_CALL_WINDOW;
        LLVMValueRef window = field(
            w, w->context, offsetof(us_check_context, windows) + about.window * sizeof(us_window));
        LLVMValueRef begin = load_field(w, ir->i64, window, offsetof(us_window, begin));
        LLVMValueRef room = load_field(w, ir->i64, window, offsetof(us_window, room));
        LLVMValueRef quiet = all_inside(w, &w->arguments[2], begin, room, true);
        fork = begin_rare(w, LLVMBuildAnd(b, quiet, stores_defined, ""));
        if (w->width > 1 && stride_of(w, &w->arguments[2]) > 0)
            stream = begin_rare(w, take_step(w, window, stores_defined));
    }

    if (has_shadows)
        stage(w, offsetof(us_check_context, shadows), stored);
    if (LLVMGetNumArgOperands(w->call) > 6)
        stage(w, offsetof(us_check_context, values), w->arguments[6].vector);
    LLVMValueRef undefined = LLVMBuildZExt(b, LLVMBuildNot(b, stores_defined, ""), ir->i32, "");
    LLVMValueRef put = call_for_lanes(w, "us_host_check_access", ir->i32, about, undefined);
    LLVMValueRef shadows = NULL;
    if (LLVMTypeOf(w->call) == ir->i32) {
        shadows = load_field(w, shadows_type, w->context, offsetof(us_check_context, shadows));
        shadows = LLVMBuildSelect(b, LLVMBuildIsNull(b, put, ""), defined, shadows, "");
    }
    if (stream.join)
        shadows = end_rare(w, &stream, defined, shadows);
    return fork.join ? end_rare(w, &fork, defined, shadows) : shadows;
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

LLVMValueRef us_check_widen(us_ir *ir, LLVMValueRef call, const us_lanes *arguments,
                            LLVMValueRef mask, unsigned width)
{
    widening w = {ir, call, arguments[0].base, mask, arguments, width};
    if (!w.context)
        w.context = LLVMBuildExtractElement(ir->builder, arguments[0].vector, us_i32(ir, 0), "");
    const char *name = us_callee_name(call);
    if (starts_with(name, US_CALL_INSIDE))
        return us_splat(ir, widen_inside(&w), width);
    if (starts_with(name, US_CALL_EACH))
        return widen_each(&w);
    if (starts_with(name, US_CALL_LOAD))
        return widen_load(&w);
    if (starts_with(name, US_CALL_VIEW))
        return widen_view(&w);
    if (starts_with(name, US_CALL_ACCESS))
        return widen_access(&w);
    if (starts_with(name, US_CHECK_FIRST))
        widen_first(&w, name + strlen(US_CHECK_FIRST));
    else
        call_for_lanes(&w, "us_host_check_order", ir->none, (us_check_call){0}, NULL);
    return NULL;
}

double us_check_cycles(LLVMValueRef call, unsigned width, int64_t stride, bool affine)
{
    /* An open window costs as much as a test, but most of them are shut for a while. */
    enum { TEST = 1, WINDOW = 5, CALL = 30, LANE = 8 };
    if (us_is_intrinsic(call, "us.check.pure"))
        return affine ? TEST : TEST + width / 4.0;
    double whole = affine && stride >= 0 && stride <= US_CHECK_MAX_BYTES / 2
                       ? CALL
                       : CALL + LANE * (width - 1);
    bool has_window = us_is_intrinsic(call, US_CALL_ACCESS) && us_constant_operand(call, 4);
    return has_window ? WINDOW + whole / 8 : whole;
}

LLVMValueRef us_check_pointer(LLVMValueRef call)
{
    return LLVMGetOperand(
        call,
        us_is_intrinsic(call, "us.check.pure") || us_is_intrinsic(call, US_CALL_LOAD) ? 1 : 2);
}

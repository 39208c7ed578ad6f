/* math.c: chooses for each math function between a short form, SLEEF and the C library.
 *
 *   before:  %y = call @us.math.sin.f32(%x)     after:  %fast = ...
 *                                                       if (|%x| is huge)
 *                                                           %slow = call @us.math.rare.sin.f32(%x)
 *                                                       %y = phi %fast, %slow */
#include "compiler/cpu/math.h"

#include "compiler/cpu/math_forms.h"

#include <math.h>
#include <string.h>

#define PREFIX "us.math."
#define RARE "rare."
#define STEP "step."

enum { MAX_ARGUMENTS = 2, MAX_LANES = 64 };

static US_MATH_FORM(divide)
{
    return t_div(ir, a[0], a[1]);
}

static US_MATH_FORM(square_root)
{
    return t_sqrt(ir, a[0]);
}

static US_MATH_FORM(rsqrt)
{
    return us_is_single(ir, a[0]) ? us_call_step(ir, US_STEP_RSQRT, US_VALUES(a[0]))
                                  : t_div(ir, t_real(a[0], 1), t_sqrt(ir, a[0]));
}

static US_MATH_FORM(rough_exp10)
{
    return us_form_exp2(ir, (us_term[]){t_times(ir, a[0], M_LN10 / M_LN2)}, rare);
}

static US_MATH_FORM(rough_log10)
{
    return t_times(ir, us_form_log(ir, a, rare), M_LOG10E);
}

typedef struct {
    const char *name;
    us_term (*form)(us_ir *ir, const us_term *a, us_term *rare);
    const char *sleef; /* its class of accuracy, as in Sleef_sinf16_u10 */
    bool floats_only;  /* doubles go to SLEEF */
    double limit;      /* if not 0: SLEEF 3.5 goes wrong for larger arguments, which are rare */
} function;

/* A rare case goes to SLEEF if the row names a class and a form, and else to the C library. */
static const function functions[] = {
    {"acos", .sleef = "u35"},
    {"acosh", .sleef = "u10", .limit = 0x1p60},
    {"asin", .sleef = "u35"},
    {"asinh", .sleef = "u10", .limit = 0x1p60},
    {"atan", .sleef = "u35"},
    {"atan2", .sleef = "u35"},
    {"atanh", .sleef = "u10"},
    {"cbrt", .sleef = "u10"},
    {"cos", us_form_cos, .sleef = "u10"},
    {"cosh", .form = us_form_cosh},
    {"erf", us_form_erf, .sleef = "u10", .floats_only = true},
    {"erfc", .sleef = "u15"},
    {"exp", .form = us_form_exp},
    {"exp10", .sleef = "u10"},
    {"exp2", .form = us_form_exp2},
    {"expm1", .form = us_form_expm1},
    {"fmod", .form = us_form_fmod},
    {"hypot", .sleef = "u35"},
    {"lgamma", .sleef = "u10"},
    {"log", .form = us_form_log},
    {"log10", .sleef = "u10"},
    {"log1p", .sleef = "u10", .limit = 0x1p60},
    {"log2", .form = us_form_log2},
    {"pow", us_form_pow, .sleef = "u10", .floats_only = true},
    {"remainder", .form = us_form_remainder},
    {"rsqrt", .form = rsqrt},
    {"sin", us_form_sin, .sleef = "u10"},
    {"sinh", .form = us_form_sinh},
    {"tan", us_form_tan, .sleef = "u10"},
    {"tanh", .form = us_form_tanh},
    {"tgamma", .sleef = "u10", .limit = 30},
    /* These have no rare case. */
    {"native_cos", .form = us_form_cos},
    {"native_divide", .form = divide},
    {"native_exp", .form = us_form_exp},
    {"native_exp10", .form = rough_exp10},
    {"native_exp2", .form = us_form_exp2},
    {"native_log", .form = us_form_log},
    {"native_log10", .form = rough_log10},
    {"native_log2", .form = us_form_log2},
    {"native_rsqrt", .form = rsqrt},
    {"native_sin", .form = us_form_sin},
    {"native_sqrt", .form = square_root},
    {"native_tan", .form = us_form_tan},
};

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* Of us.math.NAME.f32. */
static const char *name_of(us_ir *ir, us_term call)
{
    const char *name = us_callee_name(call) + strlen(PREFIX);
    return us_text(ir, "%.*s", (int)(strrchr(name, '.') - name), name);
}

static const function *find(us_ir *ir, const char *name)
{
    for (size_t i = 0; i < US_COUNT(functions); i++)
        if (!strcmp(functions[i].name, name))
            return &functions[i];
    us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "the CPU has no math function %s", name);
}

/* Pure, but not to be moved out from under its condition. */
static us_term call_library(us_ir *ir, const char *name, us_term *arguments, unsigned count)
{
    us_term call = us_call(ir, name, LLVMTypeOf(arguments[0]), arguments, count);
    us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "memory", 0);
    us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "willreturn", 0);
    return call;
}

/* The builder is before `next`. */
static us_term unless_rare(us_ir *ir, us_term next, const function *f, us_term *arguments,
                           unsigned count, us_term usual, us_term rare)
{
    LLVMBasicBlockRef rest = LLVMGetInstructionParent(next), head = us_split_before(ir, next);
    LLVMBasicBlockRef slow = us_new_block(ir);
    us_mark_likely(ir, LLVMBuildCondBr(ir->builder, rare, slow, rest), false);
    LLVMPositionBuilderAtEnd(ir->builder, slow);
    LLVMTypeRef type = LLVMTypeOf(usual);
    us_term exact = call_library(
        ir, us_text(ir, PREFIX RARE "%s.%s", f->name, us_type_suffix(ir, type)), arguments, count);
    LLVMBuildBr(ir->builder, rest);
    us_build_before(ir, next);
    us_term result = LLVMBuildPhi(ir->builder, type, "");
    LLVMAddIncoming(result, (us_term[]){usual, exact}, (LLVMBasicBlockRef[]){head, slow}, 2);
    return result;
}

static void expand(us_ir *ir, us_term call)
{
    const function *f = find(ir, name_of(ir, call));
    us_term arguments[MAX_ARGUMENTS] = {LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)};
    unsigned count = LLVMGetNumArgOperands(call);
    us_term result, rare = NULL;
    us_build_before(ir, call);
    if (f->form && (us_is_single(ir, call) || !f->floats_only)) {
        result = f->form(ir, arguments, &rare);
    } else if (f->limit != 0) {
        result = us_call_math(ir, f->name, arguments, count);
        rare = t_is(ir, t_abs(ir, arguments[0]), LLVMRealOGT, f->limit);
    } else {
        return;
    }
    if (rare && !starts_with(f->name, "native_"))
        result = unless_rare(ir, call, f, arguments, count, result, rare);
    us_replace(call, result);
}

void us_cpu_inline_math(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (starts_with(us_callee_name(in), PREFIX))
            expand(ir, in);
}

unsigned us_cpu_math_cost(LLVMValueRef call)
{
    const char *name = us_callee_name(call) + strlen(PREFIX);
    if (starts_with(name, STEP))
        return starts_with(name, STEP "rsqrt") ? 6 : 2;
    return 80;
}

/* `count` lanes of `value` from `first` on, repeating its last if it has too few. */
static us_term take_lanes(us_ir *ir, us_term value, unsigned first, unsigned count)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type == t_element(type))
        return count == 1 ? value : us_splat(ir, value, count);
    if (count == 1)
        return LLVMBuildExtractElement(ir->builder, value, us_i32(ir, first), "");
    if (count == t_lanes(type))
        return value;
    us_term picks[MAX_LANES];
    for (unsigned i = 0; i < count; i++)
        picks[i] = us_i32(ir, (int64_t)us_min(first + i, t_lanes(type) - 1));
    return LLVMBuildShuffleVector(ir->builder, value, value, LLVMConstVector(picks, count), "");
}

/* `count` is a power of two. */
static us_term join(us_ir *ir, us_term *pieces, unsigned count)
{
    LLVMTypeRef type = LLVMTypeOf(pieces[0]);
    if (count == 1)
        return pieces[0];
    if (type == t_element(type)) {
        us_term vector = LLVMGetPoison(LLVMVectorType(type, count));
        for (unsigned i = 0; i < count; i++)
            vector = LLVMBuildInsertElement(ir->builder, vector, pieces[i], us_i32(ir, i), "");
        return vector;
    }
    us_term picks[MAX_LANES];
    for (unsigned i = 0; i < count * t_lanes(type); i++)
        picks[i] = us_i32(ir, i);
    return LLVMBuildShuffleVector(ir->builder, join(ir, pieces, count / 2),
                                  join(ir, pieces + count / 2, count / 2),
                                  LLVMConstVector(picks, count * t_lanes(type)), "");
}

/* Every width uses the same code, a register at a time, and so gets the same bits. */
LLVMValueRef us_cpu_build_math(us_ir *ir, LLVMValueRef call, LLVMValueRef *arguments,
                               unsigned width, unsigned vector_bits)
{

    const char *name = name_of(ir, call), *symbol = NULL;
    bool single = us_is_single(ir, call), is_rare = starts_with(name, RARE);
    unsigned lanes = vector_bits / (single ? 32 : 64), count = LLVMGetNumArgOperands(call);
    if (!starts_with(name, STEP)) {
        const function *f = find(ir, is_rare ? name + strlen(RARE) : name);
        if (is_rare && !(f->form && f->sleef))
            lanes = 1;
        symbol = lanes == 1
                     ? us_text(ir, "%s%s", f->name, single ? "f" : "")
                     : us_text(ir, "Sleef_%s%c%u_%s", f->name, single ? 'f' : 'd', lanes, f->sleef);
    } else if (vector_bits != 512 || !starts_with(LLVMGetTarget(ir->module), "x86_64")) {
        return us_build_step(ir, name, arguments, false);
    }

    us_term pieces[MAX_LANES] = {0};
    unsigned piece_count = us_divide_up(width, lanes);
    for (unsigned i = 0; i < piece_count; i++) {
        us_term part[MAX_ARGUMENTS] = {0};
        for (unsigned j = 0; j < count; j++)
            part[j] = take_lanes(ir, arguments[j], i * lanes, lanes);
        pieces[i] =
            symbol ? call_library(ir, symbol, part, count) : us_build_step(ir, name, part, true);
    }
    return take_lanes(ir, join(ir, pieces, piece_count), 0, width);
}

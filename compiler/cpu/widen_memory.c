/* widen_memory.c: loads and stores, in the cheapest way that the address's shape allows. */
#include "compiler/cpu/records.h"
#include "compiler/cpu/widen.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/masked.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

/* An access, and the value that it stores (NULL for a load). */
typedef struct {
    const us_widener *w;
    const us_site *site;
    LLVMValueRef stored;
    LLVMTypeRef type; /* wide */
    int64_t size;
} access;

us_access_way us_access_way_of(const us_cpu_kernel *k, LLVMValueRef in, int64_t stride)
{
    int64_t size = (int64_t)us_size_of(k->ir, us_access_type(in));
    if (stride == size || stride == -size)
        return US_ACCESS_CONTIGUOUS;
    bool near = stride > 0 && stride % size == 0 && stride <= US_MAX_FIELDS * size;
    /* Without cheap masks, keeping out of the gaps costs more than separate accesses. */
    bool maskable =
        k->target.has_masks ||
        (us_opcode(in) == LLVMLoad ? stride <= 4 * size : size >= 4 && stride <= 2 * size);
    return near && maskable ? US_ACCESS_SPREAD : US_ACCESS_SEPARATE;
}

static LLVMValueRef like_original(const access *a, LLVMValueRef built)
{
    static const char *const kinds[] = {"alias.scope", "noalias", "invariant.load"};
    us_ir *ir = a->w->ir;
    bool is_call = us_opcode(built) == LLVMCall;
    for (size_t i = 0; i < US_COUNT(kinds) - is_call; i++)
        us_copy_metadata(ir, a->site->in, built, kinds[i]);
    if (!is_call)
        LLVMSetAlignment(built, us_min(LLVMGetAlignment(a->site->in), a->size));
    return built;
}

/* `address` is one pointer for consecutive elements, or a vector of pointers. */
static LLVMValueRef transfer(const access *a, LLVMTypeRef type, LLVMValueRef stored,
                             LLVMValueRef address, LLVMValueRef mask)
{
    us_ir *ir = a->w->ir;
    bool separate = LLVMTypeOf(address) != ir->ptr;
    if (!separate && mask == LLVMConstAllOnes(LLVMTypeOf(mask)))
        return like_original(a, stored ? LLVMBuildStore(ir->builder, stored, address)
                                       : LLVMBuildLoad2(ir->builder, type, address, ""));

    LLVMValueRef call =
        us_build_masked(ir, &(us_masked_access){type, address, mask, .stored = stored},
                        us_min(LLVMGetAlignment(a->site->in), a->size));
    like_original(a, call);
    /* LLVM 22 merges a masked load into a select on the same mask, even across a store. */
    return stored || separate ? call : LLVMBuildFreeze(ir->builder, call, "");
}

static int mirrored(int lane, int width)
{
    return width - 1 - lane;
}

static LLVMValueRef reverse(const access *a, LLVMValueRef vector)
{
    return us_permute(a->w->ir, vector, NULL, a->w->width, mirrored, (int)a->w->width);
}

static LLVMValueRef backward(const access *a, LLVMValueRef base)
{
    us_ir *ir = a->w->ir;
    LLVMValueRef lowest = us_advance(a->w, base, us_i32(ir, a->w->width - 1), -a->size);
    LLVMValueRef done = transfer(a, a->type, a->stored ? reverse(a, a->stored) : NULL, lowest,
                                 reverse(a, a->site->mask));
    return a->stored ? NULL : reverse(a, done);
}

/* Whole aligned vectors may skip the cache, and so need not be read first. */
static void stream(const access *a, LLVMValueRef base)
{
    us_ir *ir = a->w->ir;
    int64_t bytes = (int64_t)us_min(a->size * a->w->width, a->w->kernel->target.vector_bits / 8);
    LLVMValueRef low = LLVMBuildAnd(ir->builder, LLVMBuildPtrToInt(ir->builder, base, ir->i64, ""),
                                    us_i64(ir, bytes - 1), "");
    LLVMBasicBlockRef pending = us_begin_if(ir, LLVMBuildIsNull(ir->builder, low, ""));
    LLVMValueRef store = transfer(a, a->type, a->stored, base, a->site->mask);
    LLVMSetAlignment(store, bytes);
    us_set_metadata(ir, store, "nontemporal", US_VALUES(us_i32(ir, 1)));
    /* Or LLVM would merge the two stores, and drop the hint. */
    LLVMSetVolatile(store, true);
    pending = us_begin_else(ir, pending);
    transfer(a, a->type, a->stored, base, a->site->mask);
    us_end_if(ir, pending);
}

static bool is_local(const access *a)
{
    return us_pointer_root(us_access_pointer(a->site->in)) ==
           LLVMGetParam(a->w->shapes->cfg->function, US_ITEM_LOCAL);
}

/* Without mask registers, a masked store is many times slower than a plain one. */
static void store_if_full(const access *a, LLVMValueRef base)
{
    us_ir *ir = a->w->ir;
    LLVMValueRef idle = LLVMBuildNot(ir->builder, a->site->mask, "");
    LLVMBasicBlockRef pending = us_begin_if(ir, us_any(a->w, idle));
    LLVMBasicBlockRef after = us_begin_if_reached(a->w, a->site);
    transfer(a, a->type, a->stored, base, a->site->mask);
    us_end_if(ir, after);
    pending = us_begin_else(ir, pending);
    transfer(a, a->type, a->stored, base, LLVMConstAllOnes(LLVMTypeOf(idle)));
    us_end_if(ir, pending);
}

static int stretched(int lane, int count)
{
    return lane / count;
}

/* In the next two, `both` is the number of fields times PAIR, plus a field or a width. */
enum { PAIR = 2 * US_MAX_WIDTH };
static int field_of_each(int lane, int both)
{
    return lane * (both / PAIR) + both % PAIR;
}

static int interleaved(int lane, int both)
{
    return lane % (both / PAIR) * (both % PAIR) + lane / (both / PAIR);
}

static LLVMValueRef interleave(const access *a, const us_record *record, LLVMTypeRef field_type)
{
    us_ir *ir = a->w->ir;
    unsigned width = a->w->width;
    LLVMValueRef parts[US_MAX_FIELDS];
    for (unsigned i = 0; i < US_MAX_FIELDS; i++)
        parts[i] =
            record->values[i]
                ? LLVMBuildBitCast(ir->builder, us_wide(a->w, record->values[i], a->site->copy),
                                   field_type, "")
                : LLVMGetPoison(field_type);
    return us_permute(ir, us_concatenate(ir, parts, record->field_count), NULL,
                      record->field_count * width, interleaved,
                      (int)(record->field_count * PAIR + width));
}

static int shifted(int lane, int by)
{
    return lane < by ? -1 : lane - by;
}

/* All from the first record's first wanted field to the last one's last, which needs no mask. */
static LLVMValueRef load_span(const access *a, LLVMTypeRef element, unsigned length,
                              LLVMValueRef base, const us_record *record)
{
    us_ir *ir = a->w->ir;
    unsigned count = length - record->start - (record->field_count - record->extent);
    LLVMValueRef span =
        LLVMBuildLoad2(ir->builder, LLVMVectorType(element, count),
                       us_byte_offset(ir, base, us_i64(ir, a->size * record->start)), "");
    return us_permute(ir, like_original(a, span), NULL, length, shifted, (int)record->start);
}

/* One long access for a vector of records, with a mask that leaves the gaps untouched. The loads of
 * one record come out alike, so LLVM keeps one of them. */
static LLVMValueRef spread(const access *a, LLVMValueRef base)
{
    us_ir *ir = a->w->ir;
    us_record record = us_record_of(a->w->shapes, a->site->in);
    if (record.deferred)
        return NULL;
    if (record.anchor)
        base = us_byte_offset(ir, us_base(a->w, a->site, record.anchor),
                              us_i64(ir, -a->size * record.anchor_field));
    unsigned count = record.field_count, length = a->w->width * count;
    LLVMValueRef *wanted = US_NEW(&ir->arena, LLVMValueRef, length);
    for (unsigned i = 0; i < length; i++) {
        bool between = a->site->full && i >= count && i + count < length;
        wanted[i] = us_const_int(ir->i1, a->stored ? record.values[i % count] != NULL
                                                   : between || (i % count >= record.start &&
                                                                 i % count < record.extent));
    }
    LLVMValueRef mask =
        LLVMBuildAnd(ir->builder, LLVMConstVector(wanted, length),
                     us_permute(ir, a->site->mask, NULL, length, stretched, (int)count), "");
    LLVMTypeRef element = LLVMGetElementType(a->type);
    if (element != ir->ptr)
        element = LLVMIntTypeInContext(ir->context, 8 * a->size);
    LLVMValueRef stored = a->stored ? interleave(a, &record, us_wide_type(a->w, element)) : NULL;
    LLVMValueRef done = !stored && a->site->full && !a->w->kernel->target.has_masks
                            ? load_span(a, element, length, base, &record)
                            : transfer(a, LLVMVectorType(element, length), stored, base, mask);
    if (stored)
        return NULL;
    done =
        us_permute(ir, done, NULL, a->w->width, field_of_each, (int)(count * PAIR + record.field));
    return LLVMBuildBitCast(ir->builder, done, a->type, "");
}

/* With no mask and no index vector to unpack, scalar accesses beat a gather or a scatter. */
static LLVMValueRef one_by_one(const access *a, LLVMValueRef base, int64_t stride)
{
    us_ir *ir = a->w->ir;
    LLVMValueRef result = LLVMGetPoison(a->type);
    for (unsigned i = 0; i < a->w->width; i++) {
        LLVMValueRef lane = us_i32(ir, i), address = us_advance(a->w, base, lane, stride);
        if (a->stored) {
            LLVMValueRef value = LLVMBuildExtractElement(ir->builder, a->stored, lane, "");
            like_original(a, LLVMBuildStore(ir->builder, value, address));
        } else {
            LLVMValueRef value =
                LLVMBuildLoad2(ir->builder, LLVMGetElementType(a->type), address, "");
            result = us_with_lane(a->w, result, lane, like_original(a, value));
        }
    }
    return result;
}

static LLVMValueRef gather_or_scatter(const access *a)
{
    LLVMValueRef addresses =
        us_accessed_addresses(a->w, us_access_pointer(a->site->in), a->site->copy);
    return transfer(a, a->type, a->stored, addresses, a->site->mask);
}

static LLVMValueRef at_stride(const access *a, LLVMValueRef base, int64_t stride)
{
    enum { MIN_STREAMED_BYTES = 32 };
    const us_site *site = a->site;
    switch (us_access_way_of(a->w->kernel, site->in, stride)) {
    case US_ACCESS_CONTIGUOUS:
        if (stride < 0)
            return backward(a, base);
        if (site->full && us_get_metadata(a->w->ir, site->in, US_STREAMING) &&
            a->size * a->w->width >= MIN_STREAMED_BYTES)
            stream(a, base);
        else if (!site->full && a->stored && !a->w->kernel->target.has_masks && !is_local(a))
            store_if_full(a, base);
        else
            return transfer(a, a->type, a->stored, base, site->mask);
        return NULL;
    case US_ACCESS_SPREAD:
        return site->full || a->size >= 4 || a->w->kernel->target.has_masks ? spread(a, base)
                                                                            : gather_or_scatter(a);
    default: return site->full ? one_by_one(a, base, stride) : gather_or_scatter(a);
    }
}

static LLVMValueRef load_scalar(const us_widener *w, const us_site *site, LLVMValueRef address)
{
    us_ir *ir = w->ir;
    /* A copy with no active lane may hold any address. */
    if (!site->reached) {
        LLVMValueRef spare = LLVMAddGlobal(ir->module, LLVMTypeOf(site->in), "");
        LLVMSetInitializer(spare, LLVMConstNull(LLVMTypeOf(site->in)));
        LLVMSetLinkage(spare, LLVMPrivateLinkage);
        LLVMSetGlobalConstant(spare, true);
        LLVMSetAlignment(spare, LLVMGetAlignment(site->in));
        address = LLVMBuildSelect(ir->builder, us_any(w, site->mask), address, spare, "");
    }
    LLVMValueRef load = us_clone_instruction(ir, site->in);
    LLVMSetOperand(load, 0, address);
    if (!site->reached) {
        us_copy_metadata(ir, NULL, load, "noundef");
        us_copy_metadata(ir, NULL, load, "range");
    }
    return load;
}

/* Tests the guess that the addresses follow their stride. */
static LLVMValueRef at_likely_stride(const access *a, int64_t stride)
{
    const us_widener *w = a->w;
    us_ir *ir = w->ir;
    LLVMValueRef pointer = us_access_pointer(a->site->in), base = us_base(w, a->site, pointer);
    LLVMValueRef expected = us_advance(w, base, us_lane_numbers(ir, ir->i32, w->width), stride);
    LLVMValueRef strays =
        LLVMBuildICmp(ir->builder, LLVMIntNE, us_wide(w, pointer, a->site->copy), expected, "");
    strays = LLVMBuildAnd(ir->builder, LLVMBuildFreeze(ir->builder, strays, ""), a->site->mask, "");
    LLVMValueRef result = us_variable(ir, a->type);

    LLVMBasicBlockRef pending = us_begin_if(ir, us_any(w, strays));
    LLVMValueRef value = gather_or_scatter(a);
    if (!a->stored)
        LLVMBuildStore(ir->builder, value, result);
    pending = us_begin_else(ir, pending);
    value =
        stride ? at_stride(a, base, stride) : us_splat(ir, load_scalar(w, a->site, base), w->width);
    if (!a->stored)
        LLVMBuildStore(ir->builder, value, result);
    us_end_if(ir, pending);
    return LLVMBuildLoad2(ir->builder, a->type, result, "");
}

LLVMValueRef us_butterfly_of(const us_shapes *s, LLVMValueRef in, unsigned *id)
{
    const us_ir *ir = s->kernel->ir;
    LLVMValueRef pointer = us_access_pointer(in);
    if (us_opcode(pointer) != LLVMGetElementPtr || LLVMGetNumOperands(pointer) != 2 ||
        !us_is_uniform(us_shape_of(s, LLVMGetOperand(pointer, 0))) ||
        us_gep_term_of(ir, pointer, 1).scale != (int64_t)us_size_of(ir, us_access_type(in)) ||
        s->plan.width > 32)
        return NULL;
    LLVMValueRef index = LLVMGetOperand(pointer, 1);
    if (us_opcode(index) == LLVMSExt || us_opcode(index) == LLVMZExt)
        index = LLVMGetOperand(index, 0);
    if (us_opcode(index) != LLVMXor)
        return NULL;
    *id = us_is_uniform(us_shape_of(s, LLVMGetOperand(index, 0)));
    us_shape lanes = us_shape_of(s, LLVMGetOperand(index, *id));
    bool aligned = lanes.kind == US_SHAPE_EXACT && lanes.stride == 1 &&
                   lanes.zeros >= __builtin_ctz(s->plan.width);
    return aligned && us_is_uniform(us_shape_of(s, LLVMGetOperand(index, !*id))) ? index : NULL;
}

/* Exchanging lanes by `xor` is its own inverse, so loads and stores use the same permutation. */
static LLVMValueRef butterfly(const access *a, LLVMValueRef pointer, LLVMValueRef index,
                              unsigned id)
{
    const us_widener *w = a->w;
    LLVMBuilderRef b = w->ir->builder;
    LLVMValueRef step =
        LLVMBuildFreeze(b, us_as_built(w, LLVMGetOperand(index, !id), a->site->copy), "");
    LLVMValueRef first =
        LLVMBuildXor(b, us_as_built(w, LLVMGetOperand(index, id), a->site->copy), step, "");
    first = LLVMBuildAnd(b, first, us_const_int(LLVMTypeOf(first), -(int64_t)w->width), "");
    first = LLVMBuildIntCast2(b, first, w->ir->i64,
                              us_opcode(LLVMGetOperand(pointer, 1)) != LLVMZExt, "");
    LLVMValueRef base =
        us_advance(w, us_as_built(w, LLVMGetOperand(pointer, 0), a->site->copy), first, a->size);
    LLVMValueRef partners = LLVMBuildXor(
        b, us_lane_numbers(w->ir, w->ir->i32, w->width),
        us_splat(w->ir, LLVMBuildIntCast2(b, step, w->ir->i32, false, ""), w->width), "");
    LLVMValueRef mask = a->site->full ? a->site->mask : us_pick_lanes(w, a->site->mask, partners);
    LLVMValueRef done =
        transfer(a, a->type, a->stored ? us_pick_lanes(w, a->stored, partners) : NULL, base, mask);
    return a->stored ? NULL : us_pick_lanes(w, done, partners);
}

static LLVMValueRef widen_access(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMTypeRef type = us_access_type(site->in);
    uint64_t bits = LLVMSizeOfTypeInBits(ir->layout, type);
    if (!us_is_plain_access(site->in) || !us_is_lane_type(type) || bits < 8 || bits > 64 ||
        !us_is_power_of_two(bits))
        return us_widen_by_lane(w, site);

    access a = {w, site, .type = us_wide_type(w, type), .size = (int64_t)bits / 8};
    if (us_opcode(site->in) == LLVMStore)
        a.stored = us_wide(w, LLVMGetOperand(site->in, 0), site->copy);
    LLVMValueRef pointer = us_access_pointer(site->in);
    us_shape shape = us_shape_of(w->shapes, pointer);
    if (shape.kind <= US_SHAPE_ADDRESS)
        return at_stride(&a, us_base(w, site, pointer), shape.stride);
    unsigned id;
    LLVMValueRef index = us_butterfly_of(w->shapes, site->in, &id);
    if (index)
        return butterfly(&a, pointer, index, id);
    bool worth_testing =
        shape.stride ? us_access_way_of(w->kernel, site->in, shape.stride) != US_ACCESS_SEPARATE
                     : !a.stored;
    return shape.kind == US_SHAPE_LIKELY && worth_testing ? at_likely_stride(&a, shape.stride)
                                                          : gather_or_scatter(&a);
}

LLVMValueRef us_widen_load(const us_widener *w, const us_site *site)
{
    if (us_shape_of(w->shapes, site->in).kind != US_SHAPE_EXACT)
        return widen_access(w, site);
    return load_scalar(w, site, us_as_built(w, LLVMGetOperand(site->in, 0), site->copy));
}

void us_widen_store(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMValueRef value = LLVMGetOperand(site->in, 0), pointer = LLVMGetOperand(site->in, 1);
    if (!us_is_uniform(us_shape_of(w->shapes, pointer))) {
        widen_access(w, site);
        return;
    }
    /* The last active lane wins, as it would one item at a time. */
    LLVMBasicBlockRef after = us_begin_if_reached(w, site);
    LLVMValueRef idle = us_intrinsic(
        ir, "llvm.ctlz", US_VALUES(us_mask_bits(w, site->mask), LLVMConstAllOnes(ir->i1)));
    LLVMValueRef last = LLVMBuildSub(ir->builder, us_i32(ir, w->width - 1),
                                     LLVMBuildIntCast2(ir->builder, idle, ir->i32, false, ""), "");
    value = us_lane(w, value, site->copy, last);
    LLVMValueRef store = us_clone_instruction(ir, site->in);
    LLVMSetOperand(store, 0, value);
    LLVMSetOperand(store, 1, us_as_built(w, pointer, site->copy));
    us_end_if(ir, after);
}

/* A wrong address does no harm, so masks are ignored. */
LLVMValueRef us_widen_prefetch(const us_widener *w, const us_site *site)
{
    us_site all = {site->in, site->copy, .full = true, .reached = true};
    LLVMValueRef address = us_base(w, &all, LLVMGetOperand(site->in, 0));
    LLVMValueRef prefetch = us_clone_instruction(w->ir, site->in);
    LLVMSetOperand(prefetch, 0, address);
    return prefetch;
}

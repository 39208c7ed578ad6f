/* fill.c: a fill as the driver's memset, or else as a kernel of our own. */
#include "backends/cuda/transfer.h"
#include "support/numbers.h"

#include <string.h>

/* The driver repeats patterns of 1, 2 and 4 bytes only. For the others, thread x of a block holds
 * element x of a piece of the pattern, and stores it in every so many repeats of every so many
 * rows. */
enum { FILL_THREADS = 256, FILL_BLOCKS_PER_UNIT = 32 };

typedef struct {
    uint64_t to, period, repeats, pitch, rows;
    uint8_t piece[FILL_THREADS * sizeof(uint32_t)];
} fill_parameters;

#define FILL_ENTRY(bits, bytes)                                                                 \
    ".visible .entry fill" #bits "(.param .u64 to, .param .u64 period, .param .u64 repeats,\n"  \
    "    .param .u64 pitch, .param .u64 rows, .param .align 8 .b8 piece[1024]) {\n"             \
    "  .reg .pred %done; .reg .b32 %a, %b, %value;\n"                                           \
    "  .reg .b64 %to, %period, %repeats, %pitch, %rows, %at, %first, %step, %i, %row, %down;\n" \
    "  ld.param.u64 %to, [to]; ld.param.u64 %period, [period];\n"                               \
    "  ld.param.u64 %repeats, [repeats]; ld.param.u64 %pitch, [pitch];\n"                       \
    "  ld.param.u64 %rows, [rows];\n"                                                           \
    "  mov.u32 %a, %tid.x; mul.wide.u32 %i, %a, " #bytes ";\n"                                  \
    "  cvta.to.global.u64 %to, %to; add.u64 %to, %to, %i;\n"                                    \
    "  mov.u64 %at, piece; add.u64 %at, %at, %i; ld.param.u" #bits " %value, [%at];\n"          \
    "  mov.u32 %a, %tid.y; cvt.u64.u32 %first, %a; mov.u32 %b, %ntid.y;\n"                      \
    "  mov.u32 %a, %ctaid.x; mad.wide.u32 %first, %a, %b, %first;\n"                            \
    "  mov.u32 %a, %nctaid.x; mul.wide.u32 %step, %a, %b;\n"                                    \
    "  mov.u32 %a, %ctaid.y; cvt.u64.u32 %row, %a; mov.u32 %a, %nctaid.y; cvt.u64.u32 %down, "  \
    "%a;\n"                                                                                     \
    "row:\n"                                                                                    \
    "  mov.u64 %i, %first;\n"                                                                   \
    "repeat:\n"                                                                                 \
    "  setp.ge.u64 %done, %i, %repeats; @%done bra next;\n"                                     \
    "  mad.lo.u64 %at, %row, %pitch, %to; mad.lo.u64 %at, %i, %period, %at;\n"                  \
    "  st.global.u" #bits " [%at], %value; add.u64 %i, %i, %step; bra repeat;\n"                \
    "next:\n"                                                                                   \
    "  add.u64 %row, %row, %down; setp.ge.u64 %done, %row, %rows; @!%done bra row;\n"           \
    "  ret;\n"                                                                                  \
    "}\n"

static const char fill_program[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n" FILL_ENTRY(8, 1) FILL_ENTRY(32, 4);

static ur_result_t find_fill_kernel(us_unit *unit, size_t element, CUfunction *out)
{
    pthread_mutex_lock(&unit->lock);
    ur_result_t result = unit->fill_module ? UR_RESULT_SUCCESS
                                           : US_CUDA(cuModuleLoadDataEx, &unit->fill_module,
                                                     fill_program, 0, NULL, NULL);
    pthread_mutex_unlock(&unit->lock);
    US_TRY(result);
    return US_CUDA(cuModuleGetFunction, out, unit->fill_module, element == 1 ? "fill8" : "fill32");
}

static ur_result_t fill_by_kernel(us_cuda_sink *sink, const us_fill *fill, size_t element)
{
    size_t period = fill->pattern.size,
           most_blocks = sink->unit->info.compute_units * FILL_BLOCKS_PER_UNIT;
    fill_parameters parameters = {.period = period,
                                  .repeats = fill->width / period,
                                  .pitch = fill->pitch,
                                  .rows = fill->rows};
    us_cuda_grid grid = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .size = sizeof parameters};
    US_TRY(find_fill_kernel(sink->unit, element, &grid.function));
    for (size_t done = 0; done < period; done += grid.block[0] * element) {
        grid.block[0] = us_min((period - done) / element, FILL_THREADS);
        grid.block[1] = FILL_THREADS / grid.block[0];
        grid.grid[0] = us_min(us_divide_up(parameters.repeats, grid.block[1]), most_blocks);
        grid.grid[1] = us_min(fill->rows, most_blocks / grid.grid[0]);
        parameters.to = (uintptr_t)fill->to + done;
        memcpy(parameters.piece, (const char *)fill->pattern.data + done, grid.block[0] * element);
        US_TRY(us_cuda_put_grid(sink, &grid, &parameters));
    }
    return UR_RESULT_SUCCESS;
}

static bool repeats_every(us_bytes pattern, size_t period)
{
    return pattern.size % period == 0 &&
           memcmp(pattern.data, (const char *)pattern.data + period, pattern.size - period) == 0;
}

ur_result_t us_cuda_fill(us_cuda_sink *sink, const us_fill *fill)
{
    if (!fill->width || !fill->rows)
        return UR_RESULT_SUCCESS;
    size_t pitch = fill->rows > 1 ? fill->pitch : fill->width,
           placement = (uintptr_t)fill->to | pitch;
    for (unsigned element = 1; element <= sizeof(uint32_t); element *= 2) {
        if (placement % element || !repeats_every(fill->pattern, element) ||
            (fill->rows > 1 && pitch > sink->unit->max_pitch))
            continue;
        CUDA_MEMSET_NODE_PARAMS set = {.dst = (uintptr_t)fill->to,
                                       .pitch = pitch,
                                       .elementSize = element,
                                       .width = fill->width / element,
                                       .height = fill->rows};
        memcpy(&set.value, fill->pattern.data, element);
        return us_cuda_put_memset(sink, &set);
    }
    return fill_by_kernel(
        sink, fill, (placement | fill->pattern.size) % sizeof(uint32_t) ? 1 : sizeof(uint32_t));
}

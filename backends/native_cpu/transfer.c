/* A transfer is rows of bytes. The pool shares out the bytes of all rows as one sequence, in
 * blocks, so one long row and many short ones are spread alike. */
#include "backends/native_cpu/transfer.h"

#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/pool.h"
#include "support/numbers.h"

#include <stdalign.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    LINE = 64,
    BRIEF_BYTES = 128 << 10,
    ROW_COST = 128, /* as much as copying this many bytes */
    BLOCK = 16 << 10,
    BYTES_PER_NANOSECOND = 32,
    STAMP_BYTES = 4096,
};

typedef struct transfer transfer;
struct transfer {
    void (*run_piece)(const transfer *self, size_t row, size_t offset, size_t size);
    size_t width, total;
    bool streaming; /* the bytes would only sweep the cache */
    const us_copy *copy;
    const us_fill *fill;
    const char *stamp; /* a fill's pattern, repeated */
    size_t stamp_size;
};

/* Like memcpy, past the cache. libc does this only if a single call is huge. */
static void stream_bytes(char *to, const char *from, size_t size)
{
#ifdef __x86_64__
    size_t head = us_min(-(uintptr_t)to % LINE, size);
    memcpy(to, from, head);
    for (to += head, from += head, size -= head; size >= LINE;
         to += LINE, from += LINE, size -= LINE)
        for (size_t i = 0; i < LINE / sizeof(__m128i); i++)
            _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
#endif
    memcpy(to, from, size);
}

static void finish_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

static void move_bytes(const transfer *self, char *to, const char *from, size_t size)
{
    if (self->streaming)
        stream_bytes(to, from, size);
    else
        memmove(to, from, size);
}

static void copy_piece(const transfer *self, size_t row, size_t offset, size_t size)
{
    const us_copy *copy = self->copy;
    size_t y = row % copy->extent[1], z = row / copy->extent[1];
    move_bytes(self, (char *)copy->to + z * copy->to_pitch[1] + y * copy->to_pitch[0] + offset,
               (const char *)copy->from + z * copy->from_pitch[1] + y * copy->from_pitch[0] +
                   offset,
               size);
}

static void set_piece(const transfer *self, size_t row, size_t offset, size_t size)
{
    memset((char *)self->fill->to + row * self->fill->pitch + offset, *self->stamp, size);
}

static void stamp_piece(const transfer *self, size_t row, size_t offset, size_t size)
{
    char *to = (char *)self->fill->to + row * self->fill->pitch + offset;
    for (size_t phase = offset % self->stamp_size; size; phase = 0) {
        size_t length = us_min(size, self->stamp_size - phase);
        move_bytes(self, to, self->stamp + phase, length);
        to += length;
        size -= length;
    }
}

static void run_blocks(void *context, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)seat;
    const transfer *self = context;
    size_t at = begin * BLOCK, left = us_min(end * BLOCK, self->total) - at;
    for (size_t row = at / self->width, offset = at % self->width; left; row++, offset = 0) {
        size_t size = us_min(left, self->width - offset);
        self->run_piece(self, row, offset, size);
        left -= size;
    }
    if (self->streaming)
        finish_streaming();
}

static void run(transfer *self, uint64_t tag)
{
    if (!self->total)
        return;
    if (self->total <= BRIEF_BYTES) {
        run_blocks(self, 0, 0, BRIEF_BYTES / BLOCK);
        return;
    }
    us_pool_run(&(us_pool_loop){.body = run_blocks,
                                .context = self,
                                .count = us_divide_up(self->total, BLOCK),
                                .any_order = true,
                                .tag = tag,
                                .expected_nanoseconds = self->total / BYTES_PER_NANOSECOND});
}

static bool sweeps_cache(size_t touched_bytes, size_t width)
{
    return touched_bytes > BRIEF_BYTES && width >= STAMP_BYTES &&
           touched_bytes >= us_this_machine()->cache_bytes;
}

void us_cpu_copy(const us_copy *copy, uint64_t tag)
{
    size_t width = copy->extent[0], rows = copy->extent[1] * copy->extent[2];
    uintptr_t to = (uintptr_t)copy->to, from = (uintptr_t)copy->from;
    bool overlaps = to - from < width || from - to < width;
    if (rows == 1 && width && (width <= BRIEF_BYTES || overlaps)) {
        memmove(copy->to, copy->from, width);
        return;
    }
    run(&(transfer){.run_piece = copy_piece,
                    .width = width,
                    .total = width * rows,
                    .streaming = sweeps_cache(2 * width * rows, width),
                    .copy = copy},
        tag);
}

/* Repeats the pattern as often as fits in `room`, in whole lines if it can. Returns the size. */
static size_t make_stamp(char *stamp, us_bytes pattern, size_t room)
{
    size_t repeats = room / pattern.size;
    size_t size = pattern.size * (repeats > LINE ? repeats / LINE * LINE : repeats);
    memcpy(stamp, pattern.data, pattern.size);
    for (size_t done = pattern.size; done < size; done *= 2)
        memcpy(stamp + done, stamp, us_min(done, size - done));
    return size;
}

void us_cpu_fill(const us_fill *fill, uint64_t tag)
{
    transfer self = {
        .run_piece = stamp_piece,
        .width = fill->width,
        .total = fill->width * fill->rows,
        .streaming = sweeps_cache(fill->width * fill->rows, fill->width),
        .fill = fill,
        .stamp = fill->pattern.data,
        .stamp_size = fill->pattern.size,
    };
    alignas(LINE) char stamp[STAMP_BYTES];
    size_t room = us_min(sizeof stamp, fill->width);
    if (!self.streaming && memcmp(self.stamp, self.stamp + 1, self.stamp_size - 1) == 0) {
        self.run_piece = set_piece;
    } else if (self.stamp_size < room) {
        self.stamp_size = make_stamp(stamp, fill->pattern, room);
        self.stamp = stamp;
    }
    run(&self, tag);
}

bool us_cpu_copy_is_brief(const us_copy *copy)
{
    return (copy->extent[0] + ROW_COST) * copy->extent[1] * copy->extent[2] <=
           BRIEF_BYTES + ROW_COST;
}

bool us_cpu_fill_is_brief(const us_fill *fill)
{
    return (fill->width + ROW_COST) * fill->rows <= BRIEF_BYTES + ROW_COST;
}

/* heap.c: malloc and free for kernels, as PTX that is linked to the programs that call them.
 *
 * Blocks have sizes that are powers of two, and begin with 16 bytes: the size's logarithm, a mark
 * while the block is in use, and a link. Each size has a list of free blocks, whose head is an
 * offset below a count of its changes; the count spoils a compare-and-swap by a thread that has
 * missed some. */
#include "compiler/ptx/index/parser.h"

#include <string.h>

/* Twice what a GPU starts with, since a block may be half unused. */
#define HEAP_BYTES "16777216"
#define IN_USE "0x6c697665"

static const char text[] = ".version 6.0\n"
                           ".target sm_70\n"
                           ".global .align 16 .b8 $heap[" HEAP_BYTES "];\n"
                           ".global .u64 $heap_lists[32];\n"
                           ".global .u64 $heap_used;\n"
                           ".weak .func (.param .b64 result) malloc(.param .b64 wanted) {\n"
                           "  .reg .pred p;\n"
                           "  .reg .b32 class;\n"
                           "  .reg .b64 size, list, block, guess, found, next, link;\n"
                           "  st.param.b64 [result], 0;\n"
                           "  ld.param.b64 size, [wanted];\n"
                           "  setp.gt.u64 p, size, " HEAP_BYTES ";\n"
                           "  @p ret;\n"
                           "  add.u64 size, size, 15;\n"
                           "  bfind.u64 class, size;\n"
                           "  add.u32 class, class, 1;\n"
                           "  mad.wide.u32 list, class, 8, $heap_lists;\n"
                           "  ld.acquire.gpu.b64 found, [list];\n"
                           "pop:\n"
                           "  mov.b64 guess, found;\n"
                           "  and.b64 block, guess, 0xffffffff;\n"
                           "  setp.eq.u64 p, block, 0;\n"
                           "  @p bra fresh;\n"
                           "  add.u64 block, $heap, block;\n"
                           "  ld.relaxed.gpu.b64 link, [block-8];\n"
                           "  or.b64 next, guess, 0xffffffff;\n"
                           "  add.u64 next, next, 1;\n"
                           "  or.b64 next, next, link;\n"
                           "  atom.acquire.gpu.cas.b64 found, [list], guess, next;\n"
                           "  setp.ne.u64 p, found, guess;\n"
                           "  @p bra pop;\n"
                           "  st.relaxed.gpu.b32 [block-12], " IN_USE ";\n"
                           "  st.param.b64 [result], block;\n"
                           "  ret;\n"
                           "fresh:\n"
                           "  shl.b64 size, 1, class;\n"
                           "  ld.relaxed.gpu.b64 found, [$heap_used];\n"
                           "grow:\n"
                           "  mov.b64 guess, found;\n"
                           "  add.u64 next, guess, size;\n"
                           "  setp.gt.u64 p, next, " HEAP_BYTES ";\n"
                           "  @p ret;\n"
                           "  atom.relaxed.gpu.cas.b64 found, [$heap_used], guess, next;\n"
                           "  setp.ne.u64 p, found, guess;\n"
                           "  @p bra grow;\n"
                           "  add.u64 block, $heap+16, guess;\n"
                           "  st.relaxed.gpu.b32 [block-16], class;\n"
                           "  st.relaxed.gpu.b32 [block-12], " IN_USE ";\n"
                           "  st.param.b64 [result], block;\n"
                           "}\n"
                           ".weak .func free(.param .b64 memory) {\n"
                           "  .reg .pred p;\n"
                           "  .reg .b32 class, mark;\n"
                           "  .reg .b64 list, block, offset, guess, found, next, link;\n"
                           "  ld.param.b64 block, [memory];\n"
                           "  setp.eq.u64 p, block, 0;\n"
                           "  @p ret;\n"
                           "  sub.u64 offset, block, $heap;\n"
                           "  setp.gt.u64 p, offset, " HEAP_BYTES ";\n"
                           "  @p trap;\n"
                           "  atom.relaxed.gpu.exch.b32 mark, [block-12], 0;\n"
                           "  setp.ne.u32 p, mark, " IN_USE ";\n"
                           "  @p trap;\n"
                           "  ld.relaxed.gpu.b32 class, [block-16];\n"
                           "  and.b32 class, class, 31;\n"
                           "  mad.wide.u32 list, class, 8, $heap_lists;\n"
                           "  ld.relaxed.gpu.b64 found, [list];\n"
                           "push:\n"
                           "  mov.b64 guess, found;\n"
                           "  and.b64 link, guess, 0xffffffff;\n"
                           "  st.relaxed.gpu.b64 [block-8], link;\n"
                           "  or.b64 next, guess, 0xffffffff;\n"
                           "  add.u64 next, next, 1;\n"
                           "  or.b64 next, next, offset;\n"
                           "  atom.release.gpu.cas.b64 found, [list], guess, next;\n"
                           "  setp.ne.u64 p, found, guess;\n"
                           "  @p bra push;\n"
                           "}\n";

static bool is_missing(ptx_parser *p, const char *name)
{
    const ptx_symbol *symbol = ptx_find(p, name, strlen(name));
    return symbol && symbol->kind == PTX_FUNCTION && ptx_defined(symbol)->is_extern;
}

void ptx_link_heap(ptx_parser *p)
{
    if (is_missing(p, "malloc") || is_missing(p, "free"))
        ptx_read_source(p, (us_bytes){text, sizeof text - 1});
}

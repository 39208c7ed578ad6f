/* tables.h: PTX's instructions, modifiers, types and special registers, as far as we have them. */
#pragma once

/* X(name, the reader's handler, fewest operands, most operands) */
#define PTX_OPCODES(X)                \
    X(add, arithmetic, 3, 3)          \
    X(sub, arithmetic, 3, 3)          \
    X(mul, arithmetic, 3, 3)          \
    X(mad, arithmetic, 4, 4)          \
    X(fma, arithmetic, 4, 4)          \
    X(div, arithmetic, 3, 3)          \
    X(abs, arithmetic, 2, 2)          \
    X(neg, arithmetic, 2, 2)          \
    X(min, arithmetic, 3, 3)          \
    X(max, arithmetic, 3, 3)          \
    X(addc, integer, 3, 3)            \
    X(subc, integer, 3, 3)            \
    X(madc, integer, 4, 4)            \
    X(rem, integer, 3, 3)             \
    X(mul24, integer, 3, 3)           \
    X(mad24, integer, 4, 4)           \
    X(sad, integer, 4, 4)             \
    X(dp4a, dot, 4, 4)                \
    X(dp2a, dot, 4, 4)                \
    X(vabsdiff4, differences, 4, 4)   \
    X(rcp, real, 2, 2)                \
    X(sqrt, real, 2, 2)               \
    X(rsqrt, real, 2, 2)              \
    X(sin, real, 2, 2)                \
    X(cos, real, 2, 2)                \
    X(lg2, real, 2, 2)                \
    X(ex2, real, 2, 2)                \
    X(tanh, real, 2, 2)               \
    X(copysign, real, 3, 3)           \
    X(testp, test, 2, 2)              \
    X(and, logic, 3, 3)               \
    X(or, logic, 3, 3)                \
    X(xor, logic, 3, 3)               \
    X(not, logic, 2, 2)               \
    X(cnot, logic, 2, 2)              \
    X(lop3, logic, 5, 5)              \
    X(shl, shift, 3, 3)               \
    X(shr, shift, 3, 3)               \
    X(shf, funnel, 4, 4)              \
    X(popc, count, 2, 2)              \
    X(clz, count, 2, 2)               \
    X(bfind, count, 2, 2)             \
    X(brev, logic, 2, 2)              \
    X(fns, nth_bit, 4, 4)             \
    X(bfe, field, 4, 4)               \
    X(bfi, field, 5, 5)               \
    X(bmsk, mask, 3, 3)               \
    X(szext, mask, 3, 3)              \
    X(prmt, permute, 4, 4)            \
    X(set, compare, 3, 4)             \
    X(setp, compare, 3, 4)            \
    X(selp, select, 4, 4)             \
    X(slct, select, 4, 4)             \
    X(mov, move, 2, 2)                \
    X(cvt, convert, 2, 4)             \
    X(ld, load, 2, 3)                 \
    X(ldu, load, 2, 2)                \
    X(st, store, 2, 3)                \
    X(cvta, address, 2, 2)            \
    X(isspacep, space_test, 2, 2)     \
    X(cp, copy, 0, 5)                 \
    X(atom, atomic, 3, 5)             \
    X(red, atomic, 2, 3)              \
    X(membar, fence, 0, 0)            \
    X(fence, fence, 0, 0)             \
    X(bar, barrier, 1, 4)             \
    X(barrier, barrier, 1, 4)         \
    X(mbarrier, memory_barrier, 1, 4) \
    X(vote, vote, 2, 3)               \
    X(shfl, shuffle, 4, 5)            \
    X(match, match, 3, 3)             \
    X(redux, reduce, 3, 3)            \
    X(activemask, active_mask, 1, 1)  \
    X(elect, elect, 2, 2)             \
    X(bra, branch, 1, 1)              \
    X(brx, branch_table, 2, 2)        \
    X(call, call, 1, 4)               \
    X(ret, end, 0, 0)                 \
    X(exit, end, 0, 0)                \
    X(trap, end, 0, 0)                \
    X(brkpt, end, 0, 0)               \
    X(prefetch, nothing, 1, 1)        \
    X(prefetchu, nothing, 1, 1)       \
    X(nanosleep, nothing, 1, 1)       \
    X(pmevent, nothing, 1, 1)

/* These are PTX, so they fail only the kernel that has them. Any other name fails the module. */
#define PTX_REFUSED_OPCODES                                                                        \
    " tex tld4 txq istypep suld sust sured suq mma wmma wgmma ldmatrix stmatrix movmatrix tcgen05" \
    " mapa getctarank multimem tensormap clusterlaunchcontrol griddepcontrol setmaxnreg"           \
    " createpolicy applypriority discard alloca stacksave stackrestore vadd vsub vabsdiff vmin"    \
    " vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4"  \
    " vmin4 vmax4 vset4 "

/* The roundings and the comparisons are in an order that the reader relies on. */
// clang-format off
#define PTX_MODIFIERS(X) \
    X(rn) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) X(rpi) \
    X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(lo) X(ls) \
    X(hi) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) \
    X(num) X(nan) \
    X(global) X(shared) X(local) X(const) X(param) \
    X(relaxed) X(acquire) X(release) X(acq_rel) X(sc) X(volatile) X(cv) X(weak) X(cta) \
    X(gpu) X(gl) X(sys) \
    X(and) X(or) X(xor) X(add) X(inc) X(dec) X(min) X(max) \
    X(exch) X(cas) X(popc) \
    X(ftz) X(sat) X(relu) X(approx) X(full) X(wide) X(cc) X(NaN) \
    X(xorsign) X(abs) X(shiftamt) X(wrap) X(clamp) X(l) X(r) \
    X(finite) X(infinite) X(number) X(notanumber) X(normal) X(subnormal) \
    X(f4e) X(b4e) X(rc8) X(ecl) X(ecr) X(rc16) \
    X(v2) X(v4) X(v8) X(to) X(sync) X(aligned) X(red) X(warp) X(arrive) \
    X(uni) X(all) X(any) X(ballot) X(up) X(down) X(bfly) X(idx) \
    X(async) X(commit_group) X(wait_group) X(wait_all) X(mbarrier) X(noinc) \
    X(init) X(inval) X(arrive_drop) X(expect_tx) X(test_wait) X(try_wait) X(parity) \
    X(u16x2) X(s16x2) X(pack) X(tf32) X(e4m3x2) X(e5m2x2) X(rna) X(satfinite)
// clang-format on

/* Hints, mostly for caches. Those that begin with L1 or L2 are ignored too. */
#define PTX_IGNORED_MODIFIERS " ca cg cs lu wb wt nc noftz mmio noComplete "

/* X(name, class, bits of a lane, lanes) */
#define PTX_TYPES(X)         \
    X(pred, PREDICATE, 1, 1) \
    X(b8, BITS, 8, 1)        \
    X(b16, BITS, 16, 1)      \
    X(b32, BITS, 32, 1)      \
    X(b64, BITS, 64, 1)      \
    X(u8, UNSIGNED, 8, 1)    \
    X(u16, UNSIGNED, 16, 1)  \
    X(u32, UNSIGNED, 32, 1)  \
    X(u64, UNSIGNED, 64, 1)  \
    X(s8, SIGNED, 8, 1)      \
    X(s16, SIGNED, 16, 1)    \
    X(s32, SIGNED, 32, 1)    \
    X(s64, SIGNED, 64, 1)    \
    X(f16, REAL, 16, 1)      \
    X(f16x2, REAL, 16, 2)    \
    X(bf16, BRAIN, 16, 1)    \
    X(bf16x2, BRAIN, 16, 2)  \
    X(f32, REAL, 32, 1)      \
    X(f64, REAL, 64, 1)

// clang-format off
#define PTX_SPECIALS(X) \
    X(tid) X(ntid) X(ctaid) X(nctaid) X(laneid) X(warpid) X(nwarpid) X(smid) X(nsmid) X(gridid) \
    X(lanemask_eq) X(lanemask_le) X(lanemask_lt) X(lanemask_ge) X(lanemask_gt) \
    X(clock) X(clock64) X(globaltimer) X(dynamic_smem_size) X(total_smem_size) \
    X(envreg1) X(envreg2) X(reserved_smem_offset_1)
// clang-format on

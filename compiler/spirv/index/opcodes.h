/* opcodes.h: the instructions and imports that a function may use. The index refuses a kernel that
 * has others, and the reader dispatches on the same tables. */
#pragma once
#include <stdbool.h>

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/OpenCL.std.h>
#include <spirv/unified1/spirv.h>

/* Newer than Debian 12's headers, or never published in them. */
#define SpvOpConvertFToBF16INTEL ((SpvOp)6116)
#define SpvOpConvertBF16ToFINTEL ((SpvOp)6117)
#define SpvOpArithmeticFenceEXT ((SpvOp)6145)
#define SpvOpSubgroupBlockPrefetchINTEL ((SpvOp)6221)
#define SPV_DECORATION_HOST_ACCESS_DRAFT ((SpvDecoration)6147)
#define SPV_DECORATION_HOST_ACCESS ((SpvDecoration)6188)

/* X(opcode, the reader's handler, the first word that is not an id or 0 if all are) */
#define SPV_OPCODES(X)                                \
    X(Nop, nothing, 1)                                \
    X(LifetimeStart, nothing, 1)                      \
    X(LifetimeStop, nothing, 1)                       \
    X(LoopMerge, nothing, 1)                          \
    X(SelectionMerge, nothing, 1)                     \
    X(LoopControlINTEL, nothing, 1)                   \
    X(AliasDomainDeclINTEL, nothing, 1)               \
    X(AliasScopeDeclINTEL, nothing, 1)                \
    X(AliasScopeListDeclINTEL, nothing, 1)            \
    X(SubgroupBlockPrefetchINTEL, nothing, 1)         \
    X(ControlBarrierArriveINTEL, nothing, 1)          \
    X(Line, line, 1)                                  \
    X(NoLine, line, 1)                                \
    X(Phi, phi, 0)                                    \
    X(Branch, branch, 0)                              \
    X(BranchConditional, branch, 4)                   \
    X(Switch, branch, 3)                              \
    X(Return, branch, 0)                              \
    X(ReturnValue, branch, 0)                         \
    X(Unreachable, branch, 0)                         \
    X(FunctionCall, call, 0)                          \
    X(ExtInst, extended, 0)                           \
    X(AssumeTrueKHR, assume, 0)                       \
    X(Undef, undefined, 0)                            \
    X(CopyObject, copy, 0)                            \
    X(CopyLogical, copy, 0)                           \
    X(ExpectKHR, copy, 0)                             \
    X(ArithmeticFenceEXT, copy, 0)                    \
    X(FPGARegINTEL, copy, 0)                          \
    X(PtrCastToGeneric, copy, 0)                      \
    X(GenericCastToPtr, copy, 0)                      \
    X(PtrCastToCrossWorkgroupINTEL, copy, 0)          \
    X(CrossWorkgroupCastToPtrINTEL, copy, 0)          \
    X(Variable, variable, 3)                          \
    X(Load, load, 4)                                  \
    X(Store, store, 3)                                \
    X(CopyMemory, copy_memory, 3)                     \
    X(CopyMemorySized, copy_memory, 4)                \
    X(AccessChain, access_chain, 0)                   \
    X(InBoundsAccessChain, access_chain, 0)           \
    X(PtrAccessChain, access_chain, 0)                \
    X(InBoundsPtrAccessChain, access_chain, 0)        \
    X(GenericCastToPtrExplicit, pointer_query, 4)     \
    X(GenericPtrMemSemantics, pointer_query, 0)       \
    X(PtrDiff, pointer_query, 0)                      \
    X(SizeOf, pointer_query, 0)                       \
    X(CompositeConstruct, construct, 0)               \
    X(CompositeExtract, extract, 4)                   \
    X(CompositeInsert, insert, 5)                     \
    X(VectorShuffle, shuffle, 5)                      \
    X(VectorExtractDynamic, dynamic_lane, 0)          \
    X(VectorInsertDynamic, dynamic_lane, 0)           \
    X(Bitcast, bitcast, 0)                            \
    X(ConvertPtrToU, bitcast, 0)                      \
    X(ConvertUToPtr, bitcast, 0)                      \
    X(ConvertFToU, convert, 0)                        \
    X(ConvertFToS, convert, 0)                        \
    X(ConvertSToF, convert, 0)                        \
    X(ConvertUToF, convert, 0)                        \
    X(UConvert, convert, 0)                           \
    X(SConvert, convert, 0)                           \
    X(FConvert, convert, 0)                           \
    X(SatConvertSToU, convert, 0)                     \
    X(SatConvertUToS, convert, 0)                     \
    X(ConvertFToBF16INTEL, convert, 0)                \
    X(ConvertBF16ToFINTEL, convert, 0)                \
    X(IAdd, integer_binary, 0)                        \
    X(ISub, integer_binary, 0)                        \
    X(IMul, integer_binary, 0)                        \
    X(UDiv, integer_binary, 0)                        \
    X(SDiv, integer_binary, 0)                        \
    X(UMod, integer_binary, 0)                        \
    X(SRem, integer_binary, 0)                        \
    X(SMod, integer_binary, 0)                        \
    X(BitwiseOr, integer_binary, 0)                   \
    X(BitwiseXor, integer_binary, 0)                  \
    X(BitwiseAnd, integer_binary, 0)                  \
    X(LogicalOr, integer_binary, 0)                   \
    X(LogicalAnd, integer_binary, 0)                  \
    X(SNegate, integer_unary, 0)                      \
    X(Not, integer_unary, 0)                          \
    X(LogicalNot, integer_unary, 0)                   \
    X(BitReverse, integer_unary, 0)                   \
    X(BitCount, integer_unary, 0)                     \
    X(ShiftRightLogical, shift, 0)                    \
    X(ShiftRightArithmetic, shift, 0)                 \
    X(ShiftLeftLogical, shift, 0)                     \
    X(BitFieldInsert, bit_field, 0)                   \
    X(BitFieldSExtract, bit_field, 0)                 \
    X(BitFieldUExtract, bit_field, 0)                 \
    X(IAddCarry, wide_arithmetic, 0)                  \
    X(ISubBorrow, wide_arithmetic, 0)                 \
    X(UMulExtended, wide_arithmetic, 0)               \
    X(SMulExtended, wide_arithmetic, 0)               \
    X(SDot, integer_dot, 5)                           \
    X(UDot, integer_dot, 5)                           \
    X(SUDot, integer_dot, 5)                          \
    X(SDotAccSat, integer_dot, 6)                     \
    X(UDotAccSat, integer_dot, 6)                     \
    X(SUDotAccSat, integer_dot, 6)                    \
    X(FNegate, real_arithmetic, 0)                    \
    X(FAdd, real_arithmetic, 0)                       \
    X(FSub, real_arithmetic, 0)                       \
    X(FMul, real_arithmetic, 0)                       \
    X(FDiv, real_arithmetic, 0)                       \
    X(FRem, real_arithmetic, 0)                       \
    X(FMod, real_arithmetic, 0)                       \
    X(VectorTimesScalar, real_arithmetic, 0)          \
    X(Dot, real_arithmetic, 0)                        \
    X(IEqual, compare_integers, 0)                    \
    X(INotEqual, compare_integers, 0)                 \
    X(UGreaterThan, compare_integers, 0)              \
    X(SGreaterThan, compare_integers, 0)              \
    X(UGreaterThanEqual, compare_integers, 0)         \
    X(SGreaterThanEqual, compare_integers, 0)         \
    X(ULessThan, compare_integers, 0)                 \
    X(SLessThan, compare_integers, 0)                 \
    X(ULessThanEqual, compare_integers, 0)            \
    X(SLessThanEqual, compare_integers, 0)            \
    X(LogicalEqual, compare_integers, 0)              \
    X(LogicalNotEqual, compare_integers, 0)           \
    X(PtrEqual, compare_integers, 0)                  \
    X(PtrNotEqual, compare_integers, 0)               \
    X(FOrdEqual, compare_reals, 0)                    \
    X(FUnordEqual, compare_reals, 0)                  \
    X(FOrdNotEqual, compare_reals, 0)                 \
    X(FUnordNotEqual, compare_reals, 0)               \
    X(FOrdLessThan, compare_reals, 0)                 \
    X(FUnordLessThan, compare_reals, 0)               \
    X(FOrdGreaterThan, compare_reals, 0)              \
    X(FUnordGreaterThan, compare_reals, 0)            \
    X(FOrdLessThanEqual, compare_reals, 0)            \
    X(FUnordLessThanEqual, compare_reals, 0)          \
    X(FOrdGreaterThanEqual, compare_reals, 0)         \
    X(FUnordGreaterThanEqual, compare_reals, 0)       \
    X(LessOrGreater, compare_reals, 0)                \
    X(Ordered, compare_reals, 0)                      \
    X(Unordered, compare_reals, 0)                    \
    X(IsNan, classify, 0)                             \
    X(IsInf, classify, 0)                             \
    X(IsFinite, classify, 0)                          \
    X(IsNormal, classify, 0)                          \
    X(SignBitSet, classify, 0)                        \
    X(Any, any_or_all, 0)                             \
    X(All, any_or_all, 0)                             \
    X(Select, select, 0)                              \
    X(AtomicLoad, atomic_access, 0)                   \
    X(AtomicStore, atomic_access, 0)                  \
    X(AtomicFlagClear, atomic_access, 0)              \
    X(AtomicExchange, atomic_update, 0)               \
    X(AtomicIIncrement, atomic_update, 0)             \
    X(AtomicIDecrement, atomic_update, 0)             \
    X(AtomicIAdd, atomic_update, 0)                   \
    X(AtomicISub, atomic_update, 0)                   \
    X(AtomicSMin, atomic_update, 0)                   \
    X(AtomicUMin, atomic_update, 0)                   \
    X(AtomicSMax, atomic_update, 0)                   \
    X(AtomicUMax, atomic_update, 0)                   \
    X(AtomicAnd, atomic_update, 0)                    \
    X(AtomicOr, atomic_update, 0)                     \
    X(AtomicXor, atomic_update, 0)                    \
    X(AtomicFAddEXT, atomic_update, 0)                \
    X(AtomicFMinEXT, atomic_update, 0)                \
    X(AtomicFMaxEXT, atomic_update, 0)                \
    X(AtomicFlagTestAndSet, atomic_update, 0)         \
    X(AtomicCompareExchange, compare_exchange, 0)     \
    X(AtomicCompareExchangeWeak, compare_exchange, 0) \
    X(MemoryBarrier, memory_barrier, 0)               \
    X(ControlBarrier, control_barrier, 0)             \
    X(ControlBarrierWaitINTEL, control_barrier, 0)    \
    X(GroupWaitEvents, control_barrier, 0)            \
    X(GroupAsyncCopy, async_copy, 0)                  \
    X(GroupAll, vote, 0)                              \
    X(GroupAny, vote, 0)                              \
    X(GroupNonUniformAll, vote, 0)                    \
    X(GroupNonUniformAny, vote, 0)                    \
    X(GroupNonUniformAllEqual, vote, 0)               \
    X(GroupNonUniformElect, vote, 0)                  \
    X(GroupBroadcast, broadcast, 0)                   \
    X(GroupNonUniformBroadcast, broadcast, 0)         \
    X(GroupNonUniformBroadcastFirst, broadcast, 0)    \
    X(GroupIAdd, fold, 0)                             \
    X(GroupFAdd, fold, 0)                             \
    X(GroupFMin, fold, 0)                             \
    X(GroupUMin, fold, 0)                             \
    X(GroupSMin, fold, 0)                             \
    X(GroupFMax, fold, 0)                             \
    X(GroupUMax, fold, 0)                             \
    X(GroupSMax, fold, 0)                             \
    X(GroupIMulKHR, fold, 0)                          \
    X(GroupFMulKHR, fold, 0)                          \
    X(GroupBitwiseAndKHR, fold, 0)                    \
    X(GroupBitwiseOrKHR, fold, 0)                     \
    X(GroupBitwiseXorKHR, fold, 0)                    \
    X(GroupLogicalAndKHR, fold, 0)                    \
    X(GroupLogicalOrKHR, fold, 0)                     \
    X(GroupLogicalXorKHR, fold, 0)                    \
    X(GroupNonUniformIAdd, fold, 0)                   \
    X(GroupNonUniformFAdd, fold, 0)                   \
    X(GroupNonUniformIMul, fold, 0)                   \
    X(GroupNonUniformFMul, fold, 0)                   \
    X(GroupNonUniformSMin, fold, 0)                   \
    X(GroupNonUniformUMin, fold, 0)                   \
    X(GroupNonUniformFMin, fold, 0)                   \
    X(GroupNonUniformSMax, fold, 0)                   \
    X(GroupNonUniformUMax, fold, 0)                   \
    X(GroupNonUniformFMax, fold, 0)                   \
    X(GroupNonUniformBitwiseAnd, fold, 0)             \
    X(GroupNonUniformBitwiseOr, fold, 0)              \
    X(GroupNonUniformBitwiseXor, fold, 0)             \
    X(GroupNonUniformLogicalAnd, fold, 0)             \
    X(GroupNonUniformLogicalOr, fold, 0)              \
    X(GroupNonUniformLogicalXor, fold, 0)             \
    X(GroupNonUniformBallot, ballot, 0)               \
    X(GroupNonUniformInverseBallot, ballot, 0)        \
    X(GroupNonUniformBallotBitExtract, ballot, 0)     \
    X(GroupNonUniformBallotBitCount, ballot, 0)       \
    X(GroupNonUniformBallotFindLSB, ballot, 0)        \
    X(GroupNonUniformBallotFindMSB, ballot, 0)        \
    X(GroupNonUniformShuffle, permute, 0)             \
    X(GroupNonUniformShuffleXor, permute, 0)          \
    X(GroupNonUniformShuffleUp, permute, 0)           \
    X(GroupNonUniformShuffleDown, permute, 0)         \
    X(GroupNonUniformRotateKHR, permute, 0)           \
    X(SubgroupShuffleINTEL, permute, 0)               \
    X(SubgroupShuffleXorINTEL, permute, 0)            \
    X(SubgroupShuffleDownINTEL, shuffle_window, 0)    \
    X(SubgroupShuffleUpINTEL, shuffle_window, 0)      \
    X(SubgroupBlockReadINTEL, block_access, 0)        \
    X(SubgroupBlockWriteINTEL, block_access, 0)

/* Functions that compilers leave to the runtime, as X(a pattern for the name, the reader's
 * handler). The reader's version replaces a module's own. */
#define SPV_RUNTIME_FUNCTIONS(X)                                       \
    X("__devicelib_assert_fail", assert_fail)                          \
    X("__assert_fail", assert_fail)                                    \
    X("llvm.*", intrinsic)                                             \
    X("spirv.llvm_@(bswap|fshl|fshr|umul_with_overflow)_*", intrinsic) \
    X("llvm_[su]@(add|sub)_with_overflow_*", intrinsic)                \
    X("__to_@(global|local|private)", to_space)                        \
    X("_Z+([0-9])convert_@(half|double)?(_rt[ezpn])@(?|Dh)", convert)  \
    X("_Z+([0-9])atom?(ic)_@(inc|dec|xchg|min|max)PU3AS*", atomic)     \
    X("_Z+([0-9])atomic_fetch_@(min|max)?(_explicit)PU3AS*", atomic)   \
    X("_Z+([0-9])?(read_|write_)mem_fencej", fence)                    \
    X("_Z9get_fencePU3AS4*", get_fence)                                \
    X("_Z17sub_group_barrierj", sub_group_barrier)

bool spv_name_matches(const char *pattern, const char *name); /* as the shell's extglob does */
bool spv_is_runtime_function(const char *name);

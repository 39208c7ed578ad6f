/* value.c: a stream's writes of a value, and its waits for one.
 *
 * Each is a kernel of one thread that releases or acquires. So the checks know the order that they
 * give, also with the host and with the program's own kernels. */
#include "simulator/drivers/cuda/command.h"
#include "simulator/drivers/cuda/memory.h"

/* `how` is a CUstreamWaitValue_flags: GEQ, which wraps around, EQ, AND or NOR. */
// clang-format off
#define KERNELS(n) \
    ".visible .entry cuStreamWriteValue" #n "(.param .b64 at, .param .b64 value) {\n" \
    "  .reg .b64 %at; .reg .b" #n " %value;\n" \
    "  ld.param.b64 %at, [at]; ld.param.b" #n " %value, [value];\n" \
    "  st.release.sys.global.b" #n " [%at], %value;\n" \
    "  ret;\n}\n" \
    ".visible .entry cuStreamWaitValue" #n "(.param .b64 at, .param .b64 value, .param .b32 how) {\n" \
    "  .reg .b64 %at; .reg .b" #n " %value, %seen, %t; .reg .b32 %how; .reg .pred %is<4>, %met;\n" \
    "  ld.param.b64 %at, [at]; ld.param.b" #n " %value, [value]; ld.param.b32 %how, [how];\n" \
    "  setp.eq.b32 %is0, %how, 0; setp.eq.b32 %is1, %how, 1;\n" \
    "  setp.eq.b32 %is2, %how, 2; setp.eq.b32 %is3, %how, 3;\n" \
    "again:\n" \
    "  ld.acquire.sys.global.b" #n " %seen, [%at];\n" \
    "  sub.s" #n " %t, %seen, %value; setp.ge.and.s" #n " %met, %t, 0, %is0;\n" \
    "  @%is1 setp.eq.b" #n " %met, %seen, %value;\n" \
    "  and.b" #n " %t, %seen, %value; @%is2 setp.ne.b" #n " %met, %t, 0;\n" \
    "  or.b" #n " %t, %seen, %value; @%is3 setp.ne.b" #n " %met, %t, -1;\n" \
    "  @!%met bra again;\n" \
    "  ret;\n}\n"
// clang-format on

static CUresult find_kernel(CUcontext context, bool waits, bool is_wide, CUfunction *out)
{
    static const char text[] =
        ".version 7.0\n.target sm_70\n.address_size 64\n" KERNELS(32) KERNELS(64);
    static const char *const names[2][2] = {{"cuStreamWriteValue32", "cuStreamWriteValue64"},
                                            {"cuStreamWaitValue32", "cuStreamWaitValue64"}};
    if (!context->value_kernels) {
        us_log log = {0};
        CUresult result =
            us_cu_module_create(context, context->device, text, &log, &context->value_kernels);
        US_TRY(us_cu_hand_over(result, &log, (us_cu_error_buffer){0}));
    }
    uint32_t index = 0;
    US_TRY(us_cu_module_find_kernel(context->value_kernels, names[waits][is_wide], &index));
    return us_cu_module_function(context->value_kernels, index, out);
}

CUresult us_cu_put_value_operation(CUstream stream, const CUstreamBatchMemOpParams *operation)
{
    CUstreamBatchMemOpType type = operation->operation;
    if (type == CU_STREAM_MEM_OP_BARRIER) /* every write here has one */
        return CUDA_SUCCESS;
    bool waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    bool is_wide =
        type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    struct CUstreamMemOpWaitValueParams_st given = operation->waitValue; /* a write's is the same */
    if (type == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
        (waits && given.flags & CU_STREAM_WAIT_VALUE_FLUSH))
        return us_cu_refuse("flushes of remote writes");
    US_CU_REQUIRE(waits || is_wide || type == CU_STREAM_MEM_OP_WRITE_VALUE_32, INVALID_VALUE);
    US_CU_REQUIRE(given.flags <=
                      (waits ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER),
                  INVALID_VALUE);
    size_t size = is_wide ? 8 : 4;
    US_CU_REQUIRE(given.address % size == 0 && us_cu_space_of(given.address) != US_CU_PAGEABLE &&
                      us_cu_fits(given.address, size),
                  INVALID_VALUE);

    uint64_t value = is_wide ? given.value64 : given.value;
    void *parameters[] = {&given.address, &value, &given.flags};
    CUDA_KERNEL_NODE_PARAMS_v3 launch = {NULL, 1, 1, 1, 1, 1, 1, .kernelParams = parameters};
    US_TRY(find_kernel(stream->object.context, waits, is_wide, &launch.func));
    us_cu_command command;
    US_TRY(us_cu_describe_launch(&launch, &command));
    command.given = (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP};
    const us_cu_allocation *target = us_cu_allocation_at(given.address);
    if (target && target->is_of_graph)
        us_cu_graph_memory_retain(target->object.start, &command.memory);
    if (waits)
        command.work.command = UR_COMMAND_EVENTS_WAIT;
    return us_cu_put(stream, &command);
}

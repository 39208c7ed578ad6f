#include "simulator/preload/system_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>

static const us_system_call_hooks *_Atomic hooks;

void us_system_calls_hook(const us_system_call_hooks *new_hooks)
{
    hooks = new_hooks;
}

typedef enum { OUTPUT, INPUT } direction;

typedef struct {
    const us_system_call_hooks *hooks; /* NULL until the simulator protects memory */
    direction direction;
    const struct iovec *parts;
    size_t count;
} transfer;

/* Output is judged before the call, since its receiver may go on to reuse the buffer. Input is
 * judged after it, when its size is known. */
static void begin(const transfer *call, struct iovec *unguarded)
{
    for (size_t i = 0; call->hooks && i < call->count; i++) {
        const struct iovec *part = &call->parts[i];
        if (call->direction == OUTPUT)
            call->hooks->used(part->iov_base, part->iov_len, false);
        unguarded[i] = (struct iovec){call->hooks->unguarded(part->iov_base), part->iov_len};
    }
}

static void end(const transfer *call, size_t moved, bool failed)
{
    for (size_t i = 0; call->hooks && i < call->count; i++) {
        const struct iovec *part = &call->parts[i];
        size_t size = moved < part->iov_len ? moved : part->iov_len;
        moved -= size;
        if (failed && errno == EFAULT)
            call->hooks->refused(part->iov_base, part->iov_len, call->direction == INPUT);
        else if (call->direction == INPUT)
            call->hooks->used(part->iov_base, size, true);
    }
}

static ssize_t end_with(const transfer *call, ssize_t result)
{
    end(call, result > 0 ? (size_t)result : 0, result < 0);
    return result;
}

/* Starts the definition of the C library's `name`, in which `next_NAME()` is the displaced one.
 * That is looked up at load, since a signal handler must not, or by an earlier constructor's call.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define WRAPPER(type, name, ...)                                                            \
    __attribute__((visibility("default"))) type wrapped_##name(__VA_ARGS__) __asm__(#name); \
    static __typeof__(wrapped_##name) *next_##name(void)                                    \
    {                                                                                       \
        static __typeof__(wrapped_##name) *_Atomic next;                                    \
        if (!next)                                                                          \
            next = (__typeof__(wrapped_##name) *)dlsym(RTLD_NEXT, #name);                   \
        return next;                                                                        \
    }                                                                                       \
    __attribute__((constructor)) static void look_up_##name(void)                           \
    {                                                                                       \
        next_##name();                                                                      \
    }                                                                                       \
    type wrapped_##name(__VA_ARGS__)

/* `parameters` and `arguments` list, in parentheses and each after a comma, what else it takes. */
#define SPREAD(...) __VA_ARGS__

#define WRAP_BUFFER(name, way, parameters, arguments)                                      \
    WRAPPER(ssize_t, name, int file, void *buffer, size_t size SPREAD parameters)          \
    {                                                                                      \
        struct iovec part = {buffer, size};                                                \
        const transfer call = {hooks, way, &(struct iovec){buffer, size}, 1};              \
        begin(&call, &part);                                                               \
        return end_with(&call, next_##name()(file, part.iov_base, size SPREAD arguments)); \
    }

#define WRAP_VECTOR(name, way, parameters, arguments)                                        \
    WRAPPER(ssize_t, name, int file, const struct iovec *parts, int count SPREAD parameters) \
    {                                                                                        \
        if (!hooks || !parts || count < 1 || count > IOV_MAX)                                \
            return next_##name()(file, parts, count SPREAD arguments);                       \
        struct iovec unguarded[count];                                                       \
        const transfer call = {hooks, way, parts, (size_t)count};                            \
        begin(&call, unguarded);                                                             \
        return end_with(&call, next_##name()(file, unguarded, count SPREAD arguments));      \
    }

/* The C library's own calls of read and write cannot be displaced. */
#define WRAP_STREAM(name, way)                                                        \
    WRAPPER(size_t, name, void *buffer, size_t size, size_t count, FILE *stream)      \
    {                                                                                 \
        struct iovec part = {buffer, size * count};                                   \
        const transfer call = {hooks, way, &(struct iovec){buffer, size * count}, 1}; \
        begin(&call, &part);                                                          \
        size_t moved = next_##name()(part.iov_base, size, count, stream);             \
        end(&call, moved * size, moved < count);                                      \
        return moved;                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP_BUFFER(read, INPUT, (), ())
WRAP_BUFFER(write, OUTPUT, (), ())
WRAP_BUFFER(pread, INPUT, (, off_t at), (, at))
WRAP_BUFFER(pread64, INPUT, (, off_t at), (, at))
WRAP_BUFFER(pwrite, OUTPUT, (, off_t at), (, at))
WRAP_BUFFER(pwrite64, OUTPUT, (, off_t at), (, at))
WRAP_BUFFER(recv, INPUT, (, int flags), (, flags))
WRAP_BUFFER(send, OUTPUT, (, int flags), (, flags))
WRAP_BUFFER(recvfrom, INPUT, (, int flags, void *peer, socklen_t *length), (, flags, peer, length))
WRAP_BUFFER(sendto, OUTPUT, (, int flags, void *peer, socklen_t length), (, flags, peer, length))
WRAP_VECTOR(readv, INPUT, (), ())
WRAP_VECTOR(writev, OUTPUT, (), ())
WRAP_VECTOR(preadv, INPUT, (, off_t at), (, at))
WRAP_VECTOR(preadv64, INPUT, (, off_t at), (, at))
WRAP_VECTOR(pwritev, OUTPUT, (, off_t at), (, at))
WRAP_VECTOR(pwritev64, OUTPUT, (, off_t at), (, at))
WRAP_STREAM(fread, INPUT)
WRAP_STREAM(fread_unlocked, INPUT)
WRAP_STREAM(fwrite, OUTPUT)
WRAP_STREAM(fwrite_unlocked, OUTPUT)
// clang-format on

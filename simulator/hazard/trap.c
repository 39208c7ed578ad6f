#include "simulator/hazard/trap.h"

#include "simulator/state.h"
#include "support/numbers.h"
#include "support/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

enum {
    PAGE_FAULT_WRITES = 1 << 1,
    PAGE_FAULT_FETCHES = 1 << 4,
    TRAP_FLAG = 1 << 8,
    ENTRY_COUNT = 8
};

static const us_trap_handlers *handlers;
static _Atomic uint64_t protection_changes;

/* A handler that the program installs later keeps ours as its "previous" one. So each time we take
 * a signal back we use another entry point, which knows whom it displaced. */
typedef struct {
    struct sigaction displaced[ENTRY_COUNT];
    size_t used;
} chain;
static chain fault_chain, step_chain;

static _Thread_local struct {
    bool stepping;
    uintptr_t retried_address;
    uint64_t retried_changes;
} thread __attribute__((tls_model("initial-exec")));

static struct {
    bool started;
    sem_t asked, answered;
    us_finding *finding;
    us_origin stack;
} reporter;

void us_trap_protection_changed(void)
{
    protection_changes++;
}

static void pass_on(const struct sigaction *to, int number, siginfo_t *info, ucontext_t *context)
{
    if (to->sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    bool fatal = to->sa_handler == SIG_DFL || to->sa_handler == SIG_IGN;
    if (fatal || (to->sa_flags & SA_RESETHAND))
        (void)signal(number, SIG_DFL);
    if (fatal) {
        /* A fault comes again by itself, with its own context for the core file. */
        if (number != SIGSEGV || info->si_code <= 0)
            (void)raise(number);
        return;
    }
    sigset_t mask;
    sigorset(&mask, &context->uc_sigmask, &to->sa_mask);
    if (!(to->sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (to->sa_flags & SA_SIGINFO)
        to->sa_sigaction(number, info, context);
    else
        to->sa_handler(number);
}

static bool handle_fault(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (info->si_code != SEGV_ACCERR || (registers[REG_ERR] & PAGE_FAULT_FETCHES))
        return false;
    us_trap trap = {(uintptr_t)info->si_addr, (uintptr_t)registers[REG_RIP],
                    registers[REG_ERR] & PAGE_FAULT_WRITES,
                    !sigismember(&context->uc_sigmask, SIGTRAP)};
    us_trap_verdict verdict = handlers->trapped(&trap);
    if (verdict == US_TRAP_STEP) {
        thread.stepping = true;
        registers[REG_EFL] |= TRAP_FLAG;
    }
    if (verdict != US_TRAP_FOREIGN)
        return true;
    /* The protection may have been ours, and lifted since. */
    bool is_news =
        thread.retried_address != trap.address || thread.retried_changes != protection_changes;
    thread.retried_address = trap.address;
    thread.retried_changes = protection_changes;
    return is_news;
}

static bool handle_step(ucontext_t *context)
{
    if (!thread.stepping)
        return false;
    thread.stepping = false;
    context->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    handlers->stepped();
    return true;
}

static void handle(size_t entry, int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool ours = number == SIGSEGV ? handle_fault(info, context) : handle_step(context);
    errno = saved_errno;
    if (!ours)
        pass_on(&(number == SIGSEGV ? &fault_chain : &step_chain)->displaced[entry], number, info,
                context);
}

#define ENTRIES(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define X(n)                                                          \
    static void entry_##n(int number, siginfo_t *info, void *context) \
    {                                                                 \
        handle(n, number, info, context);                             \
    }
ENTRIES(X)
#undef X
#define X(n) entry_##n,
static void (*const entries[ENTRY_COUNT])(int, siginfo_t *, void *) = {ENTRIES(X)};
#undef X

static void take(int number, chain *signal_chain)
{
    struct sigaction current;
    if (sigaction(number, NULL, &current) != 0)
        return;
    size_t entry = 0;
    while (entry < signal_chain->used && current.sa_sigaction != entries[entry] &&
           current.sa_sigaction != signal_chain->displaced[entry].sa_sigaction)
        entry++;
    if (entry == ENTRY_COUNT)
        entry--;
    if (current.sa_sigaction != entries[entry])
        signal_chain->displaced[entry] = current;
    else if (current.sa_flags & SA_SIGINFO) /* which is lost if signal() put ours back */
        return;
    signal_chain->used = us_max(signal_chain->used, entry + 1);
    struct sigaction ours = {.sa_sigaction = entries[entry],
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&ours.sa_mask);
    sigaction(number, &ours, NULL);
}

static void report_now(void)
{
    us_finding *finding = reporter.finding;
    finding->accesses[finding->access_count - 1].origin = us_origin_intern(&reporter.stack);
    us_report(finding);
}

static void *report_on_request(void *unused)
{
    (void)unused;
    for (;;) {
        if (sem_wait(&reporter.asked) != 0)
            continue;
        report_now();
        sem_post(&reporter.answered);
    }
    return NULL;
}

void us_trap_install(const us_trap_handlers *new_handlers)
{
    if (!handlers) {
        handlers = new_handlers;
        us_origin_record(&reporter.stack); /* the first call loads the unwinder */
    }
    if (!reporter.started) {
        sem_init(&reporter.asked, 0, 0);
        sem_init(&reporter.answered, 0, 0);
        reporter.started = us_thread_start("us-sim-report", report_on_request, NULL);
    }
    take(SIGSEGV, &fault_chain);
    take(SIGTRAP, &step_chain);
}

void us_trap_stack(const us_trap *trap, us_origin *stack)
{
    us_origin_record(stack);
    size_t first = 0;
    while (first < stack->depth && (uintptr_t)stack->frames[first] != trap->instruction)
        first++;
    stack->depth -= first;
    memmove((void *)stack->frames, (void *)(stack->frames + first), stack->depth * sizeof(void *));
    /* Frames are return addresses, which lie just past the instruction that they stand for. */
    stack->frames[0] = (void *)(trap->instruction + 1);
    stack->depth += !stack->depth;
}

void us_trap_report(const us_trap *trap, us_finding *finding)
{
    us_trap_stack(trap, &reporter.stack);
    reporter.finding = finding;
    if (!reporter.started) {
        report_now();
        return;
    }
    sem_post(&reporter.asked);
    while (sem_wait(&reporter.answered) != 0) {
    }
}

void us_trap_after_fork(void)
{
    reporter.started = false;
}

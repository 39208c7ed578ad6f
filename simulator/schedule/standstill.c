#include "simulator/schedule/standstill.h"

#include "backends/native_cpu/turns.h"
#include "support/numbers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    THREAD_LIMIT = 256,
    STACK_BYTES = 2048,   /* a loop's counter may be spilled */
    FIRST_SAMPLES = 128,  /* if all of these differ, the thread is at work */
    REPEATS_NEEDED = 150, /* in a row */
    SAMPLE_LIMIT = 8000,
    SAMPLE_GAP_NS = 200000, /* of the thread's own time */
    NAP_LIMIT = 2000,
    ANSWER_SECONDS = 2,
};

typedef struct {
    uint64_t blocked; /* a hash of the blocked threads, and of how long each has ever run */
    pid_t spinners[THREAD_LIMIT], sleepers[THREAD_LIMIT];
    size_t spinner_count, sleeper_count;
} census;

static census latest;

static bool read_thread_file(pid_t thread, const char *name, char *text, size_t size)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = 0;
    return length > 0;
}

static bool is_private_memory(uint64_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    bool is_private = false;
    while (maps && !is_private && getline(&line, &capacity, maps) > 0) {
        char *at = NULL; /* BEGIN-END rwxp */
        uint64_t begin = strtoull(line, &at, 16);
        uint64_t end = strtoull(at + 1, &at, 16);
        is_private = address >= begin && address < end && at[4] == 'p';
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    return is_private;
}

/* `call` is "NUMBER ARGUMENT...". A futex that another process could wake does not count. */
static bool waits_for_ever(const char *call)
{
    char *at = NULL;
    if (strtol(call, &at, 10) != SYS_futex)
        return false;
    uint64_t arguments[4];
    for (size_t i = 0; i < US_COUNT(arguments); i++)
        arguments[i] = strtoull(at, &at, 16);
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && !arguments[3] &&
           ((arguments[1] & FUTEX_PRIVATE_FLAG) || is_private_memory(arguments[0]));
}

static bool count_thread(pid_t thread, bool kernels_run, census *threads)
{
    char name[32];
    char text[256];
    if (!read_thread_file(thread, "comm", name, sizeof name) ||
        !read_thread_file(thread, "syscall", text, sizeof text))
        return false;
    bool is_worker = strcmp(name, "us-worker\n") == 0;
    if (strcmp(text, "running\n") == 0) {
        if (!kernels_run || threads->spinner_count == THREAD_LIMIT ||
            !(is_worker || strcmp(name, "us-sim-run\n") == 0))
            return false;
        threads->spinners[threads->spinner_count++] = thread;
        return true;
    }
    if (is_worker) /* idle, with or without a time limit */
        return strtol(text, NULL, 10) == SYS_futex;
    if (!waits_for_ever(text) || !read_thread_file(thread, "schedstat", text, sizeof text))
        return false;
    threads->blocked += XXH3_64bits_withSeed(text, strlen(text), (uint64_t)thread);
    if (threads->sleeper_count < THREAD_LIMIT && strncmp(name, "us-sim-", strlen("us-sim-")) != 0)
        threads->sleepers[threads->sleeper_count++] = thread;
    return true;
}

static bool take_census(bool kernels_run, census *threads)
{
    *threads = (census){0};
    DIR *folder = opendir("/proc/self/task");
    bool still = folder != NULL;
    for (struct dirent *entry = NULL; still && (entry = readdir(folder));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        still = !thread || thread == gettid() || count_thread(thread, kernels_run, threads);
    }
    if (folder)
        closedir(folder);
    return still;
}

static sem_t sampled;
static _Atomic uint64_t sample;
static atomic_bool wants_stack;
static us_origin sampled_stack;

static void take_sample(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    const mcontext_t *state = &((const ucontext_t *)context)->uc_mcontext;
    uint64_t hash = XXH3_64bits(state->gregs, (REG_RIP + 1) * sizeof(greg_t));
    hash = XXH3_64bits_withSeed(state->fpregs->_xmm, sizeof state->fpregs->_xmm, hash);
    hash = XXH3_64bits_withSeed((void *)state->gregs[REG_RSP], STACK_BYTES, hash);
    uint64_t of_items = us_turns_sample();
    sample = of_items ? of_items : hash;
    if (wants_stack)
        us_origin_record(&sampled_stack);
    sem_post(&sampled);
}

/* The signal is a profiler's, if there is one. */
static bool can_sample(void)
{
    struct sigaction action;
    while (sem_trywait(&sampled) == 0) { /* a late answer */
    }
    if (sigaction(SIGPROF, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return action.sa_sigaction == take_sample;
    sem_init(&sampled, 0, 0);
    us_origin_record(&sampled_stack); /* the first call loads the unwinder */
    action = (struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    return sigaction(SIGPROF, &action, NULL) == 0;
}

/* A thread that blocks the signal never answers. */
static bool ask(pid_t thread)
{
    if (tgkill(getpid(), thread, SIGPROF) != 0)
        return false;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += ANSWER_SECONDS;
    return sem_clockwait(&sampled, CLOCK_MONOTONIC, &deadline) == 0;
}

static uint64_t time_on_cpu(pid_t thread)
{
    /* The clock that pthread_getcpuclockid names, in the kernel's encoding of a thread id. */
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | 6);
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec : 0;
}

/* On a busy machine a thread may not get to run between two samples, which would then be equal. */
static bool let_run(pid_t thread)
{
    uint64_t start = time_on_cpu(thread);
    for (size_t naps = 0; start && naps < NAP_LIMIT; naps++) {
        nanosleep(&(struct timespec){0, SAMPLE_GAP_NS}, NULL);
        if (time_on_cpu(thread) >= start + SAMPLE_GAP_NS)
            return true;
    }
    return false;
}

static bool only_repeats(pid_t thread)
{
    static uint64_t states[SAMPLE_LIMIT];
    size_t state_count = 0;
    size_t repeats = 0;
    for (size_t taken = 0; taken < SAMPLE_LIMIT && repeats < REPEATS_NEEDED; taken++) {
        if (taken == FIRST_SAMPLES && state_count == taken)
            return false;
        if (!let_run(thread) || !ask(thread))
            return false;
        size_t i = 0;
        for (states[state_count] = sample; states[i] != states[state_count];)
            i++;
        repeats = i < state_count ? repeats + 1 : 0;
        state_count += i == state_count;
    }
    return repeats == REPEATS_NEEDED;
}

/* Threads are read one after another, so the census counts only if a second one agrees. */
bool us_process_stands_still(bool kernels_run)
{
    census before;
    if (!take_census(kernels_run, &before) || kernels_run != (before.spinner_count > 0))
        return false;
    for (size_t i = 0; i < before.spinner_count; i++)
        if (!can_sample() || !only_repeats(before.spinners[i]))
            return false;
    return take_census(kernels_run, &latest) && before.blocked == latest.blocked &&
           before.spinner_count == latest.spinner_count &&
           memcmp(before.spinners, latest.spinners, sizeof before.spinners) == 0;
}

size_t us_standstill_stacks(us_origin **stacks, size_t capacity)
{
    size_t count = 0;
    wants_stack = true;
    for (size_t i = 0; i < latest.sleeper_count && count < capacity; i++) {
        if (!can_sample() || !ask(latest.sleepers[i]))
            break;
        stacks[count] = us_origin_intern(&sampled_stack);
        count += stacks[count] != NULL;
    }
    wants_stack = false;
    return count;
}

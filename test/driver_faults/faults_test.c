/* Fails a backend's first call of its driver, then its second, and so on, each in a new process.
 *
 * The program must get an error or the right result. It must then run right once the faults are
 * over, and hold no more of the driver's objects than without them. After a single fault the
 * simulator must have no finding; where all later calls fail, nothing can wait for the device. */
#include "test/common/fixture.h"
#include "test/driver_faults/faults.h"
#include "test/driver_faults/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 120, MOST_RUNS = 20 };

typedef struct {
    const char *call; /* that failed first; the text is the parent's too */
    scenario_outcome with_faults, afterwards;
    int live[FAULT_KINDS];
    const char *leaker; /* of a kind of which more are live than in the sound trial */
    int status;
} trial;

static const trial *sound;

static void count_live(trial *out)
{
    out->leaker = NULL;
    for (size_t i = 0; i < FAULT_KINDS; i++) {
        out->live[i] = faults_live(i);
        if (sound && out->live[i] > sound->live[i])
            out->leaker = vendor.kinds[i].creates[0];
    }
}

/* A backend may put off what it could not give back until it next looks, so there are more runs. */
static void run_trial(unsigned nth, bool for_good, trial *out)
{
    alarm(HANG_SECONDS);
    if (for_good)
        setenv("UNDERSTUDY_CHECK", "none", 1);
    faults_plan(nth, for_good);
    out->with_faults = scenario_run();
    out->call = faults_first();
    faults_plan(0, false);
    for (int runs = 0; !runs || (out->leaker && runs < MOST_RUNS); runs++) {
        out->afterwards = scenario_run();
        count_live(out);
    }
}

static trial in_new_process(unsigned nth, bool for_good)
{
    trial *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
    (void)fflush(NULL);
    pid_t child = fork();
    if (!child) {
        run_trial(nth, for_good, shared);
        exit(0);
    }
    assert_int_equal(waitpid(child, &shared->status, 0), child);
    trial result = *shared;
    munmap(shared, sizeof *shared);
    return result;
}

static const char *fault_of(const trial *self)
{
    if (self->status)
        return "a crash, a hang or a finding";
    if (self->with_faults == SCENARIO_WRONG)
        return "a wrong result";
    if (self->with_faults != SCENARIO_NO_DEVICES && self->afterwards != SCENARIO_RIGHT)
        return "a failure after the faults";
    return self->leaker ? "a leak" : NULL;
}

static void fail_each_call(bool for_good)
{
    static trial without_faults;
    sound = NULL;
    without_faults = in_new_process(0, false);
    sound = &without_faults;
    assert_int_equal(sound->with_faults, SCENARIO_RIGHT);
    assert_null(fault_of(sound));
    unsigned nth = 1, errors = 0, faults = 0;
    for (;; nth++) {
        trial self = in_new_process(nth, for_good);
        const char *fault = fault_of(&self);
        if (fault)
            print_error("call %u, %s, leads to %s: %s, status %#x\n", nth,
                        self.call ? self.call : "?", fault, self.leaker ? self.leaker : "no leak",
                        self.status);
        faults += fault != NULL;
        errors += self.with_faults == SCENARIO_ERROR;
        if (!self.call && !self.status)
            break;
    }
    print_message("%u calls, of which %u give an error\n", nth - 1, errors);
    assert_int_equal(faults, 0);
    assert_true(errors > 40);
}

static void one_call_fails(__attribute__((unused)) void **state)
{
    fail_each_call(false);
}

static void all_later_calls_fail(__attribute__((unused)) void **state)
{
    fail_each_call(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_call_fails),
                                       cmocka_unit_test(all_later_calls_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

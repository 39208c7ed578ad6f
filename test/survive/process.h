/* process.h: scenarios that each take a process of their own, forked before the runtime starts. */
#pragma once
#include "test/runtime/kernels.h"

#include <limits.h>
#include <semaphore.h>
#include <sys/types.h>

/* As fork. In the child a failed check aborts, and a hang ends in SIGALRM. */
pid_t start_child(void);
/* The exit status, or 128 + N for signal N. */
int status_of(pid_t child);
/* Opens the fixture and runs the scenario in a child, which then calls exit. Gives its status. */
int in_process(void (*scenario)(void));

void await(sem_t *semaphore);

/* A new folder in TMPDIR or /tmp. */
void make_folder(char path[PATH_MAX]);
void remove_folder(const char *path);

/* Makes a queue and a buffer, and checks a kernel, a host task and a callback on them. */
void use_the_runtime(void);
/* Starts threads that do the same for ever, and returns when each has done it once. */
void start_busy_threads(void);

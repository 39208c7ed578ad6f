#include "backends/cuda/batch.h"

#include "backends/cuda/stream.h"
#include "support/fork.h"
#include "support/numbers.h"
#include "support/thread.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LONG_RUN = 32,
    BATCH_LAUNCHES = 48, /* a multiple of the usual lengths of a loop's body */
    MOST_PARAMETER_BYTES = 512,
    REMEMBERED = 8,
    PATIENCE = 2 * REMEMBERED, /* after each so many misses, a run must be longer */
    MOST_DOUBLINGS = 12,
    LOOK_NANOSECONDS = 200000,
};

/* Launches, each a us_cuda_grid and then its parameters. */
typedef struct {
    char *bytes;
    size_t size;
    CUgraphExec graph; /* NULL until it comes a second time */
} sequence;

typedef struct us_cuda_batch_store {
    sequence remembered[REMEMBERED];
    unsigned next_forgotten, generation;
    size_t size;
    char bytes[BATCH_LAUNCHES * (sizeof(us_cuda_grid) + MOST_PARAMETER_BYTES)];

    uint64_t begun, begun_at_look; /* counts of batches */
    bool watched;
    us_stream *next_watched; /* under the watch's lock */
} store;

static atomic_uint generation;
static atomic_bool stopped;

void us_cuda_forget_batches(void)
{
    generation++;
}

static void forget(sequence *s)
{
    if (s->graph)
        us_cuda.cuGraphExecDestroy(s->graph);
    free(s->bytes);
    *s = (sequence){0};
}

static void forget_all(store *s)
{
    for (unsigned i = 0; i < REMEMBERED; i++)
        forget(&s->remembered[i]);
}

static ur_result_t put_all(us_cuda_sink *sink, const store *s)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    us_cuda_grid grid;
    for (size_t at = 0; at < s->size; at += sizeof grid + grid.size) {
        memcpy(&grid, s->bytes + at, sizeof grid);
        ur_result_t own = us_cuda_put_grid(sink, &grid, s->bytes + at + sizeof grid);
        result = result == UR_RESULT_SUCCESS ? own : result;
    }
    return result;
}

/* Gives NULL if the launches are new, or the driver cannot make a graph of them. */
static CUgraphExec graph_for(us_unit *unit, store *s)
{
    if (s->generation != generation) {
        s->generation = generation;
        forget_all(s);
    }
    for (sequence *known = s->remembered; known < s->remembered + REMEMBERED; known++) {
        if (known->size != s->size || memcmp(known->bytes, s->bytes, s->size) != 0)
            continue;
        us_cuda_sink sink = {.unit = unit};
        if (!known->graph && us_cuda.cuGraphCreate(&sink.graph, 0) == CUDA_SUCCESS) {
            if (put_all(&sink, s) != UR_RESULT_SUCCESS ||
                us_cuda.cuGraphInstantiateWithFlags(&known->graph, sink.graph, 0) != CUDA_SUCCESS)
                known->graph = NULL;
            us_cuda.cuGraphDestroy(sink.graph);
        }
        return known->graph;
    }
    sequence *oldest = &s->remembered[s->next_forgotten++ % REMEMBERED];
    forget(oldest);
    if ((oldest->bytes = malloc(s->size)))
        memcpy(oldest->bytes, s->bytes, oldest->size = s->size);
    return NULL;
}

static void launch_collected(us_stream *stream)
{
    us_cuda_batch *batch = &stream->batch;
    CUgraphExec graph = NULL;
    if (batch->count == BATCH_LAUNCHES) {
        graph = graph_for(stream->unit, batch->store);
        batch->misses = graph ? 0 : batch->misses + 1;
        if (!graph && batch->misses % PATIENCE == 0)
            batch->run = 0;
    }
    us_cuda_sink sink = {.unit = stream->unit, .stream = stream->native};
    ur_result_t result =
        graph ? US_CUDA(cuGraphLaunch, graph, stream->native) : put_all(&sink, batch->store);
    if (result != UR_RESULT_SUCCESS)
        batch->failure = result;
    batch->count = 0;
    batch->store->size = 0;
}

void us_cuda_batch_flush(us_stream *stream)
{
    if (stream->batch.count)
        launch_collected(stream);
    stream->batch.run = 0;
}

/* The streams that have lately collected launches, and a thread that flushes those that pause. It
 * only ever tries a stream's lock, so a stream's holder may take the watch's. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t needed;
    us_stream *first;
    bool started;
} watch = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, false};

US_RESET_AFTER_FORK(watch.lock)

/* Returns whether it needs another look. */
static bool look_at(us_stream *stream)
{
    if (pthread_mutex_trylock(&stream->lock) != 0)
        return true;
    store *s = stream->batch.store;
    bool watched = s->watched = s->begun != s->begun_at_look;
    s->begun_at_look = s->begun;
    if (!watched && stream->batch.count && us_cuda_use_quietly(stream->unit))
        us_cuda_batch_flush(stream);
    pthread_mutex_unlock(&stream->lock);
    return watched;
}

/* With the watch's lock held, which others may have meanwhile. */
static void pause_between_looks(void)
{
    pthread_mutex_unlock(&watch.lock);
    nanosleep(&(struct timespec){.tv_nsec = LOOK_NANOSECONDS}, NULL);
    pthread_mutex_lock(&watch.lock);
}

void us_cuda_stop_batching(void)
{
    stopped = true;
    pthread_mutex_lock(&watch.lock);
    while (watch.first)
        pause_between_looks();
    pthread_mutex_unlock(&watch.lock);
}

static void *keep_watch(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&watch.lock);
    for (;;) {
        while (!watch.first)
            pthread_cond_wait(&watch.needed, &watch.lock);
        pause_between_looks();
        for (us_stream **link = &watch.first; *link;) {
            store *s = (*link)->batch.store;
            if (look_at(*link))
                link = &s->next_watched;
            else
                *link = s->next_watched;
        }
    }
    return NULL;
}

/* The thread must not be in the driver while that shuts down. */
static void end_watch(void)
{
    stopped = true;
    pthread_mutex_lock(&watch.lock);
    watch.first = NULL;
    pthread_mutex_unlock(&watch.lock);
}

static bool start_watching(us_stream *stream)
{
    store *s = stream->batch.store;
    pthread_mutex_lock(&watch.lock);
    if (!watch.started && atexit(end_watch) == 0)
        watch.started = us_thread_start("us-cuda-batch", keep_watch, NULL);
    if (watch.started) {
        s->watched = true;
        s->next_watched = watch.first;
        watch.first = stream;
        pthread_cond_signal(&watch.needed);
    }
    pthread_mutex_unlock(&watch.lock);
    return s->watched;
}

bool us_cuda_batch_add(us_stream *stream, const us_cuda_grid *grid, const void *parameters)
{
    us_cuda_batch *batch = &stream->batch;
    if (grid->size > MOST_PARAMETER_BYTES || stopped) {
        us_cuda_batch_flush(stream);
        return false;
    }
    if (batch->run < (uint32_t)LONG_RUN << 2 * us_min(batch->misses / PATIENCE, MOST_DOUBLINGS)) {
        batch->run++;
        return false;
    }
    if (!batch->store && !(batch->store = calloc(1, sizeof *batch->store)))
        return false;
    store *s = batch->store;
    if (!s->watched && !start_watching(stream))
        return false;

    s->begun += !batch->count;
    memcpy(mempcpy(s->bytes + s->size, grid, sizeof *grid), parameters, grid->size);
    s->size += sizeof *grid + grid->size;
    if (++batch->count == BATCH_LAUNCHES)
        launch_collected(stream);
    return true;
}

void us_cuda_batch_destroy(us_stream *stream)
{
    store *s = stream->batch.store;
    if (!s)
        return;
    pthread_mutex_lock(&watch.lock);
    us_stream **link = &watch.first;
    while (*link && *link != stream)
        link = &(*link)->batch.store->next_watched;
    if (*link)
        *link = s->next_watched;
    pthread_mutex_unlock(&watch.lock);
    forget_all(s);
    free(s);
    stream->batch.store = NULL;
    stream->batch.count = 0;
}

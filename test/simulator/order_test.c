/* Random graphs of commands over random bytes, with waits, polls and accesses of the host, against
 * an oracle that keeps the whole happens-before relation and every byte of every command. */
#include "simulator/finding.h"
#include "simulator/schedule/command.h"
#include "support/numbers.h"
#include "test/simulator/child.h"
#include "test/simulator/engine.h"
#include "test/simulator/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GRAPHS = 400, COMMANDS = 40, STREAMS = 4, BLOCKS = 3, SIZE = 256, SHARED = 0 };
enum { READS = 1, WRITES = 2 };

typedef uint64_t command_set;

typedef struct {
    us_marker *marker;
    size_t stream;
    command_set before;
    uint8_t touched[BLOCKS * SIZE];
    command_set reported_with;
} command;

static struct {
    uint8_t *blocks[BLOCKS];
    us_stream *streams[STREAMS]; /* the odd ones are unordered */
    command commands[COMMANDS];
    size_t count;
    uint64_t first_number;
    command_set seen;
    bool host_races[SIZE], host_reported[SIZE];
} graph;

static bool clash(uint8_t a, uint8_t b)
{
    return a && b && ((a | b) & WRITES);
}

/* The link replaces us_report by this, which sees each finding and not just the first of a place.
 */
void __wrap_us_report(const us_finding *finding)
{
    const us_access *accesses = finding->accesses;
    if (finding->kind == US_FINDING_HOST_RACE) {
        REQUIRE(finding->access_count == 2 && accesses[1].end == accesses[1].begin + 1);
        graph.host_reported[accesses[1].begin] = true;
        return;
    }
    REQUIRE(finding->kind == US_FINDING_COMMAND_RACE && accesses[0].begin < accesses[0].end);
    size_t a = accesses[0].actor->number - graph.first_number;
    size_t b = accesses[1].actor->number - graph.first_number;
    size_t block = 0;
    while ((uintptr_t)graph.blocks[block] != finding->allocation->base)
        block++;
    REQUIRE(a < b && !(graph.commands[b].before >> a & 1));
    for (int64_t at = accesses[0].begin; at < accesses[0].end; at++)
        REQUIRE(clash(graph.commands[a].touched[block * SIZE + at],
                      graph.commands[b].touched[block * SIZE + at]));
    graph.commands[a].reported_with |= UINT64_C(1) << b;
    graph.commands[b].reported_with |= UINT64_C(1) << a;
}

static command_set up_to(size_t index)
{
    return graph.commands[index].before | UINT64_C(1) << index;
}

static uint8_t *random_rows(command *c, size_t block, size_t width, size_t rows, size_t *pitch,
                            uint8_t how)
{
    *pitch = width + below(8);
    size_t offset = below(SIZE - (rows - 1) * *pitch - width + 1);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++)
            c->touched[block * SIZE + offset + row * *pitch + i] |= how;
    return graph.blocks[block] + offset;
}

static us_work random_work(command *c)
{
    size_t rows = below(3) ? 1 : 1 + below(6);
    size_t width = below(8) || rows > 1 ? 1 + below(16) : SIZE - below(64);
    size_t block = below(BLOCKS);
    us_work work = {0};
    if (below(6) == 0)
        return work;
    if (below(2)) {
        work = fill_work(NULL, width);
        work.fill.rows = rows;
        work.fill.to = random_rows(c, block, width, rows, &work.fill.pitch, WRITES);
        return work;
    }
    work = copy_work(NULL, NULL, width);
    work.copy.extent[1] = rows;
    work.copy.to = random_rows(c, block, width, rows, work.copy.to_pitch, WRITES);
    work.copy.from = random_rows(c, (block + 1 + below(BLOCKS - 1)) % BLOCKS, width, rows,
                                 work.copy.from_pitch, READS);
    return work;
}

static void add_command(size_t most_waits)
{
    size_t index = graph.count++;
    command *c = &graph.commands[index];
    us_work work = random_work(c);
    us_marker *waits[8];
    c->stream = below(STREAMS);
    c->before = graph.seen;
    work.after_all = c->stream % 2 && below(8) == 0;
    work.waits = waits;
    for (size_t i = 0; i < index; i++)
        if (graph.commands[i].stream == c->stream && (c->stream % 2 == 0 || work.after_all))
            c->before |= up_to(i);
    for (size_t n = index ? below(most_waits + 1) : 0; n--;) {
        size_t other = index - 1 - below(us_min(index, 6));
        if (!graph.commands[other].marker)
            continue;
        waits[work.wait_count++] = graph.commands[other].marker;
        c->before |= up_to(other);
    }
    OK(sim->submit(graph.streams[c->stream], &work, &c->marker));
}

static void look_at_a_marker(void)
{
    size_t index = below(graph.count);
    us_sync how = (us_sync)below(3);
    ur_event_status_t status = UR_EVENT_STATUS_QUEUED;
    for (size_t n = 1 + below(6); n-- && graph.commands[index].marker;)
        OK(sim->marker_sync(graph.commands[index].marker, how, &status));
    if (status == UR_EVENT_STATUS_COMPLETE && how != US_SYNC_PEEK)
        graph.seen |= up_to(index);
}

/* Each command has its own byte for this, so that reports can be told apart. */
static void touch_from_host(void)
{
    size_t at = (graph.count - 1) * (SIZE / COMMANDS) + below(SIZE / COMMANDS);
    uint8_t how = below(2) ? READS : WRITES;
    for (size_t i = 0; i < graph.count; i++)
        graph.host_races[at] |=
            !(graph.seen >> i & 1) && clash(graph.commands[i].touched[SHARED * SIZE + at], how);
    volatile uint8_t *byte = graph.blocks[SHARED] + at;
    if (how == WRITES)
        *byte = 1;
    else
        (void)*byte;
}

static bool race(size_t a, size_t b)
{
    if (up_to(b) >> a & 1 || up_to(a) >> b & 1)
        return false;
    for (size_t at = 0; at < US_COUNT(graph.commands[a].touched); at++)
        if (clash(graph.commands[a].touched[at], graph.commands[b].touched[at]))
            return true;
    return false;
}

/* A command that a later one overwrites hands its races on to that one. So not each pair is
 * reported, but for each pair, one of them is reported with the other or with an heir of it. */
static bool judge(void)
{
    bool any = false;
    for (size_t a = 0; a < graph.count; a++) {
        for (size_t b = a + 1; b < graph.count; b++) {
            if (!race(a, b))
                continue;
            any = true;
            command_set after_a = 0;
            command_set after_b = 0;
            for (size_t i = 0; i < graph.count; i++) {
                after_a |= (up_to(i) >> a & 1) << i;
                after_b |= (up_to(i) >> b & 1) << i;
            }
            REQUIRE((graph.commands[b].reported_with & after_a) ||
                    (graph.commands[a].reported_with & after_b));
        }
    }
    REQUIRE(memcmp(graph.host_races, graph.host_reported, SIZE) == 0);
    return any;
}

static bool run_graph(void)
{
    memset(&graph, 0, sizeof graph);
    for (size_t i = 0; i < BLOCKS; i++)
        graph.blocks[i] = allocate(i, i == SHARED ? US_MEMORY_SHARED : US_MEMORY_DEVICE, SIZE);
    for (size_t i = 0; i < STREAMS; i++)
        graph.streams[i] = new_stream(i, i % 2);
    us_marker *first = submit(graph.streams[0], (us_work){0}, NULL);
    graph.first_number = first->actor.number + 1;
    sim->marker_release(first);

    size_t most_waits = below(8);
    for (size_t n = 2 + below(COMMANDS - 1); n--;) {
        add_command(most_waits);
        if (below(4) == 0)
            look_at_a_marker();
        if (below(2))
            touch_from_host();
        us_marker **dropped = &graph.commands[below(graph.count)].marker;
        if (below(4) == 0 && *dropped) {
            sim->marker_release(*dropped);
            *dropped = NULL;
        }
    }
    for (size_t i = 0; i < STREAMS; i++) {
        finish(graph.streams[i]);
        sim->stream_destroy(graph.streams[i]);
    }
    for (size_t i = 0; i < graph.count; i++)
        if (graph.commands[i].marker)
            sim->marker_release(graph.commands[i].marker);
    for (size_t i = 0; i < BLOCKS; i++)
        release(graph.blocks[i]);
    return judge();
}

static void run_graphs(void)
{
    size_t racy = 0;
    for (size_t i = 0; i < GRAPHS; i++)
        racy += run_graph();
    REQUIRE(racy > GRAPHS / 10 && racy < GRAPHS * 19 / 20);
}

static void agrees_with_the_oracle(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 5; seed++) {
        char options[64];
        (void)snprintf(options, sizeof options, "SEED=%u CHECK=command-race,host-race", seed);
        random_state = (uint64_t)seed << 32;
        expect_silence(run_graphs, options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_oracle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* world.c: random numbers, and the queues, pool and peer links that all threads share. */
#include "test/survive/model/world.h"

#include <stdatomic.h>
#include <xxhash.h>

enum { LANES_PER_DEVICE = 3, LANES = DEVICES * LANES_PER_DEVICE };

_Thread_local uint64_t calls_made, random_state;

static pthread_mutex_t lanes_lock = PTHREAD_MUTEX_INITIALIZER;
static lane lanes[LANES];
static bool peer_access[DEVICES][DEVICES];
static ur_usm_pool_handle_t pool;

uint32_t below(uint32_t bound)
{
    random_state++;
    return (uint32_t)(XXH3_64bits(&random_state, sizeof random_state) % bound);
}

void randomize(uint32_t *words, uint32_t count)
{
    uint32_t first = below(UINT32_MAX), stride = below(UINT32_MAX) | 1;
    for (uint32_t i = 0; i < count; i++)
        words[i] = first + (i * stride);
}

static lane new_lane(uint32_t slot)
{
    static _Atomic uint64_t last_id;
    lane made = {.id = ++last_id, .device = slot / LANES_PER_DEVICE, .in_order = ONE_IN(2)};
    calls_made++;
    made.queue = fixture_queue(made.device, (made.in_order ? IN_ORDER : OUT_OF_ORDER) |
                                                (ONE_IN(4) ? UR_QUEUE_FLAG_PROFILING_ENABLE : 0));
    return made;
}

lane lane_take(uint32_t device)
{
    pthread_mutex_lock(&lanes_lock);
    lane taken = lanes[(device * LANES_PER_DEVICE) + below(LANES_PER_DEVICE)];
    CALL(urQueueRetain(taken.queue));
    pthread_mutex_unlock(&lanes_lock);
    return taken;
}

void lane_drop(lane taken)
{
    CALL(urQueueRelease(taken.queue));
}

/* A device's first queue lasts, so that whatever a queue accumulates shows. */
void lane_replace(void)
{
    uint32_t slot = (below(DEVICES) * LANES_PER_DEVICE) + 1 + below(LANES_PER_DEVICE - 1);
    lane made = new_lane(slot);
    pthread_mutex_lock(&lanes_lock);
    lane old = lanes[slot];
    lanes[slot] = made;
    pthread_mutex_unlock(&lanes_lock);
    lane_drop(old);
}

bool has_peer_access(uint32_t from, uint32_t to)
{
    return peer_access[from][to];
}

ur_usm_pool_handle_t some_pool(void)
{
    return ONE_IN(3) ? pool : NULL;
}

static bool enable_peer_access(ur_device_handle_t from, ur_device_handle_t to)
{
    int is_linked = 0;
    OK(urUsmP2PPeerAccessGetInfoExp(from, to, UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT,
                                    sizeof is_linked, &is_linked, NULL));
    if (is_linked)
        OK(urUsmP2PEnablePeerAccessExp(from, to));
    return is_linked;
}

void world_open(void)
{
    for (uint32_t from = 0; from < DEVICES; from++)
        for (uint32_t to = 0; to < DEVICES; to++)
            peer_access[from][to] =
                fixture.devices[from] == fixture.devices[to] ||
                (from < fixture.device_count && to < fixture.device_count && ONE_IN(2) &&
                 enable_peer_access(fixture.devices[from], fixture.devices[to]));
    OK(urUSMPoolCreate(fixture.context, &(ur_usm_pool_desc_t){0}, &pool));
    for (uint32_t slot = 0; slot < LANES; slot++)
        lanes[slot] = new_lane(slot);
    regions_open();
}

void world_close(void)
{
    regions_close();
    for (uint32_t slot = 0; slot < LANES; slot++)
        fixture_end_queue(lanes[slot].queue);
    OK(urUSMPoolRelease(pool));
}

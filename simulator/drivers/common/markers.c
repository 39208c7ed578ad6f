#include "simulator/drivers/common/markers.h"

#include "simulator/schedule/scheduler.h"
#include "simulator/state.h"
#include "support/clock.h"
#include "support/numbers.h"

enum {
    NAP_NS = 100000,
    /* A poll of a command with this many after it is a runtime's, which recycles its events and
     * would pile them up if each were late. */
    RECENT_COMMANDS = 48,
};

void us_marker_assign(us_marker **slot, us_marker *marker)
{
    if (marker)
        us_marker_retain(marker);
    if (*slot)
        us_engine.marker_release(*slot);
    *slot = marker;
}

bool us_marker_is_seen(us_marker *marker)
{
    us_sim_lock();
    bool seen = marker->moment.seen_at;
    us_sim_unlock();
    return seen;
}

bool us_marker_is_settled(us_marker *marker)
{
    us_sim_lock();
    bool settled = marker->moment.seen_at && (!marker->failure || marker->failure->returned);
    us_sim_unlock();
    return settled;
}

bool us_marker_advance(us_marker *marker)
{
    us_sim_lock();
    us_scheduler_await(marker, false);
    bool ended = marker->state == US_ENDED;
    us_sim_unlock();
    return ended;
}

ur_result_t us_marker_wait_for(us_marker *marker, uint64_t timeout_ns, bool *ended)
{
    *ended = false;
    if (!timeout_ns) {
        us_sim_lock();
        if (us_sim.submitted - marker->actor.number >= RECENT_COMMANDS)
            marker->polls_left = 0;
        us_sim_unlock();
    } else if (timeout_ns != UINT64_MAX) {
        for (uint64_t start = us_nanoseconds(); !us_marker_advance(marker);) {
            if (us_nanoseconds() - start >= timeout_ns)
                return UR_RESULT_SUCCESS;
            nanosleep(&(struct timespec){0, (long)us_min(timeout_ns, NAP_NS)}, NULL);
        }
    }
    ur_event_status_t status = UR_EVENT_STATUS_SUBMITTED;
    ur_result_t result =
        us_engine.marker_sync(marker, timeout_ns ? US_SYNC_WAIT : US_SYNC_POLL, &status);
    *ended = status == UR_EVENT_STATUS_COMPLETE;
    return result;
}

void us_uses_add(us_uses *uses, us_marker *marker)
{
    us_marker_assign(&uses->markers[uses->next++ % US_COUNT(uses->markers)], marker);
}

bool us_uses_are_pending(const us_uses *uses)
{
    bool pending = false;
    us_sim_lock();
    for (size_t i = 0; i < US_COUNT(uses->markers); i++) {
        const us_marker *use = uses->markers[i];
        pending |= use && (us_order_is_intact() ? !use->moment.seen_at : use->state != US_ENDED);
    }
    us_sim_unlock();
    return pending;
}

void us_uses_clear(us_uses *uses)
{
    for (size_t i = 0; i < US_COUNT(uses->markers); i++)
        us_marker_assign(&uses->markers[i], NULL);
    uses->next = 0;
}

void us_uses_join(us_uses *uses, const us_uses *other)
{
    for (size_t i = 0; i < US_COUNT(other->markers); i++)
        if (other->markers[i])
            us_uses_add(uses, other->markers[i]);
}

/* races.h: command-race, and the host-races that show when a command ends or memory is freed.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include "simulator/hazard/history.h"

/* The command was submitted and has not ended: guards all that it might touch. */
void us_races_expect(us_command *command);

/* Orders the command after those with which it traded acquire and release atomics. Call it before
 * its moment ends, and us_races_command_ended after. That takes the footprint. */
void us_races_follow_signals(us_command *command);
void us_races_command_ended(us_command *command);

/* The host has learnt that the command, and so all before it, has ended. */
void us_races_host_saw(us_command *command);
void us_races_host_free(us_allocation *allocation, us_origin *origin);

/* Drops the records that no unfinished command can race with. */
void us_races_retire(void);

/* Whether a plain access of the host races with the touch, if it meets one of its bytes. */
bool us_races_with_host(const us_touch *touch, bool host_writes);
us_finding us_races_host_finding(const us_touch *touch, const us_command *command, uint64_t offset,
                                 bool host_writes);

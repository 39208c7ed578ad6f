/* finding.h: reports of the program's bugs.
 *
 * Ownership: a finding is borrowed for the call. Threads: any call, from any thread. */
#pragma once
#include "simulator/actor.h"
#include "simulator/footprint.h"
#include "support/finding_kinds.h"

/* One side of a finding. It reads: VERB of bytes B..E by ACTOR, work-item I, at PLACE. */
typedef struct {
    us_access_mode mode;
    const char *verb;      /* if set, stands for the mode: "barrier reached", "free" */
    int64_t begin, end;    /* from the start of the memory; equal if there are no bytes to name */
    const us_actor *actor; /* NULL for the host, at `origin` */
    us_origin *origin;
    us_place place;      /* in the kernel: the user's own line; zero if unknown */
    uint32_t dimensions; /* of the launch; 0 if neither `item` nor `group` is known */
    bool has_item, has_group;
    uint64_t item[3], group[3]; /* global ids, x first */
} us_access;

typedef struct {
    us_finding_kind kind;
    const char *summary; /* "a kernel writes past the end of an allocation" */
    us_access accesses[2];
    uint32_t access_count;
    /* The memory: an allocation, or else words such as "256 bytes of local memory", or neither. */
    const us_allocation *allocation;
    const char *memory;
    const char *detail; /* further lines, or NULL */
    const char *hint;   /* NULL for the kind's usual one */
} us_finding;

/* Prints and records it, unless its kind is off, it is suppressed, or one of the same kind and
 * places came before. A repeat takes a lock and a hash, so keep it out of inner loops. */
void us_report(const us_finding *finding);

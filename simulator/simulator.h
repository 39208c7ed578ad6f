/* simulator.h: the simulator as a backend, for the plug-in and for the simulated vendor drivers.
 *
 * Threads: as runtime/backend.h says, except that calls which submit to one stream may overlap. */
#pragma once
#include "runtime/backend.h"
#include "simulator/config/machine.h"

/* Reads the options and starts the one simulator of this process; later calls give the same. Of
 * `host` only `fail` is needed. */
ur_result_t us_simulator_start(const us_host *host, const us_backend **out);

const us_machine *us_simulator_machine(void);

/* A gate is a marker that ends when the host says so: an event that is waited for before it is
 * signalled, or the end of a host function. `what` names it in reports, and is not copied. */
ur_result_t us_gate_create(const char *what, us_marker **out);
/* At most once. The gate ends after `after` (borrowed; may be NULL) and with its result. Without
 * `after` it comes after all that the host has done and seen so far. */
ur_result_t us_gate_open(us_marker *gate, us_marker *after);

void us_marker_retain(us_marker *marker); /* marker_release ends each reference */

/* As instance_load, with the variables in memory of this kind. */
ur_result_t us_instance_load_into(us_unit *unit, us_code *code, us_memory_kind kind,
                                  us_instance **out);

/* Lets kernels reach plain host memory. Ranges must not overlap. */
ur_result_t us_registered_add(us_unit *unit, void *start, size_t size, us_origin *origin);
void us_registered_remove(void *start);

/* graph.h: a command buffer, as regular command lists on a command queue of its own.
 *
 * Threads: as runtime/backend.h says. */
#pragma once
#include "runtime/backend.h"

extern const us_graph_ops us_ze_graphs;

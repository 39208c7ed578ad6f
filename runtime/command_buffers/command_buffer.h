/* command_buffer.h: commands that are recorded once and run many times.
 *
 * A run takes a copy of each command, as any enqueue does, so updates need not wait for it.
 * Ownership: counted. A command buffer retains its context and owns its commands, which retain
 * their kernels, buffers and events.
 * Threads: any call, from any thread. Its lock comes before all others. */
#pragma once
#include "runtime/programs/launch.h"

typedef struct {
    ur_kernel_handle_t kernel; /* retained */
    us_arguments arguments;
} us_choice;

typedef struct {
    uint32_t dimensions;
    size_t offset[3], global[3], local[3];
    bool has_local;
} us_recorded_range;

/* What a launch is described from, again at each update. */
typedef struct {
    us_choice *chosen;
    us_recorded_range range;
    uint32_t choice_count;
    us_choice choices[]; /* the first kernel and its alternatives */
} us_recorded_launch;

typedef struct ur_exp_command_buffer_command_handle_t_ {
    us_object object;
    ur_exp_command_buffer_handle_t owner;
    us_operation operation; /* retains the buffers of its accesses */
    void *memory;           /* that the operation borrows */
    us_recorded_launch *launch;
    uint32_t *after; /* the indices of earlier commands, which are their sync points */
    uint32_t after_count;
    bool has_successor;
    us_events waits;
    ur_event_handle_t signal; /* a proxy, or NULL */
} us_node;

struct ur_exp_command_buffer_handle_t_ {
    us_object object;
    us_site site;
    ur_exp_command_buffer_desc_t desc;

    pthread_mutex_t lock; /* guards the rest */
    bool is_final;
    us_node **nodes;
    uint32_t count, capacity;
    ur_event_handle_t last_run;

    us_graph *graph;
    uint64_t graph_birth;
    us_access *graph_accesses;
    uint32_t graph_access_count;
    bool has_no_graph; /* the backend cannot make one of these commands */
    bool is_changing;  /* it has been updated since its last run */
};

void us_node_destroy(us_node *node);

/* Makes the operation the node's own; takes over `memory`. */
void us_node_keep(us_node *node, const us_operation *operation, void *memory);
/* Describes the operation anew from node->launch. On failure the old one stays. */
ur_result_t us_node_describe_launch(us_node *node);
/* `offset` and `local` may be NULL. */
void us_launch_set_range(us_recorded_launch *launch, const us_launch_shape *shape);

/* Puts a new proxy in node->signal, and gives the caller a reference too. */
ur_result_t us_node_new_signal(us_node *node, ur_event_handle_t *out);

/* With the lock held. */
void us_command_buffer_drop_graph(ur_exp_command_buffer_handle_t buffer);

/* Running a recorded graph.
 *
 * A replay is one task, the *run*, which claims every leaf of the graph. The recorded tasks are its
 * children. Each is made from its node when it is ready, and its claims only say what it uses: its
 * order comes from the edges. Consecutive kernels on one GPU make a *stretch*, which is a plan of
 * its own and one node of the whole plan. */
#ifndef GEARS_TASK_RUN_REPLAY_H
#define GEARS_TASK_RUN_REPLAY_H

#include <gears/graph.h>

#include "task/device.h"
#include "task/worker.h"

/* A node's task starts as a copy of its *model*: a header, whose slots and claims it goes on using.
 * Nodes that differ only in their frames share one, so a graph that is an unrolled loop stays
 * small. */
typedef struct {
    const task_record *prototype;
    const char *frame;
    uint32_t first_edge; /* to its successors */
    uint32_t edge_count;
    uint32_t predecessor_count;
    /* How many of those have yet to end; the last sets it back. Replays can share it: a graph with
     * an edge writes a gear, so its runs never overlap. */
    _Atomic uint32_t waiting;
} graph_node;

/* Nodes in the order of their submission, and so every edge leads forward. */
typedef struct task_dag {
    graph_node *nodes;
    uint32_t node_count;
    uint32_t *edges;
    uint32_t *sources; /* the nodes with no predecessor */
    uint32_t source_count;
    uint32_t sink_count;
    /* Each leaf once, by address. It is read if its first use reads, and written if any writes. */
    leaf_access *leaves;
    uint32_t leaf_count;

    bool
        is_uniform; /* every node is for a worker, at normal priority: so none need be made early */
    bool has_launches;    /* some node may be released before it completes */
    bool needs_no_worker; /* every node is for a GPU */
    bool is_kernel_group;
    struct task_dag *next_group;
    device_group *on_device; /* the hub's, until the graph is freed */
} task_dag;

typedef struct {
    task_hand_off *hand_off;
    task_dag *dag;
    gears_graph *graph; /* that it holds a reference to; NULL for a stretch within a run */
    void (*release_graph)(gears_graph *graph); /* gives that reference up */
    _Atomic uint32_t unreleased_sinks;         /* if the plan has launches */
} replay_frame;

static inline replay_frame *frame_of_replay(task_record *replay) {
    return (replay_frame *)(void *)replay->frame;
}

/* Makes a node's task, or returns NULL if there is no memory. */
task_record *gears_node_task(worker *runner, task_record *replay, uint32_t index);

/* On one of the runtime's threads: takes over a run, and starts its nodes. */
void gears_replay_start(task_record *replay);

/* The node with this index has ended. Returns the tasks that are now ready, in a stack. A run waits
 * for its sinks alone, so unless the node is one, the run may be gone when this returns. */
task_record *gears_replay_advance(worker *runner, task_record *replay, uint32_t index);

/* A sink has ended, or has been sent to its GPU. With the last the run gives up its gears, as the
 * tasks would have; then this returns those that are ready. */
task_record *gears_replay_release_sink(task_record *replay);

static inline bool replay_node_is_sink(task_record *replay, uint64_t index) {
    return frame_of_replay(replay)->dag->nodes[index].edge_count == 0;
}

#endif

/* The insides of a recorded graph.
 *
 * A replay is one task, the *run*, which claims every leaf of the graph. The recorded tasks are its
 * children. Each is made from its node when it is ready, and its claims only say what it uses: its
 * order comes from the edges. Consecutive kernels on one GPU make a *stretch*, which is a plan of
 * its own and one node of the whole plan. */
#ifndef GEARS_TASK_GRAPH_GRAPH_H
#define GEARS_TASK_GRAPH_GRAPH_H

#include <gears/graph.h>

#include "task/device.h"
#include "task/submit/admit.h"
#include "task/submit/resolve.h"

enum {
    MAX_GRAPH_CLAIMS = INT32_MAX / 2, /* tasks too; so 32 bits can count the edges */
    /* A CUDA graph cannot be cancelled, so its length is bounded. */
    MAX_GROUP_KERNELS = 1024,
    MAX_GROUP_ROOTS = 32,
    RECENT_PROTOTYPES = 1024
};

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

/* Each claim of a recorded task holds a reference to its root, so that to replay a gear that has
 * been destroyed is an error and not a crash. */
struct gears_graph {
    outer_scope recorder;     /* never open; it keeps the first refusal */
    atomic_size_t references; /* the user's, and one for each run */
    list_link link;           /* in the runtime's graphs */
    bump_heap memory;
    graph_node *tasks;
    size_t task_count;
    size_t task_room;
    size_t claim_count;
    const task_record *recent_prototypes[RECENT_PROTOTYPES]; /* by a hash */

    task_dag whole;
    task_dag *kernel_groups;
};

typedef struct {
    task_hand_off *hand_off;
    task_dag *dag;
    gears_graph *graph; /* that it holds a reference to; NULL for a stretch within a run */
    _Atomic uint32_t unreleased_sinks; /* if the plan has launches */
} replay_frame;

static inline replay_frame *frame_of_replay(task_record *replay) {
    return (replay_frame *)(void *)replay->frame;
}

/* ---- record.c */

void gears_graph_release(gears_graph *graph);

/* For a runtime in which no task is left. */
void gears_graphs_free(gears_runtime *runtime);

/* ---- model.c: fills in a node, with its claims and slots from `accesses`. */

int gears_node_make(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                    graph_node *node);

/* ---- edges.c: works out the rest of a plan that has its nodes. */

int gears_dag_connect(task_dag *dag, bump_heap *memory);

/* ---- stretch.c */

typedef struct {
    gear_root *members[MAX_GROUP_ROOTS];
    size_t count;
} root_set;

/* Returns false if there is no room. */
bool gears_root_set_add(root_set *set, gear_root *root);

/* Gives the whole plan its nodes. */
int gears_graph_find_groups(gears_graph *graph);

/* ---- replay.c */

/* How to make the run of a plan. The frame must last as long as the recipe. */
int gears_replay_describe(gears_runtime *runtime, const replay_frame *frame, task_desc *desc);

/* ---- advance.c */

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

/* Running a recorded graph. graph/ records one and builds its DAG.
 *
 * The *DAG* has a *node* for each recorded task, and an edge for each dependency. A *source* is a
 * node with no predecessor, and a *sink* is a node with no successor.
 *
 * A *replay* is one task, which claims every leaf that the graph uses. The nodes' tasks are its
 * children, each made only when its node is ready. Their claims are in no dependency queue, and
 * only say what they use: their order comes from the edges.
 *
 * A node that contributes to a reduction, or commutes, gets slots and claims of its own. A
 * reduction may begin before a replay, or go on after it. So each replay joins the graph's *runs*
 * of contributions to reductions when it is submitted, as a task does, and its nodes find their
 * places and folds in its frame.
 *
 * Consecutive kernels on one GPU make a *kernel group*, which is a DAG of its own, and a single
 * node of the whole graph's DAG. A group has all of each run that it has a part of, with the fold.
 * Those runs join no reduction: a CUDA graph needs none, and otherwise they get their own when the
 * group's replay starts its nodes. */
#ifndef GEARS_TASK_RUN_REPLAY_H
#define GEARS_TASK_RUN_REPLAY_H

#include <gears/graph.h>

#include "task/device.h"
#include "task/reduce/reduction.h"
#include "task/worker.h"

/* A node's task starts as a copy of its *prototype*: a task's header, whose slots and claims the
 * copy goes on using. Nodes that differ only in their frames share a prototype, so a graph that is
 * an unrolled loop stays small. */
typedef struct {
    const task_record *prototype;
    const char *frame;
    uint32_t first_edge; /* to its successors */
    uint32_t edge_count;
    uint32_t predecessor_count;
    /* How many predecessors have yet to end; the last resets it. All replays can share this count:
     * a graph with an edge writes a gear, so its replays never overlap. */
    _Atomic uint32_t waiting;
} graph_node;

/* The nodes are in submission order, so every edge leads forward. */
typedef struct task_dag {
    graph_node *nodes;
    uint32_t node_count;
    uint32_t *edges;
    uint32_t *sources; /* the nodes with no predecessor */
    uint32_t source_count;
    uint32_t sink_count;
    /* Each leaf once, sorted by address. A leaf is read if its first use reads, and written if any
     * writes. */
    leaf_access *leaves;
    uint32_t leaf_count;
    /* Of a kernel group: the leaves whose first use may be of only a part, through a view. */
    gears_gear **viewed_leaves;
    uint32_t viewed_count;
    contribution_run *runs; /* in the order of their first contributions */
    uint32_t run_count;
    uint32_t contribution_count;

    /* Every node is for a worker, at normal priority, so none need be made early. */
    bool is_uniform;
    bool has_launches;    /* some node may be released before it completes */
    bool needs_no_worker; /* every node is for a GPU */
    bool is_kernel_group;
    bool runs_beside_group;      /* it is one, and so is an independent neighbour on the same GPU */
    uint32_t index_in_whole;     /* of a kernel group's node */
    struct task_dag *next_group; /* the one before */
    device_group *on_device;     /* the engine's, until the graph is freed */
} task_dag;

/* What a loop on a GPU and the host tell each other, in host memory that the GPU has mapped. */
typedef struct {
    _Atomic uint64_t most;   /* the GPU reads it after each round; a cancellation sets it to 0 */
    _Atomic uint64_t rounds; /* the GPU writes it after the last round */
} loop_words;

/* A *loop* replays a graph as its child, round after round (graph/loop.c). If the graph is one
 * kernel group, the engine may have the GPU run all the rounds that are left as one such replay. */
struct replay_loop {
    gears_gear *goes_on;
    uint64_t left;      /* the most rounds that are still to come */
    loop_words *words;  /* while the GPU runs the rounds; the loop is then in its scope's list */
    gears_scope *scope; /* meanwhile: that in which the loop is a task */
    replay_loop *next;
};

/* For the engine: the GPU has been given the loop, which a cancellation must stop. `replay` is its
 * round. */
void gears_loop_begin_on_device(replay_loop *loop, task_record *replay, loop_words *words);

/* Once the loop has joined a replay: takes the rounds that this ran off those that are left. */
void gears_loop_count_rounds(replay_loop *loop, outer_scope *outer);

/* With the wait lock held: has the GPUs end the scope's cancelled loops after the current round. */
void gears_loops_cancel(outer_scope *outer);

/* The frame of a replay's task. */
typedef struct {
    task_hand_off *hand_off;
    task_dag *dag;
    gears_graph *graph; /* the replay holds a reference to it; NULL for a kernel group's replay */
    void (*release_graph)(task_record *replay); /* gives that reference up, as the task completes */
    uint64_t tag; /* of a distributed replay: the same in every process, and in no other replay */
    _Atomic uint32_t unreleased_sinks; /* used only if the DAG has launches */
    bool calls_back;                   /* that release may run the graph's cleanups */
    replay_loop *loop;                 /* of which it is a round, or NULL */
    task_record **folds;               /* by run. A fold's node has that index for its frame */
    tree_place *places;                /* by the `place.node` of each accumulator of a prototype */
} replay_frame;

static inline replay_frame *frame_of_replay(task_record *replay) {
    return (replay_frame *)(void *)replay->frame;
}

static inline bool node_is_fold(const graph_node *node) {
    return (node->prototype->flags & TASK_COMBINES) != 0;
}

/* The run whose fold the node is. */
static inline size_t run_of_fold(const graph_node *node) {
    return *(const size_t *)(const void *)node->frame;
}

/* Makes a task that only describes a kernel group's node, and never runs. Returns NULL if there is
 * no memory. */
task_record *gears_node_task(worker *runner, task_record *replay, uint32_t index);

/* On one of the runtime's threads: takes over a replay, and starts its nodes. */
void gears_replay_start(task_record *replay);

/* The node with this index has ended. Returns the tasks that are now ready, in a stack. A replay
 * waits only for its sinks, so unless the node is a sink, the replay may be gone when this
 * returns. */
task_record *gears_replay_advance(worker *runner, task_record *replay, uint32_t index);

/* A sink has ended, or has been sent to its GPU. In a DAG with launches, the last sink makes the
 * replay release its claims early, as the tasks would have if submitted one by one. Returns the
 * tasks that this makes ready, in a stack. */
task_record *gears_replay_release_sink(task_record *replay);

static inline bool replay_node_is_sink(task_record *replay, uint64_t index) {
    return frame_of_replay(replay)->dag->nodes[index].edge_count == 0;
}

#endif

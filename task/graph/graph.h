/* A recorded graph, and the steps that make one.
 *
 * Each task that is submitted to a recorder becomes a *node* (graph/record.c). When the recording
 * ends, the dependencies between the nodes are worked out once, as the edges of a DAG
 * (graph/build.c). A *replay* is one task that claims all the graph's leaves and runs the nodes as
 * its children: graph/replay.c submits it, and run/replay.h says how it runs.
 *
 * Consecutive kernels on one GPU make a *kernel group* (graph/groups.c), which can be launched as
 * one CUDA graph. A group is a DAG of its own, and one node of the whole DAG. A *loop* is a task
 * that replays a graph again and again (graph/loop.c). */
#ifndef GEARS_TASK_GRAPH_GRAPH_H
#define GEARS_TASK_GRAPH_GRAPH_H

#include <gears/graph.h>

#include "task/device.h"
#include "task/run/replay.h"
#include "task/submit/admit.h"
#include "task/submit/resolve.h"

enum {
    MAX_GRAPH_CLAIMS = INT32_MAX / 2, /* and as many tasks; so 32 bits can count the edges */
    /* A CUDA graph cannot be cancelled, so its length is bounded. */
    MAX_GROUP_KERNELS = 1024,
    MAX_GRAPH_CONTRIBUTIONS = 1 << 25, /* so that a replay's frame has room for their places */
    RECENT_PROTOTYPES = 1024
};

/* Each prototype holds a reference to the gears of its slots and claims, so that a replay on a gear
 * that has been destroyed, or a part that has been unsplit, is an error and not a crash. */
struct gears_graph {
    outer_scope recorder;     /* a proxy scope; it keeps the first refusal */
    atomic_size_t references; /* the user's, and one for each pending replay */
    list_link link;           /* in the runtime's graphs */
    bump_heap memory;
    cleanup_record *cleanups; /* a stack, in `memory` */
    graph_node *tasks;        /* as they were recorded, before any were grouped */
    size_t task_count;
    size_t task_room;
    size_t claim_count;
    task_record *prototypes;      /* a stack */
    unsigned task_flags;          /* of any recorded task */
    bool names_views;             /* in any slot, even those that cover whole leaves */
    gears_tree *exclusion_queues; /* by leaf, or NULL: see data/exclusion.h */
    const task_record *recent_prototypes[RECENT_PROTOTYPES]; /* a cache, by a hash */

    contribution_run *runs; /* all of them; each DAG has copies of its own */
    uint32_t run_count;

    task_dag whole;
    task_dag *kernel_groups; /* a list, through `next_group` */

    /* If its tasks name the gears of a distributed scope, the nodes are only this process's part.
     * Then these are that scope, and what it knows of the graph. Otherwise both are NULL. */
    gears_scope *distributed;
    struct dist_recording *recording;
};

/* ---- record.c */

/* Drops a reference. The last one frees the graph. */
void gears_graph_release(gears_graph *graph);

/* Adds a task as a node. `system_flags` is as for gears_submit_with. */
int gears_graph_record(gears_graph *graph, const gears_task *task, unsigned system_flags);

/* For a runtime that is being destroyed: destroys one of the graphs that are left. Returns whether
 * that had cleanups. */
bool gears_graphs_destroy_next(gears_runtime *runtime);

/* Fills in a node's prototype and frame, with the claims and slots from `accesses`. */
int gears_node_make(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                    graph_node *node);

/* Adds a node to the graph's tasks. */
int gears_graph_append(gears_graph *graph, const graph_node *node);

/* ---- implied.c */

/* Adds the nodes that reductions and commuting updates imply, and finds the runs. */
int gears_graph_add_implied(gears_graph *graph);

/* ---- build.c */

/* Given a DAG's nodes, works out its edges, its leaves and its ends. */
int gears_dag_connect(task_dag *dag, bump_heap *memory);

/* ---- groups.c */

/* Works out the kernel groups and the edges of a graph whose recording has ended. */
int gears_graph_build(gears_graph *graph);

/* ---- replay.c */

/* Describes the task that replays `frame->dag`. `frame` must last until the task is made. */
int gears_replay_describe(gears_runtime *runtime, const replay_frame *frame, task_desc *desc);

/* Refuses a graph that may not be replayed in the scope, but for what its claims will show. */
int gears_replay_check(gears_scope *scope, const gears_graph *graph);

/* Submits a task with the claims of `claimed`, and a reference to the graph. */
int gears_submit_for_graph(gears_scope *scope, gears_graph *graph, task_desc *desc,
                           const task_dag *claimed);

/* The usual `release_graph` of a replay_frame. */
void gears_replay_release_graph(task_record *replay);

/* The usual frame of a replay. `loop` is that of which it is a round, or NULL. */
static inline replay_frame replay_frame_for(gears_graph *graph, replay_loop *loop) {
    return (replay_frame){.dag = &graph->whole,
                          .graph = graph,
                          .release_graph = gears_replay_release_graph,
                          .calls_back = graph->cleanups && !loop,
                          .loop = loop};
}

/* Submits a replay with no check. `rank` is as for gears_submit_with. */
int gears_replay_submit(gears_scope *scope, const replay_frame *frame, uint64_t rank);

/* ---- loop.c */

/* Sets the leaves of `claimed`, for free(), to those that a task must hold to replay `whole` as its
 * child, and has room for one more. The task only passes them on. */
int gears_loop_gather_leaves(const task_dag *whole, task_dag *claimed);

/* Returns NULL if `claimed` lacks the leaf. */
leaf_access *gears_loop_access_to(const task_dag *claimed, const gears_gear *leaf);

/* Refuses a gear that cannot say whether a loop goes on. */
int gears_loop_check_flag(const gears_gear *goes_on, bool is_written);

bool gears_loop_flag_is_set(const gears_gear *goes_on);

#endif

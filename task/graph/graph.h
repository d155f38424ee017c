/* A recorded graph, and the steps that make one. run/replay.h has how it runs. */
#ifndef GEARS_TASK_GRAPH_GRAPH_H
#define GEARS_TASK_GRAPH_GRAPH_H

#include <gears/graph.h>

#include "task/device.h"
#include "task/run/replay.h"
#include "task/submit/admit.h"
#include "task/submit/resolve.h"

enum {
    MAX_GRAPH_CLAIMS = INT32_MAX / 2, /* tasks too; so 32 bits can count the edges */
    /* A CUDA graph cannot be cancelled, so its length is bounded. */
    MAX_GROUP_KERNELS = 1024,
    MAX_GROUP_ROOTS = 32,
    RECENT_PROTOTYPES = 1024
};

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

/* ---- record.c */

void gears_graph_release(gears_graph *graph);

/* For a runtime in which no task is left. */
void gears_graphs_free(gears_runtime *runtime);

/* Fills in a node, with its claims and slots from `accesses`. */

int gears_node_make(gears_graph *graph, const task_desc *desc, const access_set *accesses,
                    graph_node *node);

/* ---- build.c */

typedef struct {
    gear_root *members[MAX_GROUP_ROOTS];
    size_t count;
} root_set;

/* Returns false if there is no room. */
bool gears_root_set_add(root_set *set, gear_root *root);

/* Works out the kernel groups and the edges of a graph whose recording has ended. */
int gears_graph_build(gears_graph *graph);

/* ---- replay.c */

/* How to make the run of a plan. The frame must last as long as the recipe. */
int gears_replay_describe(gears_runtime *runtime, const replay_frame *frame, task_desc *desc);

#endif

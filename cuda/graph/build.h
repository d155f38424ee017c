/* Building the CUDA graph of a kernel group (launch/group.h).
 *
 * Each node of the group goes to a *lane*. The launches of a lane follow each other even where no
 * edge asks for it, because the driver builds and runs a graph of a few chains several times as
 * fast as one with no edges. */
#ifndef GEARS_CUDA_GRAPH_BUILD_H
#define GEARS_CUDA_GRAPH_BUILD_H

#include "cuda/launch/group.h"

enum {
    MOST_LANES = 16
};

/* ---- plan.c */

/* A node's *level* is the length of the longest path to it. Its *turn* is its place in the plan's
 * order, from 1. */
typedef struct {
    uint16_t level;
    uint16_t lane;
    bool is_awaited; /* by another lane */
    /* For each lane, the last turn there that the node must wait for, or 0: for its own edges, and
     * for all the paths to it. */
    uint16_t follows[MOST_LANES];
    uint16_t descends[MOST_LANES];
} node_place;

typedef struct {
    node_place *places; /* by node */
    uint16_t *order;    /* the nodes, level by level */
    size_t lane_count;
} lane_plan;

/* On success the caller frees the plan's `places`, with which `order` goes. */
int gears_lanes_plan(const task_dag *dag, size_t most_lanes, lane_plan *plan);

/* ---- lanes.c */

/* A GPU's streams for capturing, one for each lane. Nothing runs on them, so they have no batches.
 */
typedef struct {
    size_t count;
    uint64_t last_with_libraries; /* see device_group */
    CUevent events[MOST_LANES];
    device_stream *streams[MOST_LANES];
} graph_lanes;

/* Finds the GPU's lanes, and sees that there are at least so many. */
int gears_lanes_open(device *gpu, size_t count, graph_lanes **lanes);

/* ---- writer.c */

/* A CUDA graph that is being written. Set the first three members, and leave the rest zero.
 *
 * Host functions can only be captured. But while a capture lasts, a host program that waits for the
 * whole GPU gets an error, so a graph of kernels alone is made of nodes. */
typedef struct {
    device *gpu;
    size_t lane_count;
    graph_lanes *lanes;    /* to capture; or NULL */
    CUgraph graph;         /* which the caller owns after gears_writer_end, unless it is NULL */
    size_t captured_count; /* of the lanes */
    /* For each lane, the nodes that its next must follow, by their lanes; its own last too. */
    CUgraphNode follows[MOST_LANES][MOST_LANES];
} graph_writer;

/* Call the second even if the first fails. */
int gears_writer_begin(graph_writer *writer);
int gears_writer_end(graph_writer *writer);

/* The end of a lane as it was at some time. */
typedef struct {
    CUgraphNode node;
    CUevent event; /* in a capture; the caller destroys it after gears_writer_end */
} lane_mark;

int gears_writer_mark(graph_writer *writer, size_t lane, lane_mark *mark);

/* Makes a lane's next launch wait for a mark of another. */
int gears_writer_await(graph_writer *writer, size_t lane, size_t other, const lane_mark *mark);

int gears_writer_add(graph_writer *writer, size_t lane, const driver_kernel_node *kernel);

/* ---- temporaries.c */

/* Makes a root the group's temporary. The group has room for all that it may need. */
void gears_group_adopt(device_group *group, gear_root *root);

/* Gives a temporary its buffer, unless it has one. It evicts nothing, and returns
 * GEARS_ERROR_MEMORY if there is no room. */
int gears_group_give_memory(device_group *group, gear_root *root, size_t workspace);

/* Gives all of a leaf a place in its root's only buffer. Returns false if there is no memory. */
bool gears_group_place(const device_group *group, gears_gear *leaf);

/* Adds one to the group's `starts`, of which it has at most `most`. Returns that for the caller to
 * fill in, or NULL if there is no memory. */
kernel_call *gears_group_add_start(device_group *group, size_t most);

/* For any thread: frees the CUDA graphs and the temporaries. The driver and the engine see that
 * each outlives any launch of it that is in flight. */
void gears_group_clear(device_group *group);

/* ---- build.c */

/* For a group that is clear, and whose user's roots each have one whole buffer: sets `graph`. */
int gears_group_build(task_record *replay, device_group *group);

/* ---- loop.c */

/* For a group that has its graph: compiles its loop anew, for the replay's flag. */
int gears_group_compile_loop(task_record *replay, device_group *group);

#endif

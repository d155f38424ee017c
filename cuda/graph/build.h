/* Building the CUDA graph of a kernel group (launch/group.h).
 *
 * The group's tasks are launched as they would be by themselves, but on streams that are being
 * captured. Those streams are the *lanes*. The launches of a lane follow each other even where no
 * edge asks for it, because the driver builds and runs a graph of a few chains several times as
 * fast as one with no edges. */
#ifndef GEARS_CUDA_GRAPH_BUILD_H
#define GEARS_CUDA_GRAPH_BUILD_H

#include "cuda/launch/group.h"

enum {
    MOST_LANES = 16
};

/* ---- plan.c */

/* A node's *level* is the length of the longest path to it. */
typedef struct {
    uint16_t level;
    uint16_t lane;
    /* For each lane: 1 plus the level of its last node that this one must follow, or 0. */
    uint16_t follows[MOST_LANES];
} node_place;

typedef struct {
    node_place *places; /* by node */
    uint16_t *order;    /* the nodes, level by level */
    size_t lane_count;
} lane_plan;

/* On success the caller frees the plan's `places`, with which `order` goes. */
int gears_lanes_plan(const task_dag *dag, size_t most_lanes, lane_plan *plan);

/* ---- lanes.c */

/* A GPU's lanes. They are only ever captured, so they have no batches. */
typedef struct {
    size_t count;
    uint64_t last_with_libraries; /* see device_group */
    CUevent events[MOST_LANES];
    device_stream *streams[MOST_LANES];
} graph_lanes;

/* Finds the GPU's lanes, and sees that there are at least so many. */
int gears_lanes_open(device *gpu, size_t count, graph_lanes **lanes);

/* Makes one lane wait for all that another has. */
int gears_lanes_order(const graph_lanes *lanes, size_t later, size_t earlier);

/* ---- temporaries.c */

/* Makes a root the group's temporary. The group has room for all that it may need. */
void gears_group_adopt(device_group *group, gear_root *root);

/* Gives a temporary its buffer, unless it has one. It evicts nothing, and returns
 * GEARS_ERROR_MEMORY if there is no room. */
int gears_group_give_memory(device_group *group, gear_root *root, size_t workspace);

/* Gives all of a leaf a place in its root's only buffer. Returns false if there is no memory. */
bool gears_group_place(const device_group *group, gears_gear *leaf);

/* For any thread: frees the CUDA graphs and the temporaries. The driver and the engine see that
 * each outlives any launch of it that is in flight. */
void gears_group_clear(device_group *group);

/* ---- capture.c */

/* For a group that is clear, and whose user's roots each have one whole buffer: sets `captured`. */
int gears_group_capture(task_record *replay, device_group *group);

/* ---- loop.c */

/* For a group that is captured: compiles its loop anew, for the replay's flag. */
int gears_group_compile_loop(task_record *replay, device_group *group);

#endif

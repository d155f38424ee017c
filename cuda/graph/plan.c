/* Choosing a lane for each node of a kernel group.
 *
 * The nodes of each level are dealt out in blocks, in their order. So a chain stays in its lane,
 * and the neighbours in a stencil are in the same lane or the next. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "base/error.h"

#include <stdlib.h>

_Static_assert(MAX_GROUP_KERNELS < UINT16_MAX, "16 bits number the nodes and the levels");

typedef void edge_visitor(const node_place *from, node_place *to);

/* A fold follows its contributions, though the DAG has no edges for that. `folds` is by run. */
static void visit_edges(const task_dag *dag, const uint16_t *folds, node_place *places,
                        edge_visitor *visit) {
    for (size_t index = 0; index < dag->node_count; index++) {
        const graph_node *node = &dag->nodes[index];
        for (size_t edge = 0; edge < node->edge_count; edge++) {
            visit(&places[index], &places[dag->edges[node->first_edge + edge]]);
        }
        if (!(node->prototype->flags & TASK_HAS_TEMPORARIES)) {
            continue;
        }
        TEMPORARY_EACH (own, node->prototype) {
            if (own->target) {
                visit(&places[index], &places[folds[own->run]]);
            }
        }
    }
}

static void raise_level(const node_place *from, node_place *to) {
    to->level = (uint16_t)greater(to->level, from->level + 1U);
}

static void note_lane(const node_place *from, node_place *to) {
    to->follows[from->lane] = (uint16_t)greater(to->follows[from->lane], from->level + 1U);
}

/* A counting sort. Afterwards `ends` has where each level ends in the order. */
static void sort_by_level(const lane_plan *plan, size_t count, uint16_t *ends) {
    for (size_t node = 0; node < count; node++) {
        ends[plan->places[node].level + 1]++;
    }
    for (size_t level = 1; level < count; level++) {
        ends[level] += ends[level - 1];
    }
    for (size_t node = 0; node < count; node++) {
        plan->order[ends[plan->places[node].level]++] = (uint16_t)node;
    }
}

static void deal_lanes(lane_plan *plan, size_t count, const uint16_t *ends, size_t most_lanes) {
    for (size_t first = 0; first < count; first = *ends++) {
        size_t width = *ends - first;
        size_t lanes = lesser(width, most_lanes);
        for (size_t rank = 0; rank < width; rank++) {
            plan->places[plan->order[first + rank]].lane = (uint16_t)(rank * lanes / width);
        }
        plan->lane_count = greater(plan->lane_count, lanes);
    }
}

int gears_lanes_plan(const task_dag *dag, size_t most_lanes, lane_plan *plan) {
    size_t count = dag->node_count;
    node_place *places = gears_memory_zeroed(count + 1, sizeof *places + 3 * sizeof(uint16_t));
    if (!places) {
        return no_memory_for("the lanes of a CUDA graph");
    }
    *plan = (lane_plan){places, .order = (uint16_t *)(void *)(places + count)};
    uint16_t *folds = plan->order + count;
    uint16_t *ends = folds + count;
    for (size_t node = 0; node < count; node++) {
        if (dag->nodes[node].prototype->flags & TASK_COMBINES) {
            folds[run_of_fold(&dag->nodes[node])] = (uint16_t)node;
        }
    }
    visit_edges(dag, folds, places, raise_level);
    sort_by_level(plan, count, ends);
    deal_lanes(plan, count, ends, most_lanes);
    visit_edges(dag, folds, places, note_lane);
    return GEARS_OK;
}

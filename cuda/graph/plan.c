/* Choosing a lane for each node of a kernel group, level by level.
 *
 * A level with more nodes than there are lanes is dealt out in blocks, in its order, so that the
 * neighbours in a stencil are in the same lane or the next. In any other level each node gets a
 * lane to itself, and if it can, one where it waits for nothing that it does not depend on. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "base/error.h"

#include <stdlib.h>

_Static_assert(MAX_GROUP_KERNELS < UINT16_MAX, "16 bits number the nodes and the levels");

enum {
    NO_LANE = MOST_LANES
};

typedef struct {
    const task_dag *dag;
    lane_plan *plan;
    size_t most_lanes;
    uint16_t *folds;           /* the node of each run's fold */
    uint16_t *level_ends;      /* in the order */
    uint16_t ends[MOST_LANES]; /* the turn of each lane's last node so far, or 0 */
} planner;

typedef void edge_visitor(const planner *work, const node_place *from, node_place *to);

/* A fold follows its contributions, though the DAG has no edges for that. */
static void visit_edges(const planner *work, size_t index, edge_visitor *visit) {
    const graph_node *node = &work->dag->nodes[index];
    node_place *places = work->plan->places;
    for (size_t edge = 0; edge < node->edge_count; edge++) {
        visit(work, &places[index], &places[work->dag->edges[node->first_edge + edge]]);
    }
    if (!(node->prototype->flags & TASK_HAS_TEMPORARIES)) {
        return;
    }
    TEMPORARY_EACH (own, node->prototype) {
        if (own->target) {
            visit(work, &places[index], &places[work->folds[own->run]]);
        }
    }
}

/* ---- Levels. */

static void raise_level(const planner *work, const node_place *from, node_place *to) {
    (void)work;
    to->level = (uint16_t)greater(to->level, from->level + 1U);
}

/* A counting sort. */
static void sort_by_level(const planner *work) {
    const lane_plan *plan = work->plan;
    size_t count = work->dag->node_count;
    for (size_t node = 0; node < count; node++) {
        visit_edges(work, node, raise_level);
        work->level_ends[plan->places[node].level + 1]++;
    }
    for (size_t level = 1; level < count; level++) {
        work->level_ends[level] += work->level_ends[level - 1];
    }
    for (size_t node = 0; node < count; node++) {
        plan->order[work->level_ends[plan->places[node].level]++] = (uint16_t)node;
    }
}

/* ---- Lanes. */

static node_place *place_at(const planner *work, size_t position) {
    return &work->plan->places[work->plan->order[position]];
}

static void take_lane(planner *work, size_t position, size_t lane) {
    place_at(work, position)->lane = (uint16_t)lane;
    work->ends[lane] = (uint16_t)(position + 1);
    work->plan->lane_count = greater(work->plan->lane_count, lane + 1);
}

/* A lane whose last node has one of these turns, which are by lane; or NO_LANE. */
static size_t lane_ending_in(const planner *work, const uint16_t *turns) {
    for (size_t lane = 0; lane < work->plan->lane_count; lane++) {
        if (turns[lane] == work->ends[lane]) {
            return lane;
        }
    }
    return NO_LANE;
}

/* The first that has no node, or else the one whose last node is the earliest. */
static size_t least_recent_lane(const planner *work) {
    size_t best = 0;
    for (size_t lane = 1; lane < work->most_lanes; lane++) {
        best = work->ends[lane] < work->ends[best] ? lane : best;
    }
    return best;
}

/* Those that continue a predecessor's lane choose first, so that a chain keeps its lane. */
static void deal_singly(planner *work, size_t first, size_t end) {
    for (size_t position = first; position < end; position++) {
        size_t lane = lane_ending_in(work, place_at(work, position)->follows);
        place_at(work, position)->lane = NO_LANE;
        if (lane != NO_LANE) {
            take_lane(work, position, lane);
        }
    }
    for (size_t position = first; position < end; position++) {
        if (place_at(work, position)->lane == NO_LANE) {
            size_t lane = lane_ending_in(work, place_at(work, position)->descends);
            take_lane(work, position, lane != NO_LANE ? lane : least_recent_lane(work));
        }
    }
}

static void deal_in_blocks(planner *work, size_t first, size_t end) {
    for (size_t position = first; position < end; position++) {
        take_lane(work, position, (position - first) * work->most_lanes / (end - first));
    }
}

/* A successor waits for the whole of a block, which spares most of a stencil's edges between
 * lanes. */
static void pass_on_turns(const planner *work, const node_place *from, node_place *to) {
    uint16_t turn = work->ends[from->lane];
    to->follows[from->lane] = turn; /* the levels come in order, so no earlier one had more */
    for (size_t lane = 0; lane < work->plan->lane_count; lane++) {
        to->descends[lane] = (uint16_t)greater(to->descends[lane], from->descends[lane]);
    }
    to->descends[from->lane] = turn;
}

static void deal_lanes(planner *work) {
    const uint16_t *end = work->level_ends;
    for (size_t first = 0; first < work->dag->node_count; first = *end++) {
        if (*end - first > work->most_lanes) {
            deal_in_blocks(work, first, *end);
        } else {
            deal_singly(work, first, *end);
        }
        for (size_t position = first; position < *end; position++) {
            visit_edges(work, work->plan->order[position], pass_on_turns);
        }
    }
}

static void find_awaited(const planner *work) {
    for (size_t position = 0; position < work->dag->node_count; position++) {
        const node_place *place = place_at(work, position);
        for (size_t lane = 0; lane < work->plan->lane_count; lane++) {
            if (lane != place->lane && place->follows[lane] > 0) {
                place_at(work, place->follows[lane] - 1U)->is_awaited = true;
            }
        }
    }
}

int gears_lanes_plan(const task_dag *dag, size_t most_lanes, lane_plan *plan) {
    size_t count = dag->node_count;
    node_place *places = gears_memory_zeroed(count + 1, sizeof *places + 3 * sizeof(uint16_t));
    if (!places) {
        return no_memory_for("the lanes of a CUDA graph");
    }
    *plan = (lane_plan){places, .order = (uint16_t *)(void *)(places + count)};
    planner work = {dag, plan, most_lanes, plan->order + count,
                    .level_ends = plan->order + 2 * count};
    for (size_t node = 0; node < count; node++) {
        if (node_is_fold(&dag->nodes[node])) {
            work.folds[run_of_fold(&dag->nodes[node])] = (uint16_t)node;
        }
    }
    sort_by_level(&work);
    deal_lanes(&work);
    find_awaited(&work);
    return GEARS_OK;
}

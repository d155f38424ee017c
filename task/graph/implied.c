/* The nodes that recorded tasks imply. This walks the tasks in their order, as submission would
 * meet them, and adds two kinds of node:
 *
 *   - the fold of a reduction, before the next other access to its gear. A run of contributions
 *     with no such access after it *stays open*, and is closed by whatever follows the replay;
 *   - a *separator*, which does nothing, between commuting updates and readers of one leaf. Without
 *     it, each of the one kind would need an edge to each of the other. */
#include "task/graph/graph.h"

#include "task/data/partition.h"
#include "task/run/run.h"
#include "task/submit/submit.h"

#include <stdlib.h>

enum {
    NO_RUN = INT32_MAX
};

/* What the nodes so far have done with a leaf. */
typedef struct {
    uint32_t open_run;
    unsigned last_mode; /* 0 if there is none */
} leaf_state;

typedef struct {
    gears_graph *graph;
    gears_tree *states; /* by the address of the leaf */
    bump_heap scratch;
} task_walk;

static gears_code implied_code = {LIBRARY_SEGMENT(implied_code), .name = "gears_replay",
                                  .run = gears_do_nothing, .frame_size = sizeof(size_t)};

static int find_state(task_walk *walk, const gears_gear *leaf, leaf_state **state) {
    void *found = NULL;
    int status = GEARS_OK;
    if (!gears_tree_get(walk->states, (uintptr_t)leaf, &found)) {
        status =
            gears_heap_allocate(&walk->scratch, 1, sizeof **state, alignof(leaf_state), &found);
        if (status == GEARS_OK) {
            *(leaf_state *)found = (leaf_state){.open_run = NO_RUN};
            status = gears_tree_put(walk->states, (uintptr_t)leaf, found);
        }
    }
    *state = found;
    return status;
}

/* Adds a node that has the set's claims, and no slots. */
static int add_node(task_walk *walk, access_set *set, unsigned flags, size_t run) {
    task_desc desc;
    graph_node node;
    int status =
        task_desc_for(walk->graph->recorder.runtime->table, &implied_code, &run, flags, &desc);
    desc.claim_count = set->leaf_count;
    desc.route = flags & TASK_COMBINES ? ROUTE_EITHER : ROUTE_NORMAL;
    status = status == GEARS_OK ? gears_node_make(walk->graph, &desc, set, &node) : status;
    return status == GEARS_OK ? gears_graph_append(walk->graph, &node) : status;
}

static int add_separator(task_walk *walk, gears_gear *leaf) {
    leaf_access use = {&leaf->queue, GEARS_UPDATE | GEARS_ORDER_ONLY};
    access_set set = {.leaves = &use, .leaf_count = 1};
    return add_node(walk, &set, TASK_ALWAYS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON, 0);
}

static int resolve_target(task_walk *walk, gears_gear *target, access_set *set) {
    gears_access access = gears_update(target);
    int status = gears_accesses_resolve(set, &walk->graph->recorder.scope, &access, 1, false);
    return status == GEARS_OK && gear_is_dead(target) ? gears_refuse_reshaped(&target->queue)
                                                      : status;
}

/* Adds the fold of the run that is open on a leaf, if there is one. The run's other leaves go on
 * naming it, and find it closed. */
static int close_run(task_walk *walk, leaf_state *state) {
    uint32_t index = state->open_run;
    state->open_run = NO_RUN;
    if (index == NO_RUN || !walk->graph->runs[index].stays_open) {
        return GEARS_OK;
    }
    walk->graph->runs[index].stays_open = false;
    access_set set;
    int status = resolve_target(walk, walk->graph->runs[index].target, &set);
    status = status == GEARS_OK ? add_node(walk, &set, TASK_COMBINES, index) : status;
    gears_accesses_clear(&set);
    return status;
}

static int pass_claim(task_walk *walk, const claim *use) {
    leaf_state *state = NULL;
    int status = find_state(walk, use->queue->gear, &state);
    status = status == GEARS_OK ? close_run(walk, state) : status;
    if (status != GEARS_OK) {
        return status;
    }
    bool needs_separator = state->last_mode != 0 && mode_is_shared(state->last_mode) &&
                           mode_is_shared(use->mode) && !modes_share(state->last_mode, use->mode);
    state->last_mode = use->mode;
    return needs_separator ? add_separator(walk, use->queue->gear) : GEARS_OK;
}

/* Begins a run on the set's leaves, and closes any that are open there. */
static int open_run(task_walk *walk, const access_set *set, temporary *own) {
    void *leaves = NULL;
    int status = gears_heap_allocate(&walk->graph->memory, set->leaf_count, sizeof(leaf_access),
                                     alignof(leaf_access), &leaves);
    if (status != GEARS_OK) {
        return status;
    }
    own->run = walk->graph->run_count++;
    contribution_run *run = &walk->graph->runs[own->run];
    *run = (contribution_run){.target = own->target,
                              .op = own->op,
                              .is_first = true,
                              .stays_open = true,
                              .leaves = leaves};
    for (size_t index = 0; index < set->leaf_count; index++) {
        leaf_state *state = NULL;
        dep_queue *queue = set->leaves[index].queue;
        status = find_state(walk, queue->gear, &state);
        status = status == GEARS_OK ? close_run(walk, state) : status;
        if (status != GEARS_OK) {
            return status;
        }
        gears_gear_retain(queue->gear);
        run->leaves[run->leaf_count++] =
            (leaf_access){queue, state->last_mode == 0 ? GEARS_UPDATE : GEARS_WRITE};
        run->is_first &= state->last_mode == 0;
        *state = (leaf_state){own->run, GEARS_UPDATE};
    }
    return GEARS_OK;
}

static bool continues(const task_walk *walk, const leaf_state *state, const temporary *own) {
    const contribution_run *run =
        state->open_run == NO_RUN ? NULL : &walk->graph->runs[state->open_run];
    return run && run->stays_open && run->target == own->target && run->op == own->op;
}

/* For now, the contribution's place is its number in its run. */
static int pass_contribution(task_walk *walk, temporary *own) {
    access_set set;
    leaf_state *state = NULL;
    int status = resolve_target(walk, own->target, &set);
    status = status == GEARS_OK ? find_state(walk, set.leaves->queue->gear, &state) : status;
    if (status == GEARS_OK && continues(walk, state, own)) {
        own->run = state->open_run;
    } else if (status == GEARS_OK) {
        status = open_run(walk, &set, own);
    }
    gears_accesses_clear(&set);
    if (status == GEARS_OK) {
        own->place.node = walk->graph->runs[own->run].count++;
    }
    return status;
}

static int pass_task(task_walk *walk, const graph_node *node) {
    const task_record *task = node->prototype;
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < task->claim_count; index++) {
        status = pass_claim(walk, &task_claims(task)[index]);
    }
    if (task->flags & TASK_HAS_TEMPORARIES) {
        TEMPORARY_EACH (own, task) {
            status = status == GEARS_OK && own->target ? pass_contribution(walk, own) : status;
        }
    }
    return status == GEARS_OK ? gears_graph_append(walk->graph, node) : status;
}

static size_t count_contributions(const gears_graph *graph) {
    size_t count = 0;
    for (task_record *task = graph->prototypes; task; task = task->link) {
        if (task->flags & TASK_HAS_TEMPORARIES) {
            TEMPORARY_EACH (own, task) {
                count += own->target != NULL;
            }
        }
    }
    return count;
}

/* There may be as many runs as contributions. The pages of the room that stays unused are never
 * touched. */
static int make_room_for_runs(gears_graph *graph) {
    size_t count = count_contributions(graph);
    if (count > MAX_GRAPH_CONTRIBUTIONS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a graph has at most %d contributions to reductions",
                      MAX_GRAPH_CONTRIBUTIONS);
    }
    void *runs = NULL;
    int status = gears_heap_allocate(&graph->memory, count, sizeof(contribution_run),
                                     alignof(contribution_run), &runs);
    graph->runs = runs;
    return status;
}

int gears_graph_add_implied(gears_graph *graph) {
    if (!(graph->task_flags & (TASK_HAS_TEMPORARIES | TASK_NEEDS_EXCLUSION))) {
        return GEARS_OK;
    }
    graph_node *recorded = graph->tasks;
    size_t count = graph->task_count;
    graph->tasks = NULL;
    graph->task_count = graph->task_room = graph->claim_count = 0;
    task_walk walk = {graph, .scratch = bump_heap_make(SIZE_MAX)};
    int status = gears_tree_create(&walk.states);
    status = status == GEARS_OK ? make_room_for_runs(graph) : status;
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        status = pass_task(&walk, &recorded[index]);
    }
    gears_tree_destroy(walk.states);
    gears_heap_clear(&walk.scratch);
    free(recorded);
    return status;
}

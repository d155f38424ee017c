/* Resolving a recorded graph into the access set of a replay: see submit/resolve.h. The leaves are
 * taken as they were recorded. If submit/submit.c finds, with them locked, that one has been split
 * or unsplit since, gears_refuse_reshaped_leaves names it. */
#include "task/submit/resolve.h"

#include "base/error.h"
#include "task/data/domain.h"

#include <stdlib.h>

int gears_refuse_reshaped(dep_queue *queue) {
    bool is_dead = queue == &queue->gear->queue && gear_is_dead(queue->gear);
    if (!is_dead && !dep_first_part(queue)) {
        return GEARS_OK;
    }
    return REFUSE(GEARS_ERROR_INVALID, "%s has been %s since it was recorded",
                  gears_gear_label(queue->gear).text, is_dead ? "unsplit" : "split");
}

static int refuse_any_reshaped(gears_scope *scope, const leaf_access *leaves, size_t count) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        dep_queue *queue = NULL;
        status = gears_domain_find(scope, leaves[index].queue->gear, &queue);
        status = status == GEARS_OK ? gears_refuse_reshaped(queue) : status;
    }
    return status;
}

int gears_refuse_reshaped_leaves(gears_scope *scope, const task_dag *dag) {
    int status = refuse_any_reshaped(scope, dag->leaves, dag->leaf_count);
    for (size_t index = 0; status == GEARS_OK && index < dag->run_count; index++) {
        const contribution_run *run = &dag->runs[index];
        if (!accumulator_of_parent(scope, run->target)) {
            status = refuse_any_reshaped(scope, run->leaves, run->leaf_count);
        }
    }
    return status;
}

static int add_recorded_leaves(access_set *set, const leaf_access *leaves, size_t count) {
    int status = GEARS_OK;
    for (const leaf_access *use = leaves; status == GEARS_OK && use < leaves + count; use++) {
        dep_queue *queue = NULL;
        status = gears_domain_find(set->scope, use->queue->gear, &queue);
        if (status == GEARS_OK) {
            status = accesses_add_leaf(set, queue, use->mode);
        } else if (gear_is_dead(use->queue->gear)) {
            status = gears_refuse_reshaped(use->queue);
        }
    }
    return status;
}

/* The graph's folds were placed for the leaves that were recorded, so no others will do. */
static int add_recorded_run(access_set *set, contribution_run *run) {
    if (accumulator_of_parent(set->scope, run->target)) {
        return gears_accesses_add_run(set, run, GEARS_UPDATE);
    }
    size_t first = set->leaf_count;
    int status = add_recorded_leaves(set, run->leaves, run->leaf_count);
    gears_region region = gear_region(run->target);
    for (size_t index = first;
         status == GEARS_OK && !scope_is_outer(set->scope) && index < set->leaf_count; index++) {
        status = gears_check_within_parent(set->scope, set->leaves[index].queue->gear, &region,
                                           GEARS_UPDATE);
    }
    run->first_leaf = status == GEARS_OK ? set->leaves[first].queue : NULL;
    return status;
}

/* A replay claims the gears that it reduces into as it does the rest. */
static int add_runs_of_graph(access_set *set, const task_dag *dag) {
    accesses_read_partitions(set);
    if (dag->run_count > MAX_TEMPORARIES) {
        set->runs = malloc(dag->run_count * sizeof *set->runs);
    }
    int status = set->runs ? GEARS_OK : no_memory_for("a replay's reductions");
    for (size_t index = 0; status == GEARS_OK && index < dag->run_count; index++) {
        set->runs[set->run_count++] = dag->runs[index];
        status = add_recorded_run(set, &set->runs[index]);
    }
    set->flags = 0; /* the nodes have the views */
    return status == GEARS_OK ? gears_accesses_merge(set) : status;
}

int gears_accesses_of_graph(access_set *set, gears_scope *scope, const task_dag *dag) {
    accesses_start(set, scope);
    int status = add_recorded_leaves(set, dag->leaves, dag->leaf_count);
    if (status == GEARS_OK && dag->run_count > 0) {
        return add_runs_of_graph(set, dag);
    }
    gears_accesses_sort(set);
    return status;
}

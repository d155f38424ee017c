/* Joining the runs of a submission to reductions: see contribute.h. */
#include "task/submit/contribute.h"

void gears_runs_mark(access_set *set, bool is_continued) {
    for (contribution_run *run = set->runs; run < set->runs + set->run_count; run++) {
        reduction *open = run->first_leaf->open_reduction;
        run->joined = run->is_first && reduction_is_alike(open, set->scope, run->target, run->op)
                          ? open
                          : NULL;
        if (run->joined) {
            run->joined->is_continued = is_continued;
        }
    }
}

/* The gear's leaves are locked, so it resolves to the same ones. */
static int make_reduction(admission entry, contribution_run *run) {
    if (run->first_leaf->gear == run->target) { /* fast path: the gear is a leaf */
        leaf_access only = {run->first_leaf, GEARS_UPDATE};
        reduction_desc wanted = {entry.scope, run->target, run->op, &only, 1};
        return gears_reduction_make(admission_cache(entry), &wanted, &run->joined);
    }
    access_set update;
    gears_access access = gears_update(run->target);
    int status = gears_accesses_resolve(&update, entry.scope, &access, 1, false);
    if (status == GEARS_OK) {
        reduction_desc wanted = {entry.scope, run->target, run->op, update.leaves,
                                 update.leaf_count};
        status = gears_reduction_make(admission_cache(entry), &wanted, &run->joined);
    }
    gears_accesses_clear(&update);
    return status;
}

static bool is_new(const reduction *joined) {
    return joined->tree.count == 0;
}

/* A replay that closes an open reduction must claim it. */
static int prepare_run(admission entry, access_set *set, contribution_run *run) {
    if (run->joined && !run->stays_open && !reduction_try_claim(run->joined)) {
        run->joined = NULL;
        set->obstacle = NULL;
        return MUST_CLOSE;
    }
    int status = run->joined ? GEARS_OK : make_reduction(entry, run);
    if (status != GEARS_OK) {
        return status;
    }
    return gears_tree_prepare(&run->joined->tree, reduction_fold(run->joined), run->op, run->count);
}

int gears_runs_prepare(admission entry, access_set *set) {
    int status = GEARS_OK;
    for (contribution_run *run = set->runs; run < set->runs + set->run_count; run++) {
        if (status == GEARS_OK) {
            status = prepare_run(entry, set, run);
        } else {
            run->joined = NULL;
        }
    }
    return status;
}

void gears_runs_abandon(admission entry, access_set *set) {
    for (contribution_run *run = set->runs; run < set->runs + set->run_count; run++) {
        if (run->joined && is_new(run->joined)) {
            gears_reduction_discard(admission_cache(entry), run->joined);
        } else if (run->joined && !run->stays_open) {
            reduction_unclaim(run->joined);
        }
    }
}

/* The replay's frame has room for the two tables after its struct. */
static void fill_replay(const access_set *set, task_record *replay) {
    replay_frame *frame = frame_of_replay(replay);
    frame->folds = (task_record **)(void *)(frame + 1);
    frame->places = (tree_place *)(void *)(frame->folds + set->run_count);
    tree_place *place = frame->places;
    for (size_t index = 0; index < set->run_count; index++) {
        const contribution_run *run = &set->runs[index];
        frame->folds[index] = reduction_fold(run->joined);
        for (size_t taken = 0; taken < run->count; taken++) {
            *place++ = gears_tree_take_leaf(&run->joined->tree);
        }
    }
}

/* The runs are in the order of submission, so a reduction leaves a gear before the next opens. */
void gears_runs_commit(const access_set *set, task_record *task) {
    for (const contribution_run *run = set->runs; run < set->runs + set->run_count; run++) {
        if (!run->stays_open) {
            gears_reduction_give_to_replay(run->joined, task);
        } else if (is_new(run->joined)) {
            gears_reduction_open(run->joined);
        }
    }
    if (task->flags & TASK_HOLDS_GRAPH) {
        fill_replay(set, task);
        return;
    }
    TEMPORARY_EACH (own, task) {
        if (own->target) {
            own->place = gears_tree_take_leaf(&set->runs[own->run].joined->tree);
        }
    }
}

void gears_runs_seal(admission entry, const access_set *set) {
    task_record *ready = NULL;
    for (const contribution_run *run = set->runs; run < set->runs + set->run_count; run++) {
        ready = run->stays_open ? ready : gears_tree_seal(&run->joined->tree, ready);
    }
    while (ready) {
        schedule(entry.runner, task_pop(&ready));
    }
}

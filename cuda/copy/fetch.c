#include "cuda/copy/fetch.h"

#include "cuda/copy/parts.h"
#include "cuda/memory/record.h"
#include "task/system/acquire.h"

static void ready_leaf(gears_gear *leaf, unsigned mode, void *user) {
    if (mode_reads(mode)) {
        gears_record_is_home(user, leaf->copies.entry);
    }
    if (mode_writes(mode)) {
        gears_record_is_idle(user, leaf->copies.entry);
    }
}

static void hand_leaf_to_host(gears_gear *leaf, unsigned mode, void *engine) {
    if (mode_writes(mode)) {
        gears_record_forget(engine, leaf);
    }
}

/* What a task writes is its own from here on. If it has given up, that is poisoned anyway. But an
 * acquire poisons nothing, and may have been abandoned. */
static bool may_drop_copies(task_record *task) {
    if (!(task->flags & TASK_ACQUIRES)) {
        return true;
    }
    return !task->scope.cause &&
           (mode_reads(task_claims(task)->mode) || gears_acquisition_commit(task));
}

bool gears_fetch_advance(errand *step) {
    task_record *task = step->task;
    bool is_ending = task->context.phase == PHASE_ENDING;
    if (is_ending) {
        gears_parts_gather(step);
    }
    gears_task_visit_absent(task, ready_leaf, step);
    if (gears_errand_waits(step)) {
        return false;
    }
    if (is_ending) {
        gears_parts_merge(step);
    }
    if (may_drop_copies(task)) {
        gears_task_visit_absent(task, hand_leaf_to_host, step->engine);
    }
    task_skip_next_fetch(task);
    return true;
}

void gears_fetch_step(device_engine *engine, task_record *task) {
    if (gears_fetch_advance(&(errand){.engine = engine, .task = task})) {
        gears_hub_return(task);
    }
}

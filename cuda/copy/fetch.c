#include "cuda/copy/fetch.h"

#include "cuda/copy/coherence.h"
#include "task/system/acquire.h"

/* ---- Merging. */

typedef struct {
    const device_engine *engine;
    gears_gear *first;
    unsigned devices; /* a bit for each that has all the parts, in one buffer */
    bool all_are_home;
} common_ground;

static void compare_part(gears_gear *part, unsigned mode, void *user) {
    (void)mode;
    common_ground *common = user;
    const directory_entry *record = part->copies.entry;
    common->first = common->first ? common->first : part;
    if (!record) {
        common->devices = 0;
        return;
    }
    common->all_are_home &= record->host_is_valid;
    for (size_t index = 0; index < common->engine->device_count && common->devices != 0; index++) {
        const replica *copy = &record->on[index];
        if (!copy->is_valid || copy->buffer != common->first->copies.entry->on[index].buffer) {
            common->devices &= ~(1U << index);
        }
    }
}

static common_ground compare_parts(const device_engine *engine, dep_queue *split) {
    common_ground common = {
        .engine = engine, .devices = (1U << engine->device_count) - 1, .all_are_home = true};
    gears_visit_leaves(split, 0, compare_part, &common);
    return common;
}

/* The whole of a split that only reads has kept its own record. */
static dep_queue *written_split(const task_record *task, size_t index) {
    const claim *held = &task_claims(task)[index];
    return mode_writes_gear(held->mode) ? gears_task_split_of(task, held) : NULL;
}

static void bring_part_home(gears_gear *part, unsigned mode, void *step) {
    (void)mode;
    if (part->copies.entry) {
        gears_record_is_home(step, part->copies.entry);
    }
}

/* For a task that is ending: brings home the parts of a gear that no one place has whole. */
static void gather_parts(errand *step) {
    for (size_t index = 0; index < step->task->claim_count; index++) {
        dep_queue *split = written_split(step->task, index);
        if (split && compare_parts(step->engine, split).devices == 0) {
            gears_visit_leaves(split, 0, bring_part_home, step);
        }
    }
}

/* The first part's record becomes the whole's, so this cannot fail. */
static void promote(const common_ground *common, gears_gear *whole) {
    directory_entry *record = common->first->copies.entry;
    common->first->copies.entry = NULL;
    gears_record_forget(common->engine, common->first);
    for (size_t index = 0; index < common->engine->device_count; index++) {
        if (!(common->devices >> index & 1)) {
            gears_replica_drop(&record->on[index]);
        }
    }
    record->leaf = whole;
    record->host_is_valid = common->all_are_home;
    whole->copies.entry = record;
    gears_record_publish(common->engine, record);
}

/* Once the parts are idle: gives each gear that the task has split the copies that they share. */
static void merge_parts(errand *step) {
    for (size_t index = 0; index < step->task->claim_count; index++) {
        dep_queue *split = written_split(step->task, index);
        common_ground common = split ? compare_parts(step->engine, split) : (common_ground){0};
        if (common.devices != 0) {
            promote(&common, split->gear);
        }
    }
}

/* ---- Fetching. */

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
        gather_parts(step);
    }
    gears_task_visit_absent(task, ready_leaf, step);
    if (gears_errand_waits(step)) {
        return false;
    }
    if (is_ending) {
        merge_parts(step);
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

/* Fetching a task's leaves to the host. When a task that has split a gear ends, the parts' replicas
 * are merged first, so that a gear whose parts all lie in one buffer stays on its GPU. */
#include "cuda/copy/fetch.h"

#include "cuda/copy/coherence.h"
#include "task/system/acquire.h"

/* ---- Merging the parts of a split. */

typedef struct {
    const device_engine *engine;
    gears_gear *first;
    unsigned devices; /* a bit for each GPU that has all the parts in one buffer */
    bool all_are_host_valid;
} shared_copies;

static void compare_part(gears_gear *part, unsigned mode, void *user) {
    (void)mode;
    shared_copies *common = user;
    const directory_entry *entry = part->copies.entry;
    common->first = common->first ? common->first : part;
    if (!entry) {
        common->devices = 0;
        return;
    }
    common->all_are_host_valid &= entry->host_is_valid;
    for (size_t index = 0; index < common->engine->device_count && common->devices != 0; index++) {
        const leaf_replica *replica = &entry->replicas[index];
        if (!replica->is_valid ||
            replica->buffer != common->first->copies.entry->replicas[index].buffer) {
            common->devices &= ~(1U << index);
        }
    }
}

static shared_copies compare_parts(const device_engine *engine, dep_queue *split) {
    shared_copies common = {
        .engine = engine, .devices = (1U << engine->device_count) - 1, .all_are_host_valid = true};
    gears_visit_leaves(split, 0, compare_part, &common);
    return common;
}

/* The split that the task has made of a claimed gear which it writes, or NULL. The whole of a
 * read-only split has kept its own entry, and needs no merging. */
static dep_queue *written_split(const task_record *task, size_t index) {
    const claim *held = &task_claims(task)[index];
    return mode_writes_gear(held->mode) ? gears_task_split_of(task, held) : NULL;
}

static void download_part(gears_gear *part, unsigned mode, void *attempt) {
    (void)mode;
    if (part->copies.entry) {
        gears_ensure_host_valid(attempt, part->copies.entry);
    }
}

/* For a task that is ending: downloads the parts of each gear that no GPU has in one buffer. */
static void gather_parts(engine_attempt *attempt) {
    for (size_t index = 0; index < attempt->task->claim_count; index++) {
        dep_queue *split = written_split(attempt->task, index);
        if (split && compare_parts(attempt->engine, split).devices == 0) {
            gears_visit_leaves(split, 0, download_part, attempt);
        }
    }
}

/* The first part's entry becomes the whole's, so nothing is allocated and nothing can fail. */
static void promote(const shared_copies *common, gears_gear *whole) {
    directory_entry *entry = common->first->copies.entry;
    common->first->copies.entry = NULL;
    gears_entry_forget(common->engine, common->first);
    for (size_t index = 0; index < common->engine->device_count; index++) {
        if (!(common->devices >> index & 1)) {
            gears_replica_drop(&entry->replicas[index]);
        }
    }
    entry->leaf = whole;
    entry->host_is_valid = common->all_are_host_valid;
    whole->copies.entry = entry;
    gears_entry_publish(common->engine, entry);
}

/* Once the parts are idle: gives each gear that the task has split the replicas that all its parts
 * share. */
static void merge_parts(engine_attempt *attempt) {
    for (size_t index = 0; index < attempt->task->claim_count; index++) {
        dep_queue *split = written_split(attempt->task, index);
        shared_copies common = split ? compare_parts(attempt->engine, split) : (shared_copies){0};
        if (common.devices != 0) {
            promote(&common, split->gear);
        }
    }
}

/* ---- Fetching. */

static void ready_leaf(gears_gear *leaf, unsigned mode, void *user) {
    if (mode_reads(mode)) {
        gears_ensure_host_valid(user, leaf->copies.entry);
    }
    if (mode_writes(mode)) {
        gears_ensure_entry_idle(user, leaf->copies.entry);
    }
}

static void hand_leaf_to_host(gears_gear *leaf, unsigned mode, void *engine) {
    if (mode_writes(mode)) {
        GEARS_ASSERT(entry_is_idle(engine, leaf->copies.entry));
        gears_entry_forget(engine, leaf);
    }
}

/* Whether the replicas of the leaves that the task writes may be dropped. A task either writes
 * those leaves or, having failed, poisons them. But an acquire poisons nothing, and may have been
 * abandoned. */
static bool may_drop_copies(task_record *task) {
    if (!(task->flags & TASK_ACQUIRES)) {
        return true;
    }
    return !task->scope.cause &&
           (mode_reads(task_claims(task)->mode) || gears_acquisition_commit(task));
}

bool gears_fetch_advance(engine_attempt *attempt) {
    task_record *task = attempt->task;
    bool is_ending = task->context.phase == PHASE_ENDING;
    if (is_ending) {
        gather_parts(attempt);
    }
    gears_task_visit_absent(task, ready_leaf, attempt);
    if (gears_attempt_wait_if_blocked(attempt)) {
        return false;
    }
    if (is_ending) {
        merge_parts(attempt);
    }
    if (may_drop_copies(task)) {
        gears_task_visit_absent(task, hand_leaf_to_host, attempt->engine);
    }
    task_skip_next_fetch(task);
    return true;
}

void gears_fetch_step(device_engine *engine, task_record *task) {
    if (gears_fetch_advance(&(engine_attempt){.engine = engine, .task = task})) {
        gears_engine_return(task);
    }
}

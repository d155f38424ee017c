/* Fetching a task's leaves to the host. When parts end, with an unsplit or with the task that split
 * them, their whole gets their directory entries. */
#include "cuda/copy/fetch.h"

#include "cuda/copy/coherence.h"
#include "cuda/copy/transfer.h"
#include "task/data/domain.h"
#include "task/meta.h"
#include "task/system/acquire.h"

/* ---- Joining parts, once they are idle. The whole of a read-only split has kept its own entries.
 */

static void move_to_whole(gears_gear *part, const gears_region *area, unsigned mode, void *whole) {
    (void)area;
    (void)mode;
    gears_entries_move(runtime_engine(part->root->runtime), part, whole);
}

static bool lies_in_one_buffer(const gears_gear *whole, size_t gpu) {
    size_t bytes = 0;
    ENTRY_EACH (entry, whole, NULL) {
        const leaf_replica *replica = &entry->replicas[gpu];
        if (replica->is_valid && replica->buffer == whole->copies.entry->replicas[gpu].buffer) {
            bytes += entry_bytes(entry);
        }
    }
    return bytes == gear_bytes(whole);
}

/* A gear that a task leaves in several places goes to the host. A second attempt finds nothing left
 * to move. */
static void join_own_split(engine_attempt *attempt, dep_queue *split) {
    gears_visit_leaves(split, 0, move_to_whole, split->gear);
    gears_entries_unite(attempt->engine, split->gear);
    bool is_together = false;
    for (size_t gpu = 0; gpu < attempt->engine->device_count; gpu++) {
        is_together |= lies_in_one_buffer(split->gear, gpu);
    }
    if (!is_together) {
        gears_ensure_area_on_host(attempt, split->gear, NULL);
    }
}

static void join_own_splits(engine_attempt *attempt) {
    const task_record *task = attempt->task;
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        dep_queue *split = mode_writes_gear(held->mode) ? gears_task_split_of(task, held) : NULL;
        if (split) {
            join_own_split(attempt, split);
        }
    }
}

static void unsplit(const device_engine *engine, const task_record *task) {
    const claim *whole = task_claims(task);
    if (!mode_writes(whole->mode)) {
        return;
    }
    for (const claim *part = whole + 1; part < whole + task->claim_count; part++) {
        gears_entries_move(engine, part->queue->gear, whole->queue->gear);
    }
    gears_entries_unite(engine, whole->queue->gear);
}

/* ---- Fetching. */

static void ready_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *attempt) {
    if (mode_reads(mode)) {
        gears_ensure_area_on_host(attempt, leaf, area);
    }
    if (mode_writes(mode)) {
        ENTRY_EACH (entry, leaf, area) {
            gears_ensure_cut(attempt, entry, area);
            gears_ensure_entry_idle(attempt, entry);
        }
    }
}

static void hand_leaf_to_host(gears_gear *leaf, const gears_region *area, unsigned mode,
                              void *engine) {
    if (mode_writes(mode)) {
        ENTRY_EACH (entry, leaf, area) {
            GEARS_ASSERT(entry_is_idle(engine, entry));
        }
        gears_entries_forget(engine, leaf, area);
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
    gears_task_visit_absent(task, ready_leaf, attempt);
    if (gears_attempt_wait_if_blocked(attempt)) {
        return false;
    }
    if (task->flags & TASK_UNSPLITS) {
        unsplit(attempt->engine, task);
    } else if (task->context.phase == PHASE_ENDING) {
        join_own_splits(attempt);
        if (gears_attempt_wait_if_blocked(attempt)) {
            return false;
        }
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

/* ---- Fetching ahead. The downloads belong to no task, so if one fails, the fetch tries again. */

typedef struct {
    engine_attempt of_no_task;
    device_stream *stream;
} early_fetch;

static bool can_follow(const directory_entry *entry, const device_stream *stream) {
    const leaf_replica *replica = &entry->replicas[stream->gpu->index];
    return replica->is_valid && !entry->host_is_valid && !entry->source && !entry->transfer &&
           stream_of(replica->last_write) == stream->index;
}

static void download_early(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    early_fetch *fetch = user;
    engine_attempt *attempt = &fetch->of_no_task;
    directory_entry *entry = leaf->copies.entry;
    if (mode_reads(mode) && !area && entry && entry->is_all && can_follow(entry, fetch->stream) &&
        attempt->compute_stream_bytes + entry_bytes(entry) <= SMALL_COPY) {
        attempt->compute_stream_bytes += entry_bytes(entry);
        gears_transfer_add(attempt, &entry->replicas[fetch->stream->gpu->index], fetch->stream,
                           TO_HOST);
    }
}

/* A reduction that the join ends would write its gear again. */
static bool fetches_next(const task_record *parent) {
    return !(parent->flags & TASK_SKIPS_FETCH) && parent->domain &&
           list_is_empty(&parent->domain->reductions);
}

void gears_fetch_ahead_for_parent(task_record *task, device_stream *stream) {
    task_record *parent = task_parent_that_joins(task);
    if (parent && fetches_next(parent) && !task_is_inspected(parent)) {
        early_fetch fetch = {{.engine = stream->gpu->engine}, stream};
        gears_task_visit_absent(parent, download_early, &fetch);
        gears_transfer_start(&fetch.of_no_task);
    }
}

/* The checker: it keeps the checksums of gears, and decides when to compare them. check.h has the
 * design. For a launch on a GPU, cuda/ does the hashing and reports the hashes here. */
#include "inspect/check/check.h"

#include "base/error.h"
#include "base/hash.h"
#include "task/data/partition.h"
#include "task/worker.h"

#include <stdlib.h>

/* ---- Checksums. The checker's lock is held throughout. */

enum {
    COST_PER_CHECKSUM = 256 /* bytes that take as long to hash as it does to reach a gear */
};

/* For a tree or a queue, only the pointer is hashed. */
static uint64_t hash_of(const gears_gear *gear) {
    if (!data_has_memory(&gear->data)) {
        return gears_hash_bytes(0, &gear->data.array, sizeof gear->data.array);
    }
    gears_array shape = gears_data_shape(&gear->data);
    if (!array_has_gaps(&shape)) {
        return gears_hash_bytes(0, shape.pointer, array_bytes(&shape));
    }
    uint64_t hash = 0;
    for (size_t row = 0; row < shape.rows; row++) {
        const char *start = (const char *)shape.pointer + row * shape.stride * shape.element_size;
        hash = gears_hash_bytes(hash, start, shape.columns * shape.element_size);
    }
    return hash;
}

static bool has_checksum(const gear_note *note) {
    return !list_is_empty(&note->checksum.link);
}

/* While a gear is on a device, a download may be writing its memory. When a runtime is destroyed,
 * memory that was left borrowed is often gone already. */
static bool can_be_hashed(gear_note *note) {
    const gear_root *root = note->gear->root;
    return gear_residency(note->gear) != ON_DEVICE &&
           !(root->is_borrowed && outer_is_cancelled(root->runtime->system_scope));
}

static void renew(const checker *check, gear_checksum *checksum, uint64_t hash) {
    checksum->hash = hash;
    checksum->intact_at = check->clock;
    checksum->reader = checksum->readers > 0 ? checksum->reader : NULL;
}

static void compare(checker *check, gear_note *note) {
    GEARS_ASSERT(has_checksum(note));
    if (!can_be_hashed(note)) {
        return;
    }
    uint64_t hash = hash_of(note->gear);
    if (hash != note->checksum.hash) {
        gears_finding_on_host(check, note);
    }
    renew(check, &note->checksum, hash);
}

/* Compares the gear's checksum for the last time, if it has one. */
static void drop_checksum(checker *check, gear_note *note) {
    if (!has_checksum(note)) {
        return;
    }
    compare(check, note);
    list_remove(&note->checksum.link);
    check->sweep_cost -= gear_bytes(note->gear) + COST_PER_CHECKSUM;
}

/* Gives the gear a checksum, or drops its checksum, as its readers and writers now require. */
static void update_checksum(checker *check, gear_note *note) {
    bool is_runtimes = note->gear->domain == check->tools->runtime;
    bool must_stay = note->checksum.readers > 0 || (is_runtimes && note->checksum.writers == 0);
    if (!must_stay) {
        drop_checksum(check, note);
    } else if (!has_checksum(note) && can_be_hashed(note)) {
        renew(check, &note->checksum, hash_of(note->gear));
        list_append(&check->checksums, &note->checksum.link);
        check->sweep_cost += gear_bytes(note->gear) + COST_PER_CHECKSUM;
    }
}

/* Before a part of one of the runtime's gears is used: each gear above the part trades its checksum
 * for one on each of its parts. That loses nothing, since every use of a whole comes before the
 * first use of its parts. */
static void split_checksums(checker *check, gears_gear *part) {
    gears_gear *whole = part->whole;
    if (!whole || part->domain != check->tools->runtime) {
        return;
    }
    split_checksums(check, whole);
    gear_note *above = known_gear_note(whole);
    if (!above || !has_checksum(above)) {
        return;
    }
    drop_checksum(check, above);
    for (size_t index = 0; index < partition_count(part->partition); index++) {
        gear_note *note = gears_gear_note(&part->partition->parts[index]);
        if (note) {
            update_checksum(check, note);
        }
    }
}

static void sweep(checker *check) {
    LIST_EACH (link, &check->checksums) {
        compare(check, CONTAINER_OF(link, gear_note, checksum.link));
    }
    check->swept_at = check->clock;
}

/* ---- The checker. */

/* The initial budget takes about a second to hash, and each segment adds ten microseconds. So a
 * small program is swept around every segment, and a large one is slowed by a bounded amount for
 * each. */
#define INITIAL_BUDGET (UINT64_C(4) << 30)
#define BUDGET_PER_SEGMENT (UINT64_C(32) << 10)

int gears_checker_open(inspector *tools) {
    checker *check = calloc(1, sizeof *check);
    if (!check) {
        return no_memory_for("the check");
    }
    check->tools = tools;
    check->budget = INITIAL_BUDGET;
    pthread_mutex_init(&check->segment_lock, NULL);
    pthread_mutex_init(&check->lock, NULL);
    list_init(&check->checksums);
    tools->checker = check;
    return GEARS_OK;
}

void gears_checker_free(checker *check) {
    if (check) {
        gears_blocks_clear(&check->activities);
        gears_blocks_clear(&check->reported);
        pthread_mutex_destroy(&check->segment_lock);
        pthread_mutex_destroy(&check->lock);
        free(check);
    }
}

int gears_checker_take_finding(checker *check) {
    pthread_mutex_lock(&check->lock);
    int status = *check->pending_finding ? REFUSE(GEARS_ERROR_INVALID, "%s", check->pending_finding)
                                         : GEARS_OK;
    *check->pending_finding = '\0';
    pthread_mutex_unlock(&check->lock);
    return status;
}

/* Returns NULL if there is no memory. */
static segment_activity *activity_of(checker *check, const gears_code *code) {
    uint64_t key = hash_text(code_name(code));
    segment_activity *found = gears_blocks_find(&check->activities, key);
    found =
        found ? found : gears_blocks_add(&check->activities, key, sizeof *found, code_name(code));
    if (!found) {
        gears_inspector_miss(check->tools, no_memory_for("the check"));
    }
    return found;
}

/* Pays `cost` from the budget if it can. The first run of each segment is checked at any cost,
 * since most undeclared writes are made on every run. */
static bool can_afford(checker *check, uint64_t cost, bool is_first) {
    bool is_affordable = check->budget >= cost;
    check->budget -= is_affordable ? cost : 0;
    return is_affordable || is_first;
}

/* ---- The gears that a task holds. */

static bool is_checked(const claim *held) {
    return !mode_keeps_promise(held->mode);
}

static size_t *holders_like(const claim *held, gear_note *note) {
    return !mode_writes(held->mode) ? &note->checksum.readers : &note->checksum.writers;
}

/* Where the run of elements from `column` ends that are all, or else none, in what the task writes.
 * Stores which it is. */
static size_t end_of_run(const task_record *task, const gears_gear *leaf, size_t row, size_t column,
                         bool *is_written) {
    size_t end = leaf->column + leaf->data.array.columns;
    *is_written = false;
    for (size_t slot = 0; !*is_written && slot < task->context.slot_count; slot++) {
        const gears_gear *named = gears_task_gear(task, slot);
        if (!named || named->root != leaf->root || !mode_writes(task_modes(task)[slot])) {
            continue;
        }
        gears_region region = gear_region(named);
        gears_region common = region_common(&region, &(gears_region){row, column, 1, end - column});
        if (region_elements(&common) > 0) {
            *is_written = common.column == column;
            end = *is_written ? region_end_column(&common) : common.column;
        }
    }
    return end;
}

static uint64_t hash_outside_views(const task_record *task, const gears_gear *leaf) {
    gears_region all = gear_region(leaf);
    uint64_t hash = 0;
    for (size_t row = all.row; row < region_end_row(&all); row++) {
        for (size_t column = all.column; column < region_end_column(&all);) {
            bool is_written = false;
            size_t end = end_of_run(task, leaf, row, column, &is_written);
            gears_array run = root_array(leaf->root, &(gears_region){row, column, 1, end - column});
            hash = is_written ? hash : gears_hash_bytes(hash, run.pointer, array_bytes(&run));
            column = end;
        }
    }
    return hash;
}

/* Only the outermost of the tasks that write the leaf is watched. */
static void watch_outside_views(const claim *held, const task_record *task, gear_note *note) {
    if (mode_writes(held->mode) && mode_has_view(held->mode) && note->checksum.writers == 1 &&
        can_be_hashed(note)) {
        note->checksum.hash_outside = hash_outside_views(task, note->gear);
        note->checksum.view_writer = task;
    }
}

static void compare_outside_views(checker *check, const task_record *task, gear_note *note) {
    if (note->checksum.view_writer != task) {
        return;
    }
    note->checksum.view_writer = NULL;
    if (can_be_hashed(note) &&
        hash_outside_views(task, note->gear) != note->checksum.hash_outside) {
        gears_finding_outside_view(check, task, note);
    }
}

/* Readers come here before every segment: a gear may have reached the host, and so become hashable,
 * only since the task's last segment. */
static void hold(checker *check, const task_record *task, const claim *held,
                 const segment_activity *holder, bool is_new) {
    gear_note *note = gears_gear_note(held->queue->gear);
    if (!note) {
        return;
    }
    if (is_new) {
        split_checksums(check, note->gear);
        ++*holders_like(held, note);
        watch_outside_views(held, task, note);
    }
    update_checksum(check, note);
    note->checksum.reader = !mode_writes(held->mode) ? holder : NULL;
}

static void hold_all(checker *check, task_record *task, context_note *note) {
    const segment_activity *holder = task->claim_count > 0 ? activity_of(check, task->code) : NULL;
    for (size_t index = 0; index < task->claim_count; index++) {
        const claim *held = &task_claims(task)[index];
        if (is_checked(held) && (!note->holds_gears || !mode_writes(held->mode))) {
            hold(check, task, held, holder, !note->holds_gears);
        }
    }
    note->holds_gears = true;
}

void gears_check_release(checker *check, task_record *task) {
    pthread_mutex_lock(&check->lock);
    for (size_t index = 0; index < task->claim_count; index++) {
        const claim *held = &task_claims(task)[index];
        gear_note *note = is_checked(held) ? known_gear_note(held->queue->gear) : NULL;
        if (note && *holders_like(held, note) > 0) {
            --*holders_like(held, note);
            compare_outside_views(check, task, note);
            update_checksum(check, note);
        }
    }
    pthread_mutex_unlock(&check->lock);
}

/* ---- Segments. */

/* A blocking task may wait for another task, so it does not take `segment_lock`. Neither an acquire
 * nor the start of a launch runs any of the user's code. */
checked_step gears_check_before(checker *check, task_record *task, context_note *note) {
    bool has_own_code = !(task->flags & TASK_ACQUIRES) && task->context.route != ROUTE_DEVICE;
    checked_step step = {.holds_segment_lock =
                             has_own_code && task->runner && !task->runner->has_no_deque};
    if (step.holds_segment_lock) {
        pthread_mutex_lock(&check->segment_lock);
    }
    pthread_mutex_lock(&check->lock);
    check->budget += BUDGET_PER_SEGMENT;
    step.segment = has_own_code ? activity_of(check, gears_current_code(&task->context)) : NULL;
    step.sweeps = step.segment && can_afford(check, 2 * check->sweep_cost, !step.segment->ended_at);
    if (step.sweeps) {
        sweep(check);
    }
    hold_all(check, task, note);
    if (step.segment) {
        step.segment->running++;
    }
    pthread_mutex_unlock(&check->lock);
    return step;
}

void gears_check_after(checker *check, checked_step step) {
    pthread_mutex_lock(&check->lock);
    check->clock++;
    if (step.segment) {
        GEARS_ASSERT(step.segment->running > 0);
        step.segment->running--;
        step.segment->ended_at = check->clock;
    }
    if (step.sweeps) {
        sweep(check);
    }
    pthread_mutex_unlock(&check->lock);
    if (step.holds_segment_lock) {
        pthread_mutex_unlock(&check->segment_lock);
    }
}

void gears_check_all(checker *check) {
    pthread_mutex_lock(&check->lock);
    if (can_afford(check, check->sweep_cost, check->swept_at != check->clock)) {
        sweep(check);
    }
    pthread_mutex_unlock(&check->lock);
}

/* ---- Gears. */

void gears_check_gear_made(checker *check, gear_note *note) {
    pthread_mutex_lock(&check->lock);
    update_checksum(check, note);
    pthread_mutex_unlock(&check->lock);
}

static void end_gear(checker *check, const gears_gear *gear) {
    if (known_gear_note(gear)) {
        drop_checksum(check, known_gear_note(gear));
    }
}

void gears_check_gear_ends(checker *check, gear_root *root) {
    pthread_mutex_lock(&check->lock);
    end_gear(check, &root->gear);
    LIST_EACH (link, &root->partitions) {
        const partition *split = CONTAINER_OF(link, partition, link);
        for (size_t index = 0; index < partition_count(split); index++) {
            end_gear(check, &split->parts[index]);
        }
    }
    pthread_mutex_unlock(&check->lock);
}

/* The whole gets its share of a checksum that is still above it, before it has one of its own. */
void gears_check_unsplit(checker *check, const task_record *task) {
    gears_gear *whole = task_claims(task)->queue->gear;
    pthread_mutex_lock(&check->lock);
    for (size_t index = 1; index < task->claim_count; index++) {
        end_gear(check, task_claims(task)[index].queue->gear);
    }
    split_checksums(check, whole);
    gear_note *note = gears_gear_note(whole);
    if (note) {
        update_checksum(check, note);
    }
    pthread_mutex_unlock(&check->lock);
}

/* ---- Launches on a GPU. */

bool gears_meta_audits(task_record *task, size_t bytes) {
    checker *check = task_runtime(task)->inspector->checker;
    if (!check || !task_is_users(task)) {
        return false;
    }
    pthread_mutex_lock(&check->lock);
    segment_activity *launcher = activity_of(check, task->code);
    bool audits = launcher && can_afford(check, 2 * bytes, !launcher->was_audited);
    if (audits) {
        launcher->was_audited = true;
    }
    pthread_mutex_unlock(&check->lock);
    return audits;
}

void gears_meta_audit(task_record *task, gears_gear *leaf, uint64_t hash, bool has_run) {
    checker *check = task_runtime(task)->inspector->checker;
    gear_note *note = gears_gear_note(leaf);
    if (!note) {
        return;
    }
    pthread_mutex_lock(&check->lock);
    if (has_run && hash != note->checksum.hash_on_device) {
        gears_finding_on_device(check, task, note);
    }
    note->checksum.hash_on_device = hash;
    pthread_mutex_unlock(&check->lock);
}

bool gears_meta_checks_images(gears_runtime *runtime) {
    return runtime->inspector->checker != NULL;
}

void gears_meta_image_changed(const task_record *task, const gears_cuda_task *launch) {
    checker *check = task_runtime(task)->inspector->checker;
    pthread_mutex_lock(&check->lock);
    gears_finding_in_image(check, task, launch);
    pthread_mutex_unlock(&check->lock);
}

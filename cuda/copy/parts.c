#include "cuda/copy/parts.h"

#include "cuda/launch/segment.h"
#include "cuda/memory/record.h"

/* ---- Splitting. */

static gears_gear *claimed_gear(const task_record *task, size_t index) {
    return task_claims(task)[index].queue->gear;
}

static bool inherit(const device_engine *engine, gears_gear *part, directory_entry *whole,
                    bool only_reads) {
    directory_entry *record = gears_record_make(engine, part);
    if (!record) {
        return false;
    }
    record->host_is_valid = whole->host_is_valid;
    record->source = only_reads ? whole : NULL;
    for (size_t index = 0; index < engine->device_count; index++) {
        if (whole->on[index].buffer) {
            record->on[index] = whole->on[index];
            record->on[index].record = record;
            gears_replica_place(&record->on[index], whole->on[index].buffer);
        }
    }
    gears_record_publish(engine, record);
    return true;
}

static bool pass_copies_on(const device_engine *engine, const task_record *task) {
    gears_gear *whole = claimed_gear(task, 0);
    bool only_reads = !mode_writes(task_claims(task)->mode);
    size_t done = 1;
    while (done < task->claim_count &&
           inherit(engine, claimed_gear(task, done), whole->copies.entry, only_reads)) {
        done++;
    }
    if (done < task->claim_count) {
        while (--done > 0) {
            gears_record_forget(engine, claimed_gear(task, done));
        }
        return false;
    }
    if (!only_reads) {
        gears_record_forget(engine, whole); /* the parts' replicas cover what is in flight */
    }
    return true;
}

/* With no memory for the parts' records the task goes on as after a join, which fetches the whole.
 */
static void split_step(device_engine *engine, task_record *task) {
    errand step = {.engine = engine, .task = task};
    gears_record_is_still(&step, claimed_gear(task, 0)->copies.entry);
    if (gears_errand_waits(&step)) {
        return;
    }
    bool has_passed = pass_copies_on(engine, task);
    task_go_on(task, has_passed ? CHAIN_ENDS : CHAIN_GOES_ON);
    if (has_passed) {
        task_leave_workers(task);
    }
    gears_hub_return(task);
}

static int split(gears_context *context, void *frame) {
    if (gear_residency(claimed_gear(task_of_context(context), 0)) == ON_HOST) {
        return gears_exit(context);
    }
    ((hub_frame *)frame)->step = split_step;
    return gears_hand_to_hub(context, frame);
}

gears_code *gears_device_split_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "split", .run = split,
                              .frame_size = sizeof(hub_frame)};
    return &code;
}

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

void gears_parts_gather(errand *step) {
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

void gears_parts_merge(errand *step) {
    for (size_t index = 0; index < step->task->claim_count; index++) {
        dep_queue *split = written_split(step->task, index);
        common_ground common = split ? compare_parts(step->engine, split) : (common_ground){0};
        if (common.devices != 0) {
            promote(&common, split->gear);
        }
    }
}

/* Splitting. */
#include "cuda/copy/coherence.h"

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

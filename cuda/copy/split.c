/* The engine's share of a split: the parts inherit the replicas of their whole, so no data moves.
 * fetch.c joins them again. */
#include "cuda/copy/coherence.h"

static gears_gear *claimed_gear(const task_record *task, size_t index) {
    return task_claims(task)[index].queue->gear;
}

static bool inherit(const device_engine *engine, gears_gear *part, gears_gear *whole,
                    bool only_reads) {
    gears_region all = gear_region(part);
    ENTRY_EACH (entry, whole, &all) {
        gears_region common = region_common(&entry->region, &all);
        if (!gears_entry_copy(engine, entry, part, &common, only_reads ? whole : NULL)) {
            return false;
        }
    }
    return true;
}

static bool pass_copies_on(const device_engine *engine, const task_record *task) {
    gears_gear *whole = claimed_gear(task, 0);
    bool only_reads = !mode_writes(task_claims(task)->mode);
    size_t done = 1;
    while (done < task->claim_count &&
           inherit(engine, claimed_gear(task, done), whole, only_reads)) {
        done++;
    }
    if (done < task->claim_count) {
        for (; done > 0; done--) {
            gears_entries_forget(engine, claimed_gear(task, done), NULL);
        }
        return false;
    }
    if (!only_reads) {
        gears_entries_forget(engine, whole, NULL); /* the parts' replicas cover what is in flight */
    }
    return true;
}

/* If there is no memory for the parts' entries, the task goes on as after a join, which fetches the
 * whole. */
static void split_step(device_engine *engine, task_record *task) {
    engine_attempt attempt = {.engine = engine, .task = task};
    ENTRY_EACH (entry, claimed_gear(task, 0), NULL) {
        gears_ensure_no_transfer(&attempt, entry);
    }
    if (gears_attempt_wait_if_blocked(&attempt)) {
        return;
    }
    bool has_passed = pass_copies_on(engine, task);
    task_go_on(task, has_passed ? CHAIN_ENDS : CHAIN_GOES_ON);
    if (has_passed) {
        task_leave_workers(task);
    }
    gears_engine_return(task);
}

static int split(gears_context *context, void *frame) {
    if (gear_residency(claimed_gear(task_of_context(context), 0)) == ON_HOST) {
        return gears_exit(context);
    }
    ((engine_frame *)frame)->step = split_step;
    return gears_engine_hand_off(context, frame);
}

gears_code *gears_device_split_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "split", .run = split,
                              .frame_size = sizeof(engine_frame)};
    return &code;
}

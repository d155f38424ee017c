/* Weighing a ready task's data in each place, and choosing the processor for a task with
 * GEARS_EITHER: the one where most of its data is valid. */
#include "cuda/api/place.h"

#include "cuda/core/engine.h"
#include "cuda/launch/launch.h"
#include "cuda/module/image.h"
#include "task/data/residency.h"

typedef struct {
    uint64_t read;
    uint64_t written; /* and not read */
} valid_bytes;

typedef struct {
    valid_bytes at[THE_HOST + 1];
    uint64_t read;
    uint64_t total;
    bool moves_for_cpu;                   /* some access does more than order */
    uint64_t borrowed[GEARS_MAX_DEVICES]; /* which is outside that GPU's budget */
} byte_tally;

static void weigh_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    byte_tally *tally = user;
    size_t bytes = area ? root_bytes(leaf->root, area) : gear_bytes(leaf);
    tally->total += bytes;
    tally->moves_for_cpu |= !mode_only_orders(mode);
    tally->read += mode_reads(mode) ? bytes : 0;
    tally->borrowed[leaf->root->lending_device] += leaf->root->is_borrowed_on_device ? bytes : 0;
    unsigned places = atomic_load_explicit(&leaf->copies.devices, memory_order_relaxed);
    places |= (unsigned)(gear_residency(leaf) != ON_DEVICE) << THE_HOST;
    for (; places != 0; places &= places - 1) {
        valid_bytes *there = &tally->at[__builtin_ctz(places)];
        *(mode_reads(mode) ? &there->read : &there->written) += bytes;
    }
}

static bool has_more(valid_bytes a, valid_bytes b) {
    return a.read > b.read || (a.read == b.read && a.written > b.written);
}

/* Whether a GPU is open, has no fault and could hold `bytes`, and the launch may follow its data
 * there. */
static bool device_can_run(device_engine *engine, size_t index, const gears_cuda_task *launch,
                           uint64_t bytes) {
    if (index >= engine->device_count || !device_is_open(&engine->devices[index])) {
        return false;
    }
    const device *gpu = &engine->devices[index];
    return !gpu->fault && bytes <= gpu->budget && !image_is_empty(launch) &&
           !gears_launch_is_timer(launch);
}

static bool can_run(const task_record *task, device_engine *engine, const byte_tally *tally,
                    size_t gpu) {
    return device_can_run(engine, gpu, task->code->cuda, tally->total - tally->borrowed[gpu]);
}

/* They are yet to be made, and only take room. With an operator that has no kernel, no room will
 * do. */
static void weigh_temporaries(const task_record *task, byte_tally *tally) {
    TEMPORARY_EACH (own, task) {
        size_t bytes = own->target ? gear_bytes(own->target) : own->scratch_bytes;
        bool is_able = !own->target || gears_operator_check_for_gpu(own->op) == GEARS_OK;
        tally->total = is_able ? lesser(tally->total + bytes, PTRDIFF_MAX) : PTRDIFF_MAX;
    }
}

/* See task/reduce/combine.h. A GPU needs room for both arrays. */
static size_t place_of_combining(const task_record *task, device_engine *engine) {
    TEMPORARY_EACH (own, task) {
        if (own->root && gear_residency(&own->root->gear) != ON_HOST) {
            size_t gpu = own->root->last_device;
            return gear_bytes(&own->root->gear) <= engine->devices[gpu].budget / 2 ? gpu : THE_HOST;
        }
    }
    return THE_HOST;
}

static gears_gear *gear_in_slot(const task_record *task, size_t slot) {
    gears_data *data = task_temporary_in(task, slot) ? NULL : task->context.slots[slot];
    return data && !gear_is_promise(gear_of_data(data)) ? gear_of_data(data) : NULL;
}

static bool has_view(const task_record *task) {
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        gears_gear *gear = gear_in_slot(task, slot);
        if (gear && gear_is_view(gear)) {
            return true;
        }
    }
    return false;
}

/* The operands of a launch that has a pointer to each gear. Returns how many there are. */
static size_t find_operands(const task_record *task, launch_operand *operands) {
    size_t count = 0;
    for (size_t slot = 0; slot < task->context.slot_count && count < GEARS_CUDA_MAX_PARAMETERS;
         slot++) {
        gears_gear *gear = gear_in_slot(task, slot);
        if (gear) {
            launch_operand added = {gear, gear_region(gear), NULL};
            count = gears_operand_absorb(&added, operands, count);
            operands[count++] = added;
        }
    }
    return count;
}

/* Gears that overlap share a buffer for the rectangle around them, which for two views that cross
 * is larger than both together. */
static void weigh_overlaps(const task_record *task, byte_tally *tally) {
    launch_operand operands[GEARS_CUDA_MAX_PARAMETERS];
    size_t count = find_operands(task, operands);
    uint64_t total = 0;
    uint64_t borrowed[GEARS_MAX_DEVICES] = {0};
    for (size_t index = 0; index < count; index++) {
        const gear_root *root = operands[index].gear->root;
        size_t bytes = operand_bytes(&operands[index]);
        total += bytes;
        borrowed[root->lending_device] += root->is_borrowed_on_device ? bytes : 0;
    }
    if (total > tally->total) {
        tally->total = total;
        memcpy(tally->borrowed, borrowed, sizeof borrowed);
    }
}

static void weigh(task_record *task, byte_tally *tally) {
    gears_task_visit_leaves(task, true, weigh_leaf, tally);
    if (task->context.slot_count > 1 && has_view(task)) {
        weigh_overlaps(task, tally);
    }
    if (task->flags & TASK_HAS_TEMPORARIES) {
        weigh_temporaries(task, tally);
    }
}

void gears_task_find_needs(task_record *task, task_needs *needs) {
    device_engine *engine = runtime_engine(task_runtime(task));
    byte_tally tally = {0};
    weigh(task, &tally);
    needs->size = tally.total;
    needs->able = (uint32_t)(task->code->run != NULL) << THE_HOST;
    needs->missing[THE_HOST] = tally.read - tally.at[THE_HOST].read;
    needs->source = THE_HOST;
    uint64_t most_read = 0;
    for (size_t gpu = 0; gpu < engine->device_count; gpu++) {
        needs->able |= (uint32_t)can_run(task, engine, &tally, gpu) << gpu;
        needs->missing[gpu] = tally.read - tally.at[gpu].read;
        if (needs->missing[THE_HOST] > 0 && tally.at[gpu].read > most_read) {
            needs->source = gpu;
            most_read = tally.at[gpu].read;
        }
    }
}

/* A task that no processor can run goes to its own GPU, which reports why. */
static size_t best_place(task_record *task, device_engine *engine) {
    byte_tally tally = {0};
    weigh(task, &tally);
    size_t best = task->code->run ? THE_HOST : task->context.device;
    bool is_able = best == THE_HOST || can_run(task, engine, &tally, best);
    for (size_t gpu = 0; gpu < GEARS_MAX_DEVICES; gpu++) {
        if ((!is_able || has_more(tally.at[gpu], tally.at[best])) &&
            can_run(task, engine, &tally, gpu)) {
            best = gpu;
            is_able = true;
        }
    }
    return best;
}

/* A prefetch goes to the engine if it may have something to copy, so that it does not wait behind
 * long segments. One for a GPU only orders its gear: see prefetch.c. */
static size_t place_of_prefetch(task_record *task, device_engine *engine) {
    size_t gpu = task->context.device;
    byte_tally tally = {0};
    weigh(task, &tally);
    if (tally.moves_for_cpu) {
        return tally.at[THE_HOST].read < tally.read ? gpu : THE_HOST;
    }
    return gpu < engine->device_count && device_is_open(&engine->devices[gpu]) ? gpu : THE_HOST;
}

size_t gears_device_choose(task_record *task) {
    device_engine *engine = runtime_engine(task_runtime(task));
    if (!engine) {
        return THE_HOST;
    }
    if (task->code->cuda == &gears_no_launch) {
        return place_of_prefetch(task, engine);
    }
    return task->flags & TASK_COMBINES ? place_of_combining(task, engine)
                                       : best_place(task, engine);
}

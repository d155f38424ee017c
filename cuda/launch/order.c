/* Finding what a launch must wait for and upload, choosing its stream, and noting its uses in the
 * directory. */
#include "cuda/launch/launch.h"

#include "cuda/copy/coherence.h"
#include "cuda/copy/transfer.h"
#include "task/uses.h"

static void note_conflicts(launch_order *order, const leaf_replica *own, unsigned mode) {
    unsigned writer = stream_of(own->last_write);
    raise_batch_id(&order->waits[writer], own->last_write);
    if (writer < COMPUTE_STREAMS) {
        raise_batch_id(&order->newest_write, own->last_write);
    }
    for (unsigned stream = 0; mode_writes(mode) && stream < STREAM_COUNT; stream++) {
        raise_batch_id(&order->waits[stream], own->last_use[stream]);
    }
}

static void survey_entry(launch_order *order, directory_entry *entry, unsigned mode,
                         bool has_pointer) {
    engine_attempt *attempt = order->attempt;
    size_t own = launch_of(attempt->task)->gpu->index;
    if (!gears_ensure_no_transfer(attempt, entry)) {
        return;
    }
    for (size_t index = 0; index < attempt->engine->device_count; index++) {
        if (index == own) {
            note_conflicts(order, &entry->replicas[index], mode);
        } else if (mode_writes(mode)) {
            gears_ensure_replica_idle(attempt, &entry->replicas[index]);
        }
    }
    if (has_pointer && mode_reads(mode) && !entry->replicas[own].is_valid &&
        gears_ensure_host_valid(attempt, entry)) {
        order->missing_entries++;
        order->missing_bytes += entry_bytes(entry);
    }
}

static void survey_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    launch_order *order = user;
    bool has_pointer = has_pointer_to(launch_of(order->attempt->task), leaf, area);
    order->has_leaf_without_pointer |= !has_pointer;
    ENTRY_EACH (entry, leaf, area) {
        survey_entry(order, entry, mode, has_pointer);
    }
}

static device_stream *least_busy_stream(device *gpu) {
    device_stream *least_busy = gpu->streams;
    device_stream *deferring = NULL;
    for (device_stream *stream = gpu->streams; stream < gpu->streams + COMPUTE_STREAMS; stream++) {
        least_busy = stream->launch_count < least_busy->launch_count ? stream : least_busy;
        deferring = stream->deferred_count > 0 ? stream : deferring;
    }
    return deferring && stream_is_full(least_busy) ? deferring : least_busy;
}

/* A chain of launches stays on one stream, and needs no event between them. Other launches take the
 * least busy stream, so that they run side by side. */
static device_stream *choose_stream(device *gpu, uint64_t newest_write) {
    device_stream *writer = &gpu->streams[stream_of(newest_write)];
    const stream_batch *pending =
        newest_write > writer->confirmed ? gears_stream_find(writer, newest_write) : NULL;
    if (pending && pending == newest_batch(writer)) {
        return writer;
    }
    device_stream *least_busy = least_busy_stream(gpu);
    return pending && writer->launch_count <= least_busy->launch_count + 1 ? writer : least_busy;
}

void gears_order_survey(launch_order *order) {
    task_record *task = order->attempt->task;
    launch_visit_leaves(task, survey_leaf, order);
    order->stream = choose_stream(launch_of(task)->gpu, order->newest_write);
}

/* The leaf's replica, if a launch in that mode needs nothing done before it uses that; or NULL. */
static const leaf_replica *resident_replica(const device *gpu, const gears_gear *leaf,
                                            unsigned mode) {
    const directory_entry *entry = leaf->copies.entry;
    if (!entry || !entry->is_all || entry->transfer || !entry->replicas[gpu->index].is_valid) {
        return NULL;
    }
    for (size_t index = 0; mode_writes(mode) && index < gpu->engine->device_count; index++) {
        if (index != gpu->index && entry->replicas[index].buffer) {
            return NULL;
        }
    }
    return &entry->replicas[gpu->index];
}

static bool is_operand(const launch_frame *frame, const gears_gear *leaf) {
    for (size_t index = 0; index < frame->operand_count; index++) {
        if (frame->operands[index].gear == leaf) {
            return true;
        }
    }
    return false;
}

/* Operands do not overlap, and lie within the claimed leaves, so each is then exactly its leaf. */
bool gears_order_take_resident(launch_order *order) {
    task_record *task = order->attempt->task;
    launch_frame *frame = launch_of(task);
    device *gpu = frame->gpu;
    if (!frame->is_first_step || (task->flags & TASK_HAS_USES) || gpu->reserver ||
        frame->operand_count != task->claim_count) {
        return false;
    }
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        const leaf_replica *own = resident_replica(gpu, held->queue->gear, held->mode);
        if (!own || !is_operand(frame, held->queue->gear)) {
            return false;
        }
        note_conflicts(order, own, held->mode);
    }
    for (launch_operand *operand = frame->operands;
         operand < frame->operands + frame->operand_count; operand++) {
        operand->buffer = operand->gear->copies.entry->replicas[gpu->index].buffer;
        gears_buffer_hold(operand->buffer);
        buffer_note_user(operand->buffer, task);
    }
    order->stream = choose_stream(gpu, order->newest_write);
    return true;
}

/* An entry is in a transfer by now only if another slot has it too. */
static void upload_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    const launch_order *order = user;
    launch_frame *frame = launch_of(order->attempt->task);
    if (!mode_reads(mode) || !has_pointer_to(frame, leaf, area)) {
        return;
    }
    device_stream *stream =
        order->missing_bytes <= SMALL_COPY ? order->stream : &frame->gpu->streams[UPLOAD_STREAM];
    ENTRY_EACH (entry, leaf, area) {
        leaf_replica *own = &entry->replicas[frame->gpu->index];
        if (!own->is_valid && !entry->transfer && !task_has_failed_copy(order->attempt->task)) {
            gears_transfer_add(order->attempt, own, stream, TO_DEVICE);
        }
    }
}

void gears_order_upload(launch_order *order) {
    launch_visit_leaves(order->attempt->task, upload_leaf, order);
}

int gears_order_follow(const launch_order *order) {
    device *gpu = order->stream->gpu;
    int status = GEARS_OK;
    for (unsigned index = 0; status == GEARS_OK && index < STREAM_COUNT; index++) {
        if (order->waits[index] > gpu->streams[index].confirmed && index != order->stream->index) {
            status = gears_stream_follow(order->stream, &gpu->streams[index], order->waits[index]);
        }
    }
    return status;
}

static void make_only_copy(const device_engine *engine, leaf_replica *own) {
    directory_entry *entry = own->entry;
    /* The earlier uses can be forgotten: whatever follows this write follows them too. */
    memset(own->last_use, 0, sizeof own->last_use);
    bool is_news = !own->is_valid || entry->host_is_valid;
    own->is_valid = true;
    entry->host_is_valid = false;
    for (leaf_replica *other = entry->replicas; other < entry->replicas + engine->device_count;
         other++) {
        if (other != own && other->buffer) {
            is_news = true;
            GEARS_ASSERT(replica_is_idle(other));
            gears_replica_drop(other);
        }
    }
    if (is_news) {
        gears_entry_publish(engine, entry);
    }
}

/* Scratch is never valid on a GPU, and so is never written back. */
static ALWAYS_INLINE void commit_entry(const launch_frame *frame, directory_entry *entry,
                                       unsigned mode) {
    leaf_replica *own = &entry->replicas[frame->gpu->index];
    GEARS_ASSERT(!entry->transfer && (own->buffer->holders > 0 || frame->group));
    GEARS_ASSERT(own->is_valid || !mode_reads(mode));
    if (mode_writes(mode) && !mode_is_scratch(mode)) {
        make_only_copy(frame->gpu->engine, own);
    }
    gears_replica_note_use(own, frame->batch_id, mode_writes(mode));
}

/* For a leaf that views have cut into several entries. */
static SLOW_PATH void commit_entries(const launch_frame *frame, gears_gear *leaf,
                                     const gears_region *area, unsigned mode) {
    ENTRY_EACH (entry, leaf, area) {
        commit_entry(frame, entry, mode);
    }
    if (!area && mode_writes(mode)) {
        gears_entries_unite(frame->gpu->engine, leaf);
    }
}

static void commit_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    launch_frame *frame = user;
    if (!has_pointer_to(frame, leaf, area)) {
        return;
    }
    if (LIKELY(leaf->copies.entry->is_all)) {
        commit_entry(frame, leaf->copies.entry, mode);
    } else {
        commit_entries(frame, leaf, area, mode);
    }
}

static void note_accumulators(task_record *task) {
    TEMPORARY_EACH (own, task) {
        if (own->root) {
            own->root->is_blank = false;
            own->root->last_device = (uint8_t)launch_of(task)->gpu->index;
        }
    }
}

void gears_order_commit(task_record *task) {
    launch_visit_leaves(task, commit_leaf, launch_of(task));
    if (UNLIKELY(task->flags & TASK_HAS_TEMPORARIES)) {
        note_accumulators(task);
    }
}

static void await_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    (void)mode;
    engine_attempt *attempt = user;
    ENTRY_EACH (entry, leaf, area) {
        gears_ensure_replica_idle(attempt, &entry->replicas[launch_of(attempt->task)->gpu->index]);
    }
}

void gears_order_await(engine_attempt *attempt) {
    launch_visit_leaves(attempt->task, await_leaf, attempt);
}

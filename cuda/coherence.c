#include "cuda/coherence.h"

#include "base/error.h"
#include "cuda/stream.h"

/* The release publishes the host's memory, and pairs with the acquire in gear_whereabouts. */
static void set_whereabouts(gears_gear *leaf, whereabouts where) {
    atomic_store_explicit(&leaf->copies.where, (uint8_t)where, memory_order_release);
}

/* The record of a leaf that is ON_HOST is stale, since CPU tasks have had it to themselves. */
static leaf_copies *copies_of(gears_gear *leaf) {
    leaf_copies *copies = &leaf->copies;
    if (gear_whereabouts(leaf) == ON_HOST) {
        copies->host_is_valid = true;
        copies->device_is_valid = false;
        copies->streams_in_use = 0;
        copies->last_write = 0;
        copies->last_use = 0;
    }
    return copies;
}

static void note_use(leaf_copies *copies, uint64_t number, bool writes) {
    if (writes) {
        copies->last_write = number;
    }
    copies->last_use = number;
    copies->streams_in_use |= (uint8_t)(1U << stream_of(number));
}

/* Raises waits[s] to the last operation on stream s that an access in `mode` must follow. */
static void note_conflicts(const leaf_copies *copies, unsigned mode, uint64_t *waits) {
    uint64_t *wait = &waits[stream_of(copies->last_write)];
    *wait = copies->last_write > *wait ? copies->last_write : *wait;
    for (unsigned stream = 0; (mode & GEARS_WRITE) && stream < STREAM_COUNT; stream++) {
        if ((copies->streams_in_use >> stream & 1) && copies->last_use > waits[stream]) {
            waits[stream] = copies->last_use;
        }
    }
}

/* ---- For a launch. */

static bool kernel_sees(const launch_data *data, const gears_gear *leaf) {
    for (const gears_gear *gear = leaf; gear; gear = gear->whole) {
        for (size_t index = 0; index < data->gear_count; index++) {
            if (data->gears[index] == gear) {
                return true;
            }
        }
    }
    return false;
}

static void plan_leaf(gears_gear *leaf, unsigned mode, void *user) {
    launch_data *data = user;
    const leaf_copies *copies = copies_of(leaf);
    note_conflicts(copies, mode, data->waits);
    if (copies->last_write > data->newest_write && !copies->host_is_valid) {
        data->newest_write = copies->last_write;
    }
    data->has_unseen_leaf |= !kernel_sees(data, leaf);
}

/* A chain of launches stays on one stream, and needs no event between them. Independent launches
 * take the streams in turn, so that the uploads of one overlap the kernel of another. */
void gears_coherence_plan(launch_data *data) {
    gears_task_visit_leaves(data->task, data->is_first_step, plan_leaf, data);
    if (is_unconfirmed(data->gpu, data->newest_write)) {
        data->stream = stream_of(data->newest_write);
    } else {
        data->stream = data->gpu->next_stream++ % COMPUTE_STREAMS;
    }
}

static void upload_leaf(gears_gear *leaf, unsigned mode, void *user) {
    launch_data *data = user;
    if (kernel_sees(data, leaf) && (mode & GEARS_READ) && !leaf->copies.device_is_valid) {
        gears_copier_add(&data->copier, leaf);
    }
}

int gears_coherence_send(launch_data *data) {
    device *gpu = data->gpu;
    CUstream handle = gpu->streams[data->stream].handle;
    int status = GEARS_OK;
    for (unsigned stream = 0; status == GEARS_OK && stream < STREAM_COUNT; stream++) {
        const device_operation *earlier = gears_stream_find(gpu, stream, data->waits[stream]);
        if (earlier && stream != data->stream) {
            status = DRIVER_CALL(gpu, stream_wait(handle, earlier->event, 0), "ordering streams");
        }
    }
    data->copier = (leaf_copier){.gpu = gpu, .stream = handle, .is_upload = true, .status = status};
    gears_task_visit_leaves(data->task, data->is_first_step, upload_leaf, data);
    return gears_copier_finish(&data->copier);
}

static void commit_leaf(gears_gear *leaf, unsigned mode, void *user) {
    launch_data *data = user;
    if (!kernel_sees(data, leaf)) {
        return;
    }
    leaf_copies *copies = &leaf->copies;
    if (mode & GEARS_WRITE) {
        copies->streams_in_use = 0; /* whoever follows this write follows those uses too */
        copies->host_is_valid = false;
        set_whereabouts(leaf, ON_DEVICE);
    } else if (gear_whereabouts(leaf) == ON_HOST) {
        set_whereabouts(leaf, ON_BOTH);
    }
    note_use(copies, data->number, (mode & GEARS_WRITE) || !copies->device_is_valid);
    copies->device_is_valid = true;
}

void gears_coherence_commit(launch_data *data, uint64_t number) {
    data->number = number;
    gears_task_visit_leaves(data->task, data->is_first_step, commit_leaf, data);
}

/* ---- For the CPU. A download is put on its stream only when what it follows is over, so that it
 * never holds up the downloads of other tasks. */

typedef struct {
    device *gpu;
    uint64_t waits[STREAM_COUNT];
    bool needs_download;
    bool is_lost;
    uint64_t number;
    leaf_copier copier;
} fetch_state;

static bool needs_download(const gears_gear *leaf, unsigned mode) {
    return (mode & GEARS_READ) && !leaf->copies.host_is_valid;
}

static bool is_lost(const device *gpu, gears_gear *leaf) {
    return gpu->fault && gear_whereabouts(leaf) == ON_DEVICE &&
           (!leaf->copies.host_is_valid || is_unconfirmed(gpu, leaf->copies.last_write));
}

static void survey_leaf(gears_gear *leaf, unsigned mode, void *user) {
    fetch_state *fetch = user;
    note_conflicts(&leaf->copies, mode, fetch->waits);
    fetch->needs_download |= needs_download(leaf, mode);
    fetch->is_lost |= (mode & GEARS_READ) && is_lost(fetch->gpu, leaf);
}

/* An acquire to write fetches the contents, in case it is abandoned. Where they are lost, poison
 * stands in for them until it arrives. */
static void poison_if_lost(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    device *gpu = user;
    if (is_lost(gpu, leaf)) {
        gear_set_poison(leaf, gears_failure_retain(gpu->fault));
        set_whereabouts(leaf, ON_HOST);
    }
}

static bool acquires_to_write(const task_record *task) {
    return (task->flags & TASK_ACQUIRES) && !(task_claims(task)->mode & GEARS_READ);
}

/* Waiting for the newest first makes the retries few. */
static device_operation *newest_conflict(fetch_state *fetch) {
    device_operation *newest = NULL;
    for (unsigned stream = 0; stream < STREAM_COUNT; stream++) {
        device_operation *earlier = gears_stream_find(fetch->gpu, stream, fetch->waits[stream]);
        if (earlier && (!newest || earlier->number > newest->number)) {
            newest = earlier;
        }
    }
    return newest;
}

static void download_leaf(gears_gear *leaf, unsigned mode, void *user) {
    if (needs_download(leaf, mode)) {
        gears_copier_add(&((fetch_state *)user)->copier, leaf);
    }
}

/* A download counts as a write, so that other readers wait for it. */
static void commit_download(gears_gear *leaf, unsigned mode, void *user) {
    if (needs_download(leaf, mode)) {
        leaf->copies.host_is_valid = true;
        note_use(&leaf->copies, ((fetch_state *)user)->number, true);
    }
}

/* This and advance_fetch return the list for the task to wait in, or NULL if its fetch is over. */
static task_list *start_downloads(fetch_state *fetch, task_record *task) {
    device *gpu = fetch->gpu;
    device_stream *stream = &gpu->streams[DOWNLOAD_STREAM];
    if (stream_is_full(stream)) {
        return &stream->backlog;
    }
    fetch->copier = (leaf_copier){.gpu = gpu, .stream = stream->handle};
    gears_task_visit_absent(task, download_leaf, fetch);
    int status = gears_copier_finish(&fetch->copier);
    device_operation *operation = gears_stream_commit(gpu, DOWNLOAD_STREAM, &status);
    if (!operation) {
        gears_task_note_error(task, status);
        return NULL;
    }
    fetch->number = operation->number;
    gears_task_visit_absent(task, commit_download, fetch);
    return &operation->fetchers;
}

static void hand_leaf_to_host(gears_gear *leaf, unsigned mode, void *user) {
    (void)user;
    set_whereabouts(leaf, mode & GEARS_WRITE ? ON_HOST : ON_BOTH);
}

static task_list *advance_fetch(device *gpu, task_record *task) {
    fetch_state fetch = {.gpu = gpu};
    if (gpu->fault && acquires_to_write(task)) {
        gears_task_visit_absent(task, poison_if_lost, gpu);
    }
    gears_task_visit_absent(task, survey_leaf, &fetch);
    if (fetch.is_lost) {
        gears_scope_record(&task->scope, gears_failure_retain(gpu->fault), RANK_SKIPPED);
        return NULL;
    }
    device_operation *earlier = newest_conflict(&fetch);
    if (earlier) {
        return &earlier->fetchers;
    }
    if (fetch.needs_download) {
        return start_downloads(&fetch, task);
    }
    gears_task_visit_absent(task, hand_leaf_to_host, NULL);
    return NULL;
}

void gears_coherence_fetch(device *gpu, task_record *task) {
    task_list *waiting = advance_fetch(gpu, task);
    if (waiting) {
        task_list_append(waiting, task);
        return;
    }
    task->flags |= TASK_SKIPS_FETCH;
    gears_device_return(task);
}

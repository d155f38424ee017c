/* The *audit*, for inspect/: hashing what a launch only reads, before and after it, to see if it
 * wrote. */
#include "base/hash.h"
#include "cuda/copy/transfer.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "task/meta.h"

typedef struct {
    task_record *task;
    device_stream *stream;
    size_t bytes;
    bool has_run;
    copy_chunk *chunk; /* not from the stream's pool, whose chunks may all be in use */
    int status;
    const gears_gear *leaf; /* that is being hashed */
    uint64_t hash;
} audit;

enum {
    CHUNK = 2 << 20
};

/* With views, one slot may read a leaf that another writes. */
static bool is_written(const task_record *task, const gears_gear *leaf) {
    for (size_t index = 0; (task->flags & TASK_HAS_VIEWS) && index < task->claim_count; index++) {
        if (task_claims(task)[index].queue->gear == leaf) {
            return mode_writes(task_claims(task)[index].mode);
        }
    }
    return false;
}

static bool is_audited(const audit *pass, const gears_gear *leaf, const gears_region *area,
                       unsigned mode) {
    return !mode_writes(mode) && operand_of(launch_of(pass->task), leaf, area) &&
           gear_bytes(leaf) > 0 && !is_written(pass->task, leaf);
}

static void count_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    audit *pass = user;
    if (is_audited(pass, leaf, area, mode)) {
        pass->bytes += area ? root_bytes(leaf->root, area) : gear_bytes(leaf);
    }
}

static int read_chunk(const copy_chunk *chunk) {
    device *gpu = chunk->stream->gpu;
    int status = gears_device_check(gpu, gears_chunk_send(chunk), "reading back a gear");
    return status == GEARS_OK
               ? DEVICE_CALL(gpu, stream_synchronize(chunk->stream->handle), "reading back a gear")
               : status;
}

static void hash_replica(audit *pass, const leaf_replica *replica) {
    copy_chunk *chunk = pass->chunk;
    copy_area whole = gears_replica_area(replica);
    for (size_t done = 0; pass->status == GEARS_OK && done < area_bytes(&whole);) {
        gears_chunk_cut(chunk, &whole, done, CHUNK);
        pass->status = read_chunk(chunk);
        pass->hash = gears_hash_bytes(pass->hash, chunk->staging, area_bytes(&chunk->area));
        done += area_bytes(&chunk->area);
    }
}

static void hash_area(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    audit *pass = user;
    if (leaf == pass->leaf && is_audited(pass, leaf, area, mode)) {
        ENTRY_EACH (entry, leaf, area) {
            hash_replica(pass, &entry->replicas[pass->stream->gpu->index]);
        }
    }
}

/* A leaf has one hash, of all that the task's views have of it. */
static void hash_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    audit *pass = user;
    if (!is_audited(pass, leaf, area, mode)) {
        return;
    }
    pass->leaf = leaf;
    pass->hash = 0;
    if (pass->task->flags & TASK_HAS_VIEWS) {
        launch_visit_leaves(pass->task, hash_area, pass);
    } else {
        hash_area(leaf, area, mode, pass);
    }
    if (pass->status == GEARS_OK) {
        gears_meta_audit(pass->task, leaf, pass->hash, pass->has_run);
    }
}

static bool hash_leaves(task_record *task, device_stream *stream, bool has_run) {
    device *gpu = stream->gpu;
    audit pass = {task, stream, .has_run = has_run};
    if (!gpu->audit_staging) {
        void *memory = NULL;
        pass.status = DEVICE_CALL(gpu, allocate_pinned(&memory, CHUNK, 0), "pinning a chunk");
        gpu->audit_staging = pass.status == GEARS_OK ? memory : NULL;
    }
    pass.chunk = &(copy_chunk){.stream = stream, .staging = gpu->audit_staging};
    launch_visit_leaves(task, hash_leaf, &pass);
    if (pass.status != GEARS_OK && !gpu->fault) {
        gears_meta_missed(task_runtime(task), pass.status);
    }
    return pass.status == GEARS_OK;
}

bool gears_audit_begin(task_record *task, device_stream *stream) {
    audit pass = {.task = task};
    launch_visit_leaves(task, count_leaf, &pass);
    return pass.bytes > 0 && gears_meta_audits(task, pass.bytes) &&
           hash_leaves(task, stream, false);
}

void gears_audit_end(task_record *task, device_stream *stream) {
    hash_leaves(task, stream, true);
}

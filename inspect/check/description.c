/* Finds a gears_cuda_task that changed between a task's submission, or its recording in a graph,
 * and its launch. The task's note, or its prototype in the graph, keeps a *fingerprint*: a hash of
 * the description as it was. */
#include <gears/cuda.h>

#include "base/hash.h"
#include "inspect/check/check.h"
#include "task/graph/graph.h"

/* A real fingerprint is odd, so it equals neither of these. */
enum {
    NO_FINGERPRINT = 0,
    SEVERAL_FINGERPRINTS = 2 /* the tasks of one prototype were recorded with different ones */
};

static uint64_t hash_optional_text(const char *text) {
    return text ? hash_text(text) : 0;
}

/* The strings and the parameters count by their contents, wherever those lie. */
static uint64_t fingerprint_of(const gears_cuda_task *launch) {
    gears_cuda_task members = *launch; /* it has no padding */
    members.kernel = NULL;
    members.file = NULL;
    members.parameters = NULL;
    uint64_t hash = gears_hash_bytes(0, &members, sizeof members);
    hash = hash_pair(hash, hash_optional_text(launch->kernel));
    hash = hash_pair(hash, hash_optional_text(launch->file));
    if (launch->parameters) {
        size_t count = lesser(launch->parameter_count, GEARS_CUDA_MAX_PARAMETERS);
        hash = gears_hash_bytes(hash_mix(hash), launch->parameters,
                                count * sizeof *launch->parameters);
    }
    return hash | 1;
}

static bool may_launch(const task_record *task) {
    return task->code->cuda &&
           (task->context.route == ROUTE_DEVICE || (task->context.route & ROUTE_EITHER));
}

void gears_check_submitted(const task_record *task, context_note *note) {
    if (may_launch(task)) {
        note->fingerprint = fingerprint_of(task->code->cuda);
    }
}

void gears_meta_recorded(task_record *prototype) {
    if (!task_runtime(prototype)->inspector->checker || !may_launch(prototype)) {
        return;
    }
    uint64_t fingerprint = fingerprint_of(prototype->code->cuda);
    bool is_alike =
        prototype->fingerprint == NO_FINGERPRINT || prototype->fingerprint == fingerprint;
    prototype->fingerprint = is_alike ? fingerprint : SEVERAL_FINGERPRINTS;
}

static const task_record *prototype_of(const task_record *node) {
    return frame_of_replay(task_of_scope(node->parent))->dag->nodes[node->sequence].prototype;
}

void gears_check_description(checker *check, const task_record *task, const context_note *note) {
    bool is_recorded = (task->flags & TASK_IS_NODE) != 0;
    uint64_t expected = is_recorded ? prototype_of(task)->fingerprint : note->fingerprint;
    if (expected == NO_FINGERPRINT || expected == fingerprint_of(task->code->cuda)) {
        return;
    }
    pthread_mutex_lock(&check->lock);
    gears_finding_in_description(check, task, is_recorded);
    pthread_mutex_unlock(&check->lock);
}

/* The general path of submission, which submit/submit.h outlines. A task is enqueued on all its
 * gears or on none: everything that can refuse it comes before its first claim is enqueued. */
#include "task/submit/submit.h"

#include "base/options.h"
#include "task/data/store.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/submit/admit.h"
#include "task/wait/throttle.h"

enum {
    SPLIT_MEANWHILE = 1 /* beside the statuses: a leaf was split, so resolve the accesses again */
};

static int refuse_gear(const dep_queue *queue, const char *reason) {
    return REFUSE(GEARS_ERROR_INVALID, "%s %s", gears_gear_label(queue->gear).text, reason);
}

/* With the leaf's queue locked: whether the access may be enqueued. */
static int check_leaf(const leaf_access *use) {
    dep_queue *queue = use->queue;
    if (mode_is_for_promise(use->mode)) {
        return gears_promise_check(queue->gear, use->mode);
    }
    if (queue->is_destroyed) {
        return refuse_gear(queue, "has been destroyed");
    }
    if (dep_first_part(queue)) {
        return SPLIT_MEANWHILE;
    }
    if (mode_writes(use->mode) && !queue->is_writable) {
        return refuse_gear(queue, "is only read by the parent, so a child cannot write it");
    }
    if (mode_reads(use->mode) && !queue->has_contents) {
        return refuse_gear(queue, "is read, but has no contents and no writer was submitted");
    }
    return GEARS_OK;
}

/* Locks all the dependency queues at once, in order of address, and leaves them locked even after
 * an error. So any two tasks queue in the same order on every gear that they share, and
 * dependencies cannot form a cycle. */
static int lock_and_check(const access_set *set) {
    int status = GEARS_OK;
    for (size_t index = 0; index < set->leaf_count; index++) {
        spin_take(&set->leaves[index].queue->lock);
        if (status == GEARS_OK) {
            status = check_leaf(&set->leaves[index]);
        }
    }
    return status;
}

static void unlock(const access_set *set) {
    for (size_t index = 0; index < set->leaf_count; index++) {
        spin_give(&set->leaves[index].queue->lock);
    }
}

/* Also notes in each queue what later submissions must know: that the leaf will have contents, or
 * will have been destroyed. */
static void fill_claims(const access_set *set, task_record *task) {
    for (size_t index = 0; index < task->context.slot_count; index++) {
        task->context.slots[index] = set->slots[index];
    }
    for (size_t index = 0; index < set->leaf_count; index++) {
        const leaf_access *use = &set->leaves[index];
        claim_init(&task_claims(task)[index], task, use->queue, use->mode);
        task_claims(task)[index].is_first_write =
            !mode_is_for_promise(use->mode) && !use->queue->has_contents;
        if (!mode_is_for_promise(use->mode)) {
            use->queue->has_contents = true;
            use->queue->is_destroyed = (task->flags & TASK_DESTROYS) != 0;
        }
    }
}

/* The task that destroys a root takes it over from its domain. */
static void disown(gear_root *root) {
    pthread_mutex_lock(&root->runtime->gears.lock);
    list_remove(&root->link);
    pthread_mutex_unlock(&root->runtime->gears.lock);
}

static size_t room_for_promise_waits(const access_set *set) {
    size_t count = 0;
    for (size_t index = 0; index < set->leaf_count; index++) {
        count += mode_needs_promise(set->leaves[index].mode);
    }
    return count * sizeof(promise_wait);
}

/* Makes the task and enqueues its claims, or changes nothing. Stores the task in `ready` if it has
 * no dependency to wait for. */
static int enqueue_resolved(admission entry, const access_set *set, task_desc *desc,
                            system_task *submitted, task_record **ready) {
    task_record *task = NULL;
    desc->claim_count = set->leaf_count;
    desc->extra_size = set->holds_store ? room_for_promise_waits(set) : 0;
    int status = lock_and_check(set);
    if (status == GEARS_OK) {
        status = gears_task_make(entry, desc, &task);
    }
    if (status == GEARS_OK) {
        fill_claims(set, task);
        gears_task_accept(entry, task);
        task->sequence = desc->rank ? desc->rank : task->sequence;
        if (!gears_this_worker && scope_is_outer(entry.scope)) {
            throttle_weigh(task, task_size(desc), desc->least_weight);
        }
        if (submitted) {
            submitted->task = task;
            submitted->gear = gear_of_data(set->slots[0]);
            task->code = submitted->shown_as ? submitted->shown_as : task->code;
        }
        if (desc->flags & TASK_DESTROYS) {
            disown(gear_of_data(set->slots[0])->root);
        }
        *ready = gears_task_enqueue_claims(task) ? task : NULL;
    }
    unlock(set);
    return status;
}

/* With the store locked: unbinds the promises that were made only for a task that was refused. */
static SLOW_PATH void forget_new_promises(gears_runtime *runtime, const gears_task *task) {
    for (size_t index = 0; index < task->access_count; index++) {
        if (mode_is_for_promise(task->accesses[index].mode)) {
            gears_promise_forget_if_unused(runtime, task->accesses[index].key);
        }
    }
}

static int resolve_and_enqueue(admission entry, const gears_task *task, task_desc *desc,
                               system_task *submitted, task_record **ready) {
    int status = GEARS_OK;
    do {
        access_set set;
        status = gears_accesses_resolve(&set, entry.scope, task->accesses, task->access_count);
        if (status == GEARS_OK) {
            status = enqueue_resolved(entry, &set, desc, submitted, ready);
        }
        if (status < 0 && set.holds_store) {
            forget_new_promises(scope_runtime(entry.scope), task);
        }
        gears_accesses_clear(&set);
    } while (status == SPLIT_MEANWHILE);
    return status;
}

static int submit_described(gears_scope *scope, const gears_task *task, task_desc *desc,
                            system_task *submitted) {
    task_record *ready = NULL;
    admission entry = gears_admission_begin(scope);
    int status = resolve_and_enqueue(entry, task, desc, submitted, &ready);
    if ((desc->flags & (TASK_ALWAYS | TASK_IS_TRANSFER)) == TASK_ALWAYS) {
        gears_admission_end_here(entry, ready);
    } else {
        admission_end(entry, ready);
    }
    return status;
}

int gears_submit_with(gears_scope *scope, const gears_task *task, unsigned system_flags,
                      uint64_t rank, system_task *submitted) {
    task_desc desc;
    int status = gears_task_describe(scope_runtime(scope), task, system_flags, &desc);
    desc.rank = rank;
    return status == GEARS_OK ? submit_described(scope, task, &desc, submitted) : status;
}

int gears_submit_background(gears_runtime *runtime, gears_code *code, const void *frame) {
    task_desc desc;
    int status = task_desc_for(runtime->table, code, frame, TASK_ALWAYS, &desc);
    if (status != GEARS_OK) {
        return status;
    }
    desc.route = ROUTE_HIGH;
    task_record *task = NULL;
    admission entry = gears_admission_begin(&runtime->system_scope->scope);
    status = gears_task_make(entry, &desc, &task);
    if (status == GEARS_OK) {
        gears_task_accept(entry, task);
    }
    admission_end(entry, task);
    return status;
}

int gears_refuse_split_leaf(const leaf_access *leaves, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (dep_first_part(leaves[index].queue)) {
            return refuse_gear(leaves[index].queue, "has been split since it was recorded");
        }
    }
    return GEARS_OK;
}

int gears_submit_leaves(gears_scope *scope, task_desc *desc, const leaf_access *leaves,
                        size_t count) {
    access_set set;
    int status = gears_accesses_of_leaves(&set, scope, leaves, count);
    if (status == GEARS_OK) {
        task_record *ready = NULL;
        admission entry = gears_admission_begin(scope);
        status = enqueue_resolved(entry, &set, desc, NULL, &ready);
        admission_end(entry, ready);
    }
    status =
        status == SPLIT_MEANWHILE ? gears_refuse_split_leaf(set.leaves, set.leaf_count) : status;
    gears_accesses_clear(&set);
    return status;
}

int gears_refuse_task(gears_scope *scope, const gears_code *code, int status) {
    gears_error_format(status, "task '%s' was refused: %s", code ? code_name(code) : "unnamed",
                       gears_last_error());
    proxy_note_refusal(scope, status);
    task_record *parent = scope_is_outer(scope) ? NULL : task_of_scope(scope);
    if (parent && !(parent->flags & TASK_REFUSED)) {
        gears_task_note_error(parent, status);
        parent->flags |= TASK_REFUSED;
        parent->context.has_children = true; /* so that a sub-chain's exit joins */
    }
    return status;
}

int gears_submit_end(gears_scope *scope, const gears_code *code, int status) {
    if (status != GEARS_OK) {
        return gears_refuse_task(scope, code, status);
    }
    if (!scope_is_outer(scope)) {
        task_of_scope(scope)->context.has_children = true;
    } else if (!gears_this_worker) {
        scope_apply_backpressure(scope->outer);
    }
    return GEARS_OK;
}

int gears_submit_any(gears_scope *scope, const gears_task *task, size_t size) {
    const scope_ops *ops = proxy_ops_of(scope);
    int status = ops ? GEARS_OK : gears_scope_check(scope, "gears_submit");
    if (!scope || status != GEARS_OK) {
        return status;
    }
    gears_task ours;
    if (UNLIKELY(!task || size != sizeof *task)) {
        status = gears_options_copy(&ours, sizeof ours, task, size);
        task = &ours;
    }
    if (status != GEARS_OK) {
        return gears_refuse_task(scope, NULL, status);
    }
    if (ops) {
        return ops->submit(scope, task);
    }
    return gears_submit_end(scope, task->code, gears_submit_with(scope, task, 0, 0, NULL));
}

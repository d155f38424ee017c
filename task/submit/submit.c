/* The general path of submission, which submit/submit.h outlines. A task is enqueued on all its
 * gears or on none: everything that can refuse it comes before its first claim is enqueued. */
#include "task/submit/submit.h"

#include "base/options.h"
#include "task/data/domain.h"
#include "task/data/partition.h"
#include "task/data/store.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/submit/admit.h"
#include "task/submit/contribute.h"
#include "task/wait/throttle.h"

enum {
    CALLBACK_ROOM = sizeof(outcome_callback) + alignof(outcome_callback) - 1
};

static int refuse_gear(const dep_queue *queue, const char *reason) {
    return REFUSE(GEARS_ERROR_INVALID, "%s %s", gears_gear_label(queue->gear).text, reason);
}

int gears_check_leaf_is_current(dep_queue *queue, reduction **obstacle) {
    if (queue->is_destroyed) {
        return gear_is_dead(queue->gear) ? RESHAPED : refuse_gear(queue, "has been destroyed");
    }
    reduction *open = queue->open_reduction;
    if (open && !open->is_continued) {
        *obstacle = reduction_try_claim(open) ? open : NULL;
        return MUST_CLOSE;
    }
    return GEARS_OK;
}

/* With the leaf's queue locked: whether the access may be enqueued. */
static SLOW_PATH int check_leaf(access_set *set, const leaf_access *use) {
    dep_queue *queue = use->queue;
    if (mode_is_for_promise(use->mode)) {
        return gears_promise_check(queue->gear, use->mode);
    }
    if (dep_first_part(queue)) {
        return RESHAPED;
    }
    if (mode_changes(use->mode) && !queue->is_writable && !queue->is_destroyed &&
        !set->only_waits) {
        return refuse_gear(queue, "is only read by the parent, so a child cannot write it");
    }
    if (mode_needs_contents(use->mode) && !queue->has_contents && !queue->is_destroyed) {
        return refuse_gear(queue, "is read, but has no contents and no writer was submitted");
    }
    return gears_check_leaf_is_current(queue, &set->obstacle);
}

/* Fast path: check_leaf would find nothing wrong. */
static bool is_usual(const leaf_access *use) {
    dep_queue *queue = use->queue;
    return !mode_is_for_promise(use->mode) && queue->has_contents && !queue->is_destroyed &&
           (queue->is_writable || !mode_changes(use->mode)) &&
           !((uintptr_t)dep_first_part(queue) | (uintptr_t)queue->open_reduction);
}

static ALWAYS_INLINE int check_leaves(access_set *set) {
    const leaf_access *end = set->leaves + set->leaf_count;
    for (const leaf_access *use = set->leaves; use < end; use++) {
        int status = LIKELY(is_usual(use)) ? GEARS_OK : check_leaf(set, use);
        if (status != GEARS_OK) {
            return status;
        }
    }
    return GEARS_OK;
}

/* Also notes in each queue that the leaf will have contents, which later submissions must know. */
static ALWAYS_INLINE void fill_claims(const access_set *set, task_record *task) {
    for (size_t index = 0; index < task->context.slot_count; index++) {
        task->context.slots[index] = set->slots[index];
    }
    claim *filled = task_claims(task);
    const leaf_access *end = set->leaves + set->leaf_count;
    for (const leaf_access *next = set->leaves; next < end; next++) {
        leaf_access use = *next;
        if (UNLIKELY(mode_reduces(use.mode))) {
            continue;
        }
        claim_init(filled, task, use.queue, use.mode);
        filled->is_first_write = false;
        if (UNLIKELY(!use.queue->has_contents) && !mode_is_for_promise(use.mode)) {
            filled->is_first_write = true;
            use.queue->has_contents = !set->only_waits;
        }
        filled++;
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

/* For a system task that ends the gear in its first slot. */
static void take_over_gear(task_record *task) {
    gears_gear *gear = gear_of_data(task->context.slots[0]);
    if (task->flags & TASK_DESTROYS) {
        for (size_t index = 0; index < task->claim_count; index++) {
            task_claims(task)[index].queue->is_destroyed = true;
        }
        disown(gear->root);
    } else {
        list_init(ending_partitions(task));
        gears_partition_kill(gear->partition, ending_partitions(task));
    }
}

/* The task was made with a frame that has room for the callback too. */
static void store_callback(task_record *task, const task_desc *desc) {
    task->context.frame_size -= (uint32_t)CALLBACK_ROOM;
    *task_callback(task) = desc->callback;
}

/* For a task that reduces, commutes, or has views or scratch. */
static SLOW_PATH void commit_uses(admission entry, const access_set *set, task_record *task) {
    if (task->flags & TASK_HAS_USES) {
        gears_accesses_fill_uses(set, task);
    }
    if (set->run_count > 0) {
        gears_runs_commit(set, task);
    }
    if (set->flags && task->context.size_class < POOL_CLASSES) {
        pool_look_ahead(admission_cache(entry), task->context.size_class); /* as fast.c does */
    }
}

/* With the leaves locked and checked: makes the task and enqueues its claims, or changes nothing.
 * Stores the task in `ready` if it has no dependency to wait for. */
static ALWAYS_INLINE int enqueue_checked(admission entry, const access_set *set,
                                         const task_desc *desc, system_task *submitted,
                                         task_record **ready) {
    task_record *task = NULL;
    int status = gears_task_make(entry, desc, &task);
    if (status != GEARS_OK) {
        return status;
    }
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
    if (UNLIKELY(desc->flags & (TASK_DESTROYS | TASK_ENDS_PARTITIONS | TASK_HAS_CALLBACK))) {
        if (desc->flags & TASK_HAS_CALLBACK) {
            store_callback(task, desc);
        } else {
            take_over_gear(task);
        }
    }
    if (UNLIKELY(set->flags || set->run_count > 0)) {
        commit_uses(entry, set, task);
    }
    *ready = gears_task_enqueue_claims(task) ? task : NULL;
    return GEARS_OK;
}

/* The same, with the check, for a set that has runs. It unlocks the leaves. */
static SLOW_PATH int enqueue_with_runs(admission entry, access_set *set, const task_desc *desc,
                                       task_record **ready) {
    gears_runs_mark(set, true);
    int status = check_leaves(set);
    gears_runs_mark(set, false);
    if (status == GEARS_OK) {
        status = gears_runs_prepare(entry, set);
        status = status == GEARS_OK ? enqueue_checked(entry, set, desc, NULL, ready) : status;
        if (status != GEARS_OK) {
            gears_runs_abandon(entry, set);
        }
    }
    accesses_unlock(set);
    if (status == GEARS_OK) {
        gears_runs_seal(entry, set);
    }
    return status;
}

/* As enqueue_checked, but it locks and checks the leaves, and so may return RESHAPED or MUST_CLOSE.
 */
static ALWAYS_INLINE int enqueue_resolved(admission entry, access_set *set, task_desc *desc,
                                          system_task *submitted, task_record **ready) {
    accesses_describe(set, desc);
    desc->extra_size = set->holds_store ? room_for_promise_waits(set) : 0;
    accesses_lock(set);
    if (UNLIKELY(set->run_count > 0)) {
        return enqueue_with_runs(entry, set, desc, ready);
    }
    int status = check_leaves(set);
    if (status == GEARS_OK) {
        status = enqueue_checked(entry, set, desc, submitted, ready);
    }
    accesses_unlock(set);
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

int gears_refuse_dead_part(const gears_gear *part) {
    return refuse_gear(&part->queue, "has been unsplit");
}

/* A leaf that has been unsplit is no fault of the task's, unless the task named it. */
static SLOW_PATH int refuse_dead_parts(const access_set *set, size_t slot_count) {
    for (size_t slot = 0; slot < slot_count; slot++) {
        gears_gear *named = set->slots[slot] ? gear_of_data(set->slots[slot]) : NULL;
        if (named && gear_is_dead(named)) {
            return gears_refuse_dead_part(named);
        }
    }
    return RESHAPED;
}

/* Closes each reduction that is in the way, and tries the same set again. A set that holds the
 * store is left to be resolved anew, since that lock is taken only within an admission. */
static SLOW_PATH int enqueue_after_closing(int status, admission *entry, access_set *set,
                                           task_desc *desc, system_task *submitted,
                                           task_record **ready) {
    while (status == MUST_CLOSE && !set->holds_store) {
        admission_end(*entry, NULL);
        gears_reduction_close(set->obstacle);
        *entry = gears_admission_begin(set->scope);
        status = enqueue_resolved(*entry, set, desc, submitted, ready);
    }
    return status;
}

/* One try at a submission. It closes the reduction that was in its way, if any. */
static int try_to_submit(gears_scope *scope, const gears_task *task, task_desc *desc,
                         system_task *submitted) {
    task_record *ready = NULL;
    admission entry = gears_admission_begin(scope);
    access_set set;
    int status = gears_accesses_resolve(&set, scope, task->accesses, task->access_count,
                                        (desc->flags & TASK_ENDS_PARTITIONS) != 0);
    if (status == GEARS_OK) {
        status = enqueue_resolved(entry, &set, desc, submitted, &ready);
    }
    if (UNLIKELY(status != GEARS_OK)) {
        status = enqueue_after_closing(status, &entry, &set, desc, submitted, &ready);
        status = status == RESHAPED ? refuse_dead_parts(&set, task->access_count) : status;
        if (status < 0 && set.holds_store) {
            forget_new_promises(scope_runtime(scope), task);
        }
    }
    gears_accesses_clear(&set);
    if ((desc->flags & (TASK_ALWAYS | TASK_IS_TRANSFER)) == TASK_ALWAYS) {
        gears_admission_end_here(entry, ready);
    } else {
        admission_end_any(entry, ready);
    }
    if (UNLIKELY(status == MUST_CLOSE)) {
        gears_reduction_close(set.obstacle);
    }
    return status;
}

static int submit_described(gears_scope *scope, const gears_task *task, task_desc *desc,
                            system_task *submitted) {
    int status = GEARS_OK;
    unsigned flags = desc->flags;
    while (UNLIKELY((status = try_to_submit(scope, task, desc, submitted)) > 0)) {
        desc->flags = flags;
        desc->uses_size = 0;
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

int gears_access_for_waiting(gears_access *access, const char *call) {
    if (access->mode == GEARS_REDUCE || access->mode == GEARS_SCRATCH) {
        return REFUSE(GEARS_ERROR_INVALID, "%s has no accumulator or scratch: only a task does",
                      call);
    }
    access->mode = mode_in_order(access->mode);
    return GEARS_OK;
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

static int try_to_replay(gears_scope *scope, task_desc *desc, const task_dag *dag) {
    access_set set;
    int status = gears_accesses_of_graph(&set, scope, dag);
    if (status == GEARS_OK) {
        task_record *ready = NULL;
        admission entry = gears_admission_begin(scope);
        status = enqueue_resolved(entry, &set, desc, NULL, &ready);
        admission_end(entry, ready);
    }
    gears_accesses_clear(&set);
    if (status == MUST_CLOSE) {
        gears_reduction_close(set.obstacle);
    }
    return status;
}

int gears_submit_replay(gears_scope *scope, task_desc *desc, const task_dag *dag) {
    int status = try_to_replay(scope, desc, dag);
    while (status > 0) {
        status = status == RESHAPED ? gears_refuse_reshaped_leaves(scope, dag) : GEARS_OK;
        status = status == GEARS_OK ? try_to_replay(scope, desc, dag) : status;
    }
    return status;
}

int gears_refuse_task(gears_scope *scope, const gears_code *code, int status) {
    gears_error_format(status, "task '%s' was refused: %s", code ? code_name(code) : "unnamed",
                       gears_last_error());
    proxy_note_refusal(scope, status);
    task_record *parent = scope_is_outer(scope) ? NULL : task_of_scope(scope);
    if (parent && !(parent->flags & TASK_REFUSED)) {
        gears_task_note_error(parent, status);
        task_add_flag(parent, TASK_REFUSED);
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

static bool admit_fast(gears_scope *scope, const gears_task *task, const task_desc *desc) {
    bool is_launch_or_loop = task->on == GEARS_CUDA || task->flags == GEARS_LOOP;
    return (is_launch_or_loop && gears_admit_described(scope, task, desc)) ||
           (task->flags == 0 && gears_admit_unordered(scope, task, desc));
}

static int submit_to_proxy(gears_scope *scope, const gears_task *task) {
    if (task->on_outcome) {
        return gears_refuse_task(
            scope, task->code,
            REFUSE(GEARS_ERROR_INVALID, "on_outcome %s", proxy_ops_of(scope)->callback_refusal));
    }
    return proxy_ops_of(scope)->submit(scope, task);
}

static void add_callback(const gears_task *task, task_desc *desc) {
    desc->flags |= TASK_HAS_CALLBACK;
    desc->callback = (outcome_callback){task->on_outcome, task->user};
    desc->frame.frame_size += CALLBACK_ROOM;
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
        return submit_to_proxy(scope, task);
    }
    task_desc desc;
    status = gears_task_describe(scope_runtime(scope), task, 0, &desc);
    status = status == GEARS_OK ? scope_check_room(scope) : status;
    if (status == GEARS_OK && UNLIKELY(task->on_outcome)) {
        add_callback(task, &desc);
        status = submit_described(scope, task, &desc, NULL);
    } else if (status == GEARS_OK && !(scope_is_outer(scope) && admit_fast(scope, task, &desc))) {
        status = submit_described(scope, task, &desc, NULL);
    }
    return gears_submit_end(scope, task->code, status);
}

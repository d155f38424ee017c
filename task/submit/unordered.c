/* The fast path of submission for tasks whose accesses need no order among themselves: commuting
 * updates, and a contribution to a reduction that is open already.
 *
 * As in submit/fast.c, the task goes to an outer scope while no tool is on, and has a few different
 * gears that are not split. In any other case it falls back with nothing changed. */
#include "task/submit/submit.h"

typedef struct {
    leaf_access claims[FEW_ACCESSES]; /* by address, which is the order of locking */
    size_t claim_count;
    const gears_access *contribution; /* or NULL */
    unsigned flags;
} sorted_accesses;

static bool sort_accesses(const gears_runtime *runtime, const gears_task *task,
                          sorted_accesses *uses) {
    uses->claim_count = 0;
    uses->contribution = NULL;
    uses->flags = 0;
    for (size_t index = 0; index < task->access_count; index++) {
        const gears_access *access = &task->accesses[index];
        if (!access->gear || access->gear->domain != runtime) {
            return false;
        }
        if (access->mode == GEARS_REDUCE && !uses->contribution) {
            uses->contribution = access;
            uses->flags |= TASK_HAS_TEMPORARIES;
        } else if (access->mode == GEARS_COMMUTE || mode_is_plain(access->mode)) {
            leaves_insert(uses->claims, uses->claim_count++,
                          (leaf_access){&access->gear->queue, (unsigned)access->mode});
            uses->flags |= mode_commutes(access->mode) ? TASK_NEEDS_EXCLUSION : 0;
        } else {
            return false;
        }
    }
    return uses->flags != 0;
}

static void unlock_claims(const sorted_accesses *uses, size_t count) {
    for (size_t index = 0; index < count; index++) {
        spin_give(&uses->claims[index].queue->lock);
    }
}

/* Returns false with none locked, as it does for a repeated gear. Workers take these locks too, for
 * exclusion, so it waits for them. */
static bool lock_claims(const sorted_accesses *uses) {
    for (size_t index = 0; index < uses->claim_count; index++) {
        const leaf_access *use = &uses->claims[index];
        if (index > 0 && use->queue == use[-1].queue) {
            unlock_claims(uses, index);
            return false;
        }
        spin_take(&use->queue->lock);
        if (!leaf_is_plainly_usable(use->queue, use->mode)) {
            unlock_claims(uses, index + 1);
            return false;
        }
    }
    return true;
}

/* Returns the open reduction that a contribution joins, with its leaf locked and room in its tree;
 * or NULL. Its operator was checked when it was opened. The lock is out of order, so it is tried.
 */
static reduction *lock_reduction(const gears_scope *scope, const gears_access *access) {
    dep_queue *queue = &access->gear->queue;
    if (!spin_try(&queue->lock)) {
        return NULL;
    }
    reduction *open = queue->open_reduction;
    if (reduction_is_alike(open, scope, access->gear, access_operator(access)) &&
        gears_tree_prepare(&open->tree, reduction_fold(open), open->combine.op, 1) == GEARS_OK) {
        return open;
    }
    spin_give(&queue->lock);
    return NULL;
}

static void fill_contribution(task_record *task, const gears_access *accesses, size_t slot,
                              reduction *joined) {
    *task_temporary_count(task) = 1;
    for (size_t index = 0; index < task->context.slot_count; index++) {
        task_modes(task)[index] = (uint8_t)accesses[index].mode;
    }
    *task_temporaries(task) = (temporary){.target = joined->target,
                                          .op = joined->combine.op,
                                          .place = gears_tree_take_leaf(&joined->tree),
                                          .slot = (uint32_t)slot};
}

/* With all the leaves locked: returns the task if it is ready, and else NULL. */
static task_record *enqueue(admission entry, task_record *task, const gears_access *accesses,
                            const sorted_accesses *uses, reduction *joined) {
    task->sequence = admission_sequence(entry);
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        task->context.slots[slot] = &accesses[slot].gear->data;
    }
    if (joined) {
        fill_contribution(task, accesses, (size_t)(uses->contribution - accesses), joined);
    }
    for (size_t index = 0; index < uses->claim_count; index++) {
        const leaf_access *use = &uses->claims[index];
        claim_init(&task_claims(task)[index], task, use->queue, use->mode);
        use->queue->has_contents = true;
    }
    return gears_task_enqueue_claims(task) ? task : NULL;
}

static bool admit(admission entry, const task_desc *desc, const gears_access *accesses,
                  const sorted_accesses *uses, task_record **ready) {
    if (!lock_claims(uses)) {
        return false;
    }
    reduction *joined = uses->contribution ? lock_reduction(entry.scope, uses->contribution) : NULL;
    dep_queue *reduced = joined ? &joined->target->queue : NULL;
    bool may_enter = joined || !uses->contribution;
    task_record *task = may_enter ? task_take(admission_cache(entry), entry.scope, desc) : NULL;
    if (task) {
        pool_look_ahead(admission_cache(entry), task->context.size_class);
        *ready = enqueue(entry, task, accesses, uses, joined);
    }
    if (reduced) {
        spin_give(&reduced->lock);
    }
    unlock_claims(uses, uses->claim_count);
    return task != NULL;
}

bool gears_admit_unordered(gears_scope *scope, const gears_task *task, const task_desc *desc) {
    gears_runtime *runtime = scope_runtime(scope);
    sorted_accesses uses;
    if (runtime->inspector || task->access_count > FEW_ACCESSES ||
        !sort_accesses(runtime, task, &uses)) {
        return false;
    }
    task_desc full = *desc;
    full.claim_count = uses.claim_count;
    full.flags |= uses.flags;
    full.uses_size = uses.contribution ? uses_size(task->access_count, 1) : 0;
    if (pool_class_of(task_size(&full)) == POOL_CLASSES) {
        return false; /* it may need a weight: see wait/throttle.h */
    }
    task_record *ready = NULL;
    admission entry = admission_to_outer(scope->outer);
    bool is_admitted = admit(entry, &full, task->accesses, &uses, &ready);
    admission_end(entry, ready);
    return is_admitted;
}

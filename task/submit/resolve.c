/* Resolving a task's accesses: see submit/resolve.h. No dependency queue is locked yet, so a leaf
 * may be split or unsplit meanwhile; submit/submit.c finds that out, and resolves again. */
#include "task/submit/resolve.h"

#include "base/error.h"
#include "task/data/domain.h"
#include "task/data/partition.h"
#include "task/data/store.h"
#include "task/runtime.h"

#include <stdlib.h>

/* ---- From a gear to its leaves. */

static int add_parts(access_set *set, dep_queue *first, unsigned mode);

/* Adds the leaves below a gear. */
static ALWAYS_INLINE int add_leaves(access_set *set, dep_queue *queue, unsigned mode) {
    dep_queue *first = dep_first_part(queue);
    return first ? add_parts(set, first, mode) : accesses_add_leaf(set, queue, mode);
}

/* A child domain has only the parts that the parent claimed, so some may be missing there. */
static SLOW_PATH int add_parts(access_set *set, dep_queue *first, unsigned mode) {
    const gears_gear *some_part = first->gear;
    size_t count = 0;
    for (dep_queue *part = first; part; part = part->next_part) {
        int status = add_leaves(set, part, mode);
        if (status != GEARS_OK) {
            return status;
        }
        count++;
    }
    if (count < partition_count(some_part->partition)) {
        return REFUSE(GEARS_ERROR_INVALID, "the parent declared only some parts of %s",
                      gears_gear_label(some_part->whole).text);
    }
    return GEARS_OK;
}

static int add_leaves_in(access_set *set, gears_gear *gear, const gears_region *region,
                         unsigned mode);

static int add_parts_in(access_set *set, partition *split, const gears_region *region,
                        unsigned mode) {
    size_t left = first_band(split->columns, split->across, region->column);
    size_t right = first_band(split->columns, split->across, region_end_column(region) - 1);
    size_t bottom = first_band(split->rows, split->down, region_end_row(region) - 1);
    right = lesser(right, split->across - 1);
    bottom = lesser(bottom, split->down - 1);
    int status = GEARS_OK;
    for (size_t row = first_band(split->rows, split->down, region->row); row <= bottom; row++) {
        for (size_t column = left; status == GEARS_OK && column <= right; column++) {
            gears_gear *part = &split->parts[row * split->across + column];
            status = gear_bytes(part) > 0 ? add_leaves_in(set, part, region, mode) : GEARS_OK;
        }
    }
    return status;
}

/* Adds the leaves below a gear that overlap a view's region, which the gear does. */
static int add_leaves_in(access_set *set, gears_gear *gear, const gears_region *region,
                         unsigned mode) {
    dep_queue *queue = NULL;
    int status = gears_domain_find(set->scope, gear, &queue);
    if (status != GEARS_OK) {
        return status;
    }
    dep_queue *first = dep_first_part(queue);
    if (first) {
        return add_parts_in(set, first->gear->partition, region, mode);
    }
    gears_region all = gear_region(gear);
    if (!region_contains(region, &all)) {
        set->flags |= mode_reduces(mode) ? 0 : TASK_HAS_VIEWS;
        mode |= MODE_PARTLY;
    }
    return accesses_add_leaf(set, queue, mode);
}

/* A task that was submitted before a gear's end may still pass the gear on. */
static bool is_dead_in(gears_scope *scope, const gears_gear *gear) {
    return gear_is_dead(gear) &&
           (scope_is_outer(scope) || gear->domain == task_of_scope(scope)->domain);
}

static SLOW_PATH int add_view(access_set *set, gears_gear *view, unsigned mode) {
    if (is_dead_in(set->scope, view)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s has been destroyed", gears_gear_label(view).text);
    }
    if (scope_is_outer(set->scope) && view->domain != scope_runtime(set->scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s belongs to a task or to another runtime",
                      gears_gear_label(view).text);
    }
    gears_region region = gear_region(view);
    return add_leaves_in(set, &view->root->gear, &region, mode);
}

static ALWAYS_INLINE int add_gear(access_set *set, gears_gear *gear, unsigned mode) {
    accesses_read_partitions(set);
    if (gear_is_view(gear)) {
        return add_view(set, gear, mode);
    }
    dep_queue *queue = &gear->queue;
    bool is_accumulator = gear->domain == gear->root;
    int status = is_accumulator ? GEARS_OK : gears_domain_find(set->scope, gear, &queue);
    return status == GEARS_OK ? add_leaves(set, queue, mode) : status;
}

/* ---- What a parent allows. */

int gears_check_within_parent(gears_scope *scope, const gears_gear *leaf,
                              const gears_region *region, unsigned mode) {
    const task_record *parent = task_of_scope(scope);
    gears_region all = gear_region(leaf);
    gears_region used = region_common(&all, region);
    bool is_within = !(parent->flags & TASK_HAS_VIEWS) || leaf->domain == parent->domain ||
                     leaf->root->is_temporary || region_elements(&used) == 0;
    for (size_t slot = 0; !is_within && slot < parent->context.slot_count; slot++) {
        const gears_gear *named = gears_task_gear(parent, slot);
        gears_region declared = named ? gear_region(named) : (gears_region){0};
        is_within = named && named->root == leaf->root && region_contains(&declared, &used) &&
                    (mode_writes(task_modes(parent)[slot]) || !mode_changes(mode));
    }
    return is_within ? GEARS_OK
                     : REFUSE(GEARS_ERROR_INVALID,
                              "the parent declared only a view of %s, and the child %s outside it",
                              gears_gear_label(leaf).text, mode_changes(mode) ? "writes" : "reads");
}

static SLOW_PATH int add_within_parent(access_set *set, gears_gear *gear, unsigned mode) {
    size_t first = set->leaf_count;
    int status = add_gear(set, gear, mode);
    gears_region region = gear_region(gear);
    for (size_t index = first; status == GEARS_OK && index < set->leaf_count; index++) {
        status =
            gears_check_within_parent(set->scope, set->leaves[index].queue->gear, &region, mode);
    }
    return status;
}

/* As add_gear, for a gear that the user named. */
static ALWAYS_INLINE int add_named(access_set *set, gears_gear *gear, unsigned mode) {
    if (!scope_is_outer(set->scope) &&
        UNLIKELY(task_of_scope(set->scope)->flags & TASK_HAS_VIEWS) && !set->only_waits) {
        return add_within_parent(set, gear, mode);
    }
    return add_gear(set, gear, mode);
}

/* ---- Temporaries. */

static int refuse_operators(const gears_gear *gear, const gears_operator *first,
                            const gears_operator *second) {
    return REFUSE(GEARS_ERROR_INVALID, "%s is reduced with two operators at once, '%s' and '%s'",
                  gears_gear_label(gear).text, operator_name(first), operator_name(second));
}

int gears_accesses_add_run(access_set *set, contribution_run *run, unsigned mode) {
    const temporary *lent = accumulator_of_parent(set->scope, run->target);
    if (lent && lent->op != run->op) {
        return refuse_operators(run->target, lent->op, run->op);
    }
    if (lent && (task_of_scope(set->scope)->flags & TASK_IS_PIECE)) {
        return REFUSE(GEARS_ERROR_INVALID, "a piece of a loop cannot lend its accumulator");
    }
    if (lent && !gears_domain_of(set->scope)) {
        return no_memory_for("the order of a task's children");
    }
    run->target = lent ? &lent->root->gear : run->target;
    size_t first = set->leaf_count;
    int status = add_named(set, run->target, mode);
    run->first_leaf = status == GEARS_OK ? set->leaves[first].queue : NULL;
    return status;
}

/* Slots with one handle and one operator make one run. */
static int add_contribution(access_set *set, temporary *added) {
    int status = gears_operator_check(added->op, added->target);
    for (const temporary *other = set->temporaries; status == GEARS_OK && other < added; other++) {
        if (other->target == added->target) {
            added->run = other->run;
            set->runs[added->run].count++;
            return other->op == added->op ? GEARS_OK
                                          : refuse_operators(added->target, other->op, added->op);
        }
    }
    if (status != GEARS_OK) {
        return status;
    }
    added->run = (uint32_t)set->run_count++;
    set->runs[added->run] = (contribution_run){
        .target = added->target, .op = added->op, .count = 1, .is_first = true, .stays_open = true};
    size_t first = set->leaf_count;
    status = gears_accesses_add_run(set, &set->runs[added->run], GEARS_REDUCE);
    set->unclaimed_count += set->leaf_count - first;
    return status;
}

static SLOW_PATH int add_temporary(access_set *set, const gears_access *access, size_t index) {
    if (mode_reduces(access->mode) != (access->gear != NULL)) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu: a reduction has a handle, and scratch none",
                      index);
    }
    if (set->temporary_count == MAX_TEMPORARIES) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has at most %d accumulators and scratch slots",
                      MAX_TEMPORARIES);
    }
    temporary *added = &set->temporaries[set->temporary_count++];
    *added = (temporary){.target = access->gear, .slot = (uint32_t)index};
    set->flags |= TASK_HAS_TEMPORARIES;
    set->slots[index] = gears_data_of(access->gear);
    if (access->gear) {
        added->op = access_operator(access);
        return add_contribution(set, added);
    }
    added->scratch_bytes = access->key;
    return access->key <= PTRDIFF_MAX
               ? GEARS_OK
               : REFUSE(GEARS_ERROR_LIMIT, "the scratch of access %zu overflows a size", index);
}

/* ---- One access. */

static SLOW_PATH int look_up(access_set *set, const gears_access *access, gears_gear **gear) {
    gears_runtime *runtime = scope_runtime(set->scope);
    if (!set->holds_store) {
        pthread_mutex_lock(&runtime->store.lock);
        set->holds_store = true;
    }
    if (mode_is_for_promise(access->mode)) {
        return gears_promise_find(runtime, access->key, gear);
    }
    return gears_store_find(runtime, access->key, gear);
}

static int add_access(access_set *set, const gears_access *access, size_t index) {
    unsigned mode = (unsigned)access->mode;
    gears_gear *gear = access->gear;
    if (gear && (gear_is_promise(gear) || mode_is_for_promise(mode))) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu must name its promise by key", index);
    }
    if (UNLIKELY(!mode_is_plain_or_promise(access->mode))) {
        if (!mode_is_valid(access->mode)) {
            return REFUSE(GEARS_ERROR_INVALID, "access %zu has a NULL gear or no valid mode",
                          index);
        }
        if (!mode_commutes(mode)) {
            return add_temporary(set, access, index);
        }
        set->flags |= TASK_NEEDS_EXCLUSION;
    }
    int status = gear ? GEARS_OK : look_up(set, access, &gear);
    if (status != GEARS_OK) {
        return status;
    }
    set->slots[index] = &gear->data;
    __builtin_prefetch(&gear->data); /* the task will want it; it loads beside the queue */
    if (gear_is_promise(gear)) {
        return mode_commutes(mode) ? REFUSE(GEARS_ERROR_INVALID, "a promise does not commute")
                                   : accesses_add_leaf(set, &gear->queue, mode_with_promise(mode));
    }
    if (gear->domain == scope_runtime(set->scope) && scope_is_outer(set->scope) &&
        !dep_first_part(&gear->queue)) {
        return accesses_add_leaf(set, &gear->queue, mode); /* fast path: a leaf of the runtime's */
    }
    return add_named(set, gear, mode);
}

/* ---- The set. */

static int add_all_levels(access_set *set, dep_queue *queue) {
    dep_queue *part = dep_first_part(queue);
    int status = accesses_add_leaf(set, queue, part ? GEARS_WRITE : GEARS_UPDATE);
    for (; status == GEARS_OK && part; part = part->next_part) {
        status = add_all_levels(set, part);
    }
    return status;
}

int gears_accesses_of_parts(access_set *set, gears_scope *scope, dep_queue *whole) {
    accesses_start(set, scope);
    accesses_read_partitions(set);
    int status = add_all_levels(set, whole);
    gears_accesses_sort(set);
    return status;
}

int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count, bool only_waits) {
    accesses_start(set, scope);
    set->only_waits = only_waits;
    set->accesses = accesses;
    if (count > FEW_ACCESSES) {
        set->slots = malloc(count * sizeof(gears_data *));
    }
    if (!set->slots) {
        return no_memory_for("a task's accesses");
    }
    for (size_t index = 0; index < count; index++) {
        int status = add_access(set, &accesses[index], index);
        if (status != GEARS_OK) {
            return status;
        }
    }
    return set->leaf_count > 1 ? gears_accesses_merge(set) : GEARS_OK;
}

/* Building a task's access set: see submit/resolve.h. No dependency queue is locked yet, so a leaf
 * may be split meanwhile; submit/submit.c finds that out, and resolves again. */
#include "task/submit/resolve.h"

#include "base/error.h"
#include "task/data/domain.h"
#include "task/data/store.h"
#include "task/runtime.h"

#include <stdlib.h>

static SLOW_PATH int make_room(access_set *set) {
    if (set->leaf_room > INT32_MAX / 2) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task uses more than %zu parts", set->leaf_room);
    }
    leaf_access *larger = malloc(2 * set->leaf_room * sizeof *larger);
    if (!larger) {
        return no_memory_for("a task's accesses");
    }
    memcpy(larger, set->leaves, set->leaf_count * sizeof *larger);
    if (set->leaves != set->few_leaves) {
        free(set->leaves);
    }
    set->leaves = larger;
    set->leaf_room *= 2;
    return GEARS_OK;
}

static int add_leaf_access(access_set *set, dep_queue *queue, unsigned mode) {
    int status = set->leaf_count < set->leaf_room ? GEARS_OK : make_room(set);
    if (status == GEARS_OK) {
        set->leaves[set->leaf_count++] = (leaf_access){queue, mode};
    }
    return status;
}

/* Adds the leaves below a gear. A child domain has only the parts that the parent claimed, so some
 * may be missing there. */
static int add_leaves(access_set *set, dep_queue *queue, unsigned mode) {
    dep_queue *first = dep_first_part(queue);
    if (!first) {
        return add_leaf_access(set, queue, mode);
    }
    size_t count = 0;
    for (dep_queue *part = first; part; part = part->next_part) {
        int status = add_leaves(set, part, mode);
        if (status != GEARS_OK) {
            return status;
        }
        count++;
    }
    if (count < first->gear->sibling_count) {
        return REFUSE(GEARS_ERROR_INVALID, "the parent declared only some parts of %s",
                      gears_gear_label(queue->gear).text);
    }
    return GEARS_OK;
}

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
    if (!mode_is_valid(access->mode)) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu has a NULL gear or no valid mode", index);
    }
    unsigned mode = (unsigned)access->mode;
    gears_gear *gear = access->gear;
    if (gear && (gear_is_promise(gear) || mode_is_for_promise(mode))) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu must name its promise by key", index);
    }
    int status = gear ? GEARS_OK : look_up(set, access, &gear);
    if (status != GEARS_OK) {
        return status;
    }
    set->slots[index] = &gear->data;
    __builtin_prefetch(&gear->data); /* the task will want it; it loads beside the queue */
    if (gear_is_promise(gear)) {
        return add_leaf_access(set, &gear->queue, mode_with_promise(mode));
    }
    dep_queue *queue = &gear->queue;
    if (gear->domain == scope_runtime(set->scope) && scope_is_outer(set->scope) &&
        !dep_first_part(queue)) {
        return add_leaf_access(set, queue, mode); /* fast path: a leaf of the runtime's */
    }
    status = gears_domain_find(set->scope, gear, &queue);
    return status == GEARS_OK ? add_leaves(set, queue, mode) : status;
}

static int compare_leaves(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const leaf_access *)a)->queue;
    uintptr_t second = (uintptr_t)((const leaf_access *)b)->queue;
    return (first > second) - (first < second);
}

static bool is_sorted(const leaf_access *leaves, size_t count) {
    for (size_t index = 1; index < count; index++) {
        if (compare_leaves(&leaves[index - 1], &leaves[index]) > 0) {
            return false;
        }
    }
    return true;
}

/* Up to FEW_ACCESSES are sorted by insertion, which needs no call for each comparison. */
static void sort_leaves(leaf_access *leaves, size_t count) {
    if (count > FEW_ACCESSES) {
        if (!is_sorted(leaves, count)) {
            qsort(leaves, count, sizeof *leaves, compare_leaves);
        }
        return;
    }
    for (size_t index = 1; index < count; index++) {
        leaf_access moved = leaves[index];
        size_t place = index;
        for (; place > 0 && compare_leaves(&leaves[place - 1], &moved) > 0; place--) {
            leaves[place] = leaves[place - 1];
        }
        leaves[place] = moved;
    }
}

static SLOW_PATH void merge_repeats(access_set *set) {
    sort_leaves(set->leaves, set->leaf_count);
    leaf_access *kept = set->leaves;
    for (size_t index = 1; index < set->leaf_count; index++) {
        const leaf_access *use = &set->leaves[index];
        if (use->queue == kept->queue) {
            kept->mode = modes_merge(kept->mode, use->mode);
        } else {
            *++kept = *use;
        }
    }
    set->leaf_count = (size_t)(kept - set->leaves) + 1;
}

static void start_set(access_set *set, gears_scope *scope) {
    set->scope = scope;
    set->slots = set->few_slots;
    set->leaves = set->few_leaves;
    set->leaf_count = 0;
    set->leaf_room = FEW_ACCESSES;
    set->holds_store = false;
}

int gears_accesses_of_leaves(access_set *set, gears_scope *scope, const leaf_access *leaves,
                             size_t count) {
    start_set(set, scope);
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        dep_queue *queue = NULL;
        status = gears_domain_find(scope, leaves[index].queue->gear, &queue);
        if (status == GEARS_OK) {
            status = add_leaf_access(set, queue, leaves[index].mode);
        }
    }
    sort_leaves(set->leaves, set->leaf_count);
    return status;
}

int gears_accesses_resolve(access_set *set, gears_scope *scope, const gears_access *accesses,
                           size_t count) {
    start_set(set, scope);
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
    if (set->leaf_count > 1) {
        merge_repeats(set);
    }
    return GEARS_OK;
}

void gears_accesses_clear(access_set *set) {
    if (set->holds_store) {
        pthread_mutex_unlock(&scope_runtime(set->scope)->store.lock);
    }
    if (set->slots != set->few_slots) {
        free(set->slots);
    }
    if (set->leaves != set->few_leaves) {
        free(set->leaves);
    }
}

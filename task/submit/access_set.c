/* An access set's room, order and end: see submit/access_set.h. */
#include "task/submit/access_set.h"

#include "base/error.h"
#include "task/data/store.h"

#include <stdlib.h>

SLOW_PATH int gears_accesses_grow(access_set *set) {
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
        leaves_insert(leaves, index, leaves[index]);
    }
}

void gears_accesses_sort(access_set *set) {
    sort_leaves(set->leaves, set->leaf_count);
}

SLOW_PATH int gears_accesses_merge(access_set *set) {
    sort_leaves(set->leaves, set->leaf_count);
    leaf_access *kept = set->leaves;
    for (size_t index = 1; index < set->leaf_count; index++) {
        const leaf_access *use = &set->leaves[index];
        if (use->queue != kept->queue) {
            *++kept = *use;
        } else if (mode_reduces(kept->mode | use->mode)) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "the task reduces into %s, and also uses it in another way",
                          gears_gear_label(use->queue->gear).text);
        } else {
            kept->mode = modes_merge(kept->mode, use->mode);
        }
    }
    set->leaf_count = (size_t)(kept - set->leaves) + 1;
    return GEARS_OK;
}

void gears_accesses_fill_uses(const access_set *set, task_record *task) {
    *task_temporary_count(task) = set->temporary_count;
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        task_modes(task)[slot] = (uint8_t)set->accesses[slot].mode;
    }
    memcpy(task_temporaries(task), set->temporaries, set->temporary_count * sizeof(temporary));
}

void gears_accesses_clear(access_set *set) {
    if (set->holds_store) {
        pthread_mutex_unlock(&scope_runtime(set->scope)->store.lock);
    }
    if (set->reads_partitions) {
        partitions_end_reading(scope_runtime(set->scope));
    }
    if (set->runs != set->few_runs) {
        free(set->runs);
    }
    if (set->slots != set->few_slots) {
        free(set->slots);
    }
    if (set->leaves != set->few_leaves) {
        free(set->leaves);
    }
}

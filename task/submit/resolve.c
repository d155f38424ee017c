#include "task/submit/resolve.h"

#include "base/error.h"
#include "task/data/domain.h"
#include "task/data/store.h"
#include "task/runtime.h"

#include <stdlib.h>

static SLOW_PATH int make_room(access_plan *plan) {
    if (plan->wish_room > INT32_MAX / 2) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task uses more than %zu parts", plan->wish_room);
    }
    leaf_wish *larger = malloc(2 * plan->wish_room * sizeof *larger);
    if (!larger) {
        return no_memory_for("a task's accesses");
    }
    memcpy(larger, plan->wishes, plan->wish_count * sizeof *larger);
    if (plan->wishes != plan->few_wishes) {
        free(plan->wishes);
    }
    plan->wishes = larger;
    plan->wish_room *= 2;
    return GEARS_OK;
}

static int add_wish(access_plan *plan, order_node *node, unsigned mode) {
    int status = plan->wish_count < plan->wish_room ? GEARS_OK : make_room(plan);
    if (status == GEARS_OK) {
        plan->wishes[plan->wish_count++] = (leaf_wish){node, mode};
    }
    return status;
}

static int add_leaves(access_plan *plan, order_node *node, unsigned mode) {
    order_node *first = node_first_part(node);
    if (!first) {
        return add_wish(plan, node, mode);
    }
    size_t count = 0;
    for (order_node *part = first; part; part = part->next_part) {
        int status = add_leaves(plan, part, mode);
        if (status != GEARS_OK) {
            return status;
        }
        count++;
    }
    if (count < first->gear->sibling_count) {
        return REFUSE(GEARS_ERROR_INVALID, "the parent declared only some parts of %s",
                      gears_gear_label(node->gear).text);
    }
    return GEARS_OK;
}

static SLOW_PATH int look_up(access_plan *plan, const gears_access *access, gears_gear **gear) {
    gears_runtime *runtime = scope_runtime(plan->scope);
    if (!plan->holds_store) {
        pthread_mutex_lock(&runtime->store_lock);
        plan->holds_store = true;
    }
    if (access->mode & GEARS_PROMISE) {
        return gears_promise_find(runtime, access->key, gear);
    }
    return gears_store_find(runtime, access->key, gear);
}

static int add_access(access_plan *plan, const gears_access *access, size_t index) {
    const uint64_t known = GEARS_UPDATE | GEARS_ORDER_ONLY | GEARS_PROMISE;
    if (!(access->mode & GEARS_UPDATE) || (access->mode & ~known)) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu has a NULL gear or no valid mode", index);
    }
    unsigned mode = (unsigned)access->mode;
    gears_gear *gear = access->gear;
    if (gear && (gear_is_promise(gear) || (mode & GEARS_PROMISE))) {
        return REFUSE(GEARS_ERROR_INVALID, "access %zu must name its promise by key", index);
    }
    int status = gear ? GEARS_OK : look_up(plan, access, &gear);
    if (status != GEARS_OK) {
        return status;
    }
    plan->slots[index] = &gear->data;
    __builtin_prefetch(&gear->data); /* the task will want it, and it comes beside the node */
    if (gear_is_promise(gear)) {
        return add_wish(plan, &gear->node, mode | GEARS_PROMISE);
    }
    order_node *node = &gear->node;
    if (gear->home == scope_runtime(plan->scope) && scope_is_outer(plan->scope) &&
        !node_first_part(node)) {
        return add_wish(plan, node, mode); /* the usual case, with no call */
    }
    status = gears_domain_find(plan->scope, gear, &node);
    return status == GEARS_OK ? add_leaves(plan, node, mode) : status;
}

static int compare_wishes(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const leaf_wish *)a)->node;
    uintptr_t second = (uintptr_t)((const leaf_wish *)b)->node;
    return (first > second) - (first < second);
}

static bool is_sorted(const leaf_wish *wishes, size_t count) {
    for (size_t index = 1; index < count; index++) {
        if (compare_wishes(&wishes[index - 1], &wishes[index]) > 0) {
            return false;
        }
    }
    return true;
}

/* The usual handful is sorted by insertion, with no call for each comparison. */
static void sort_wishes(leaf_wish *wishes, size_t count) {
    if (count > FEW_ACCESSES) {
        if (!is_sorted(wishes, count)) {
            qsort(wishes, count, sizeof *wishes, compare_wishes);
        }
        return;
    }
    for (size_t index = 1; index < count; index++) {
        leaf_wish moved = wishes[index];
        size_t place = index;
        for (; place > 0 && compare_wishes(&wishes[place - 1], &moved) > 0; place--) {
            wishes[place] = wishes[place - 1];
        }
        wishes[place] = moved;
    }
}

static unsigned merged_mode(unsigned a, unsigned b) {
    return ((a | b) & ~(unsigned)GEARS_ORDER_ONLY) | (a & b & GEARS_ORDER_ONLY);
}

static SLOW_PATH void merge_repeats(access_plan *plan) {
    sort_wishes(plan->wishes, plan->wish_count);
    leaf_wish *kept = plan->wishes;
    for (size_t index = 1; index < plan->wish_count; index++) {
        const leaf_wish *wish = &plan->wishes[index];
        if (wish->node == kept->node) {
            kept->mode = merged_mode(kept->mode, wish->mode);
        } else {
            *++kept = *wish;
        }
    }
    plan->wish_count = (size_t)(kept - plan->wishes) + 1;
}

static void start_plan(access_plan *plan, gears_scope *scope) {
    plan->scope = scope;
    plan->slots = plan->few_slots;
    plan->wishes = plan->few_wishes;
    plan->wish_count = 0;
    plan->wish_room = FEW_ACCESSES;
    plan->holds_store = false;
}

int gears_plan_of_leaves(access_plan *plan, gears_scope *scope, const leaf_wish *leaves,
                         size_t count) {
    start_plan(plan, scope);
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < count; index++) {
        order_node *node = NULL;
        status = gears_domain_find(scope, leaves[index].node->gear, &node);
        if (status == GEARS_OK) {
            status = add_wish(plan, node, leaves[index].mode);
        }
    }
    sort_wishes(plan->wishes, plan->wish_count);
    return status;
}

int gears_plan_make(access_plan *plan, gears_scope *scope, const gears_access *accesses,
                    size_t count) {
    start_plan(plan, scope);
    if (count > FEW_ACCESSES) {
        plan->slots = malloc(count * sizeof(gears_data *));
    }
    if (!plan->slots) {
        return no_memory_for("a task's accesses");
    }
    for (size_t index = 0; index < count; index++) {
        int status = add_access(plan, &accesses[index], index);
        if (status != GEARS_OK) {
            return status;
        }
    }
    if (plan->wish_count > 1) {
        merge_repeats(plan);
    }
    return GEARS_OK;
}

void gears_plan_clear(access_plan *plan) {
    if (plan->holds_store) {
        pthread_mutex_unlock(&scope_runtime(plan->scope)->store_lock);
    }
    if (plan->slots != plan->few_slots) {
        free(plan->slots);
    }
    if (plan->wishes != plan->few_wishes) {
        free(plan->wishes);
    }
}

#include "task/data/domain.h"

#include "base/error.h"

#include <stdlib.h>

static order_node **place_of(const task_family *family, const gears_gear *gear) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    size_t index = (size_t)((uintptr_t)gear * golden_ratio >> 32) & family->mask;
    while (family->nodes[index] && family->nodes[index]->gear != gear) {
        index = (index + 1) & family->mask;
    }
    return &family->nodes[index];
}

order_node *gears_family_find(const task_family *family, const gears_gear *gear) {
    return *place_of(family, gear);
}

static void *take_zeroed(task_family *family, size_t count, size_t size) {
    void *memory = NULL;
    if (gears_heap_allocate(&family->memory, count, size, alignof(order_node), &memory) !=
        GEARS_OK) {
        return NULL;
    }
    return memset(memory, 0, count * size);
}

/* Adds nodes for a claimed leaf and for those gears above it that have none. */
static bool add_leaf(task_family *family, const claim *held) {
    order_node *below = NULL;
    for (gears_gear *gear = held->node->gear; gear; gear = gear->whole) {
        order_node **place = place_of(family, gear);
        bool was_there = *place != NULL;
        if (!was_there) {
            *place = take_zeroed(family, 1, sizeof(order_node));
        }
        order_node *node = *place;
        if (!node) {
            return false;
        }
        node->gear = gear;
        if (below) {
            below->next_part = node_first_part(node);
            /* Relaxed: only this task looks, and its children once they are queued. */
            atomic_store_explicit(&node->first_part, below, memory_order_relaxed);
        } else {
            node->has_contents = true;
            node->is_writable = (held->mode & GEARS_WRITE) != 0;
        }
        if (was_there) {
            break;
        }
        below = node;
    }
    return true;
}

static size_t table_size_for(const task_record *task) {
    size_t most_nodes = 0;
    for (size_t index = 0; index < task->claim_count; index++) {
        for (gears_gear *gear = task_claims(task)[index].node->gear; gear; gear = gear->whole) {
            most_nodes++;
        }
    }
    size_t size = 1;
    while (size <= most_nodes + most_nodes / 2) {
        size *= 2;
    }
    return size;
}

static bool add_claims(task_family *family, const task_record *task) {
    size_t size = table_size_for(task);
    family->mask = size - 1;
    family->nodes = take_zeroed(family, size, sizeof(order_node *));
    bool succeeded = family->nodes != NULL;
    /* Backwards, because each part goes to the front of its list. */
    for (size_t index = task->claim_count; succeeded && index > 0; index--) {
        const claim *held = &task_claims(task)[index - 1];
        succeeded = (held->mode & GEARS_PROMISE) || add_leaf(family, held);
    }
    return succeeded;
}

static void free_family(task_family *family) {
    gears_heap_clear(&family->memory);
    free(family);
}

static task_family *make_family(const task_record *task) {
    task_family *family = malloc(sizeof *family);
    if (!family) {
        return NULL;
    }
    *family = (task_family){.memory = bump_heap_make(SIZE_MAX)};
    list_init(&family->gears);
    if (!add_claims(family, task)) {
        free_family(family);
        return NULL;
    }
    return family;
}

const void *gears_domain_of(gears_scope *scope) {
    if (scope_is_outer(scope)) {
        return scope_runtime(scope);
    }
    task_record *task = task_of_scope(scope);
    if (!task->family) {
        task->family = make_family(task);
    }
    return task->family;
}

int gears_domain_find(gears_scope *scope, gears_gear *gear, order_node **node) {
    const void *domain = gears_domain_of(scope);
    if (!domain) {
        return no_memory_for("the order of a task's children");
    }
    if (gear->home == domain) {
        *node = &gear->node;
        return GEARS_OK;
    }
    if (scope_is_outer(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s belongs to a task or to another runtime",
                      gears_gear_label(gear).text);
    }
    *node = gears_family_find(domain, gear);
    if (!*node) {
        return REFUSE(GEARS_ERROR_INVALID, "the parent neither made nor declared %s",
                      gears_gear_label(gear).text);
    }
    return GEARS_OK;
}

void gears_family_drop_promise(task_family *family) {
    if (family->awaited_promise) {
        gears_root_release(family->awaited_promise);
        family->awaited_promise = NULL;
    }
}

void gears_family_end(task_record *task) {
    task_family *family = task->family;
    gears_family_drop_promise(family);
    gears_partitions_free(family->partitions);
    LIST_EACH (link, &family->gears) {
        gears_root_retire(CONTAINER_OF(link, gear_root, link));
    }
    free_family(family);
    task->family = NULL;
}

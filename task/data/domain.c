/* Building a task's child domain from its claims, and finding a gear's dependency queue in a
 * domain. See data/domain.h. */
#include "task/data/domain.h"

#include "base/error.h"
#include "base/hash.h"
#include "task/data/partition.h"
#include "task/uses.h"

#include <stdlib.h>

/* The gear's entry in the hash table, or the empty entry where it would go. */
static dep_queue **place_of(const child_domain *domain, const gears_gear *gear) {
    size_t index = (size_t)(hash_fibonacci((uintptr_t)gear) >> 32) & domain->mask;
    while (domain->queues[index] && domain->queues[index]->gear != gear) {
        index = (index + 1) & domain->mask;
    }
    return &domain->queues[index];
}

dep_queue *gears_child_domain_find(const child_domain *domain, const gears_gear *gear) {
    return *place_of(domain, gear);
}

/* Adds queues for a claimed leaf and for the wholes above it that have none, and links each as a
 * part of the next. It takes them from `unused`, and returns the first that it leaves. */
static dep_queue *add_leaf(child_domain *domain, const claim *held, dep_queue *unused) {
    dep_queue *below = NULL;
    for (gears_gear *gear = held->queue->gear; gear; gear = gear->whole) {
        dep_queue **place = place_of(domain, gear);
        bool was_there = *place != NULL;
        if (!was_there) {
            *unused = (dep_queue){.gear = gear};
            *place = unused++;
        }
        dep_queue *queue = *place;
        if (below) {
            below->next_part = dep_first_part(queue);
            /* Relaxed: only this task looks, and its children once they are queued. */
            atomic_store_explicit(&queue->first_part, below, memory_order_relaxed);
        } else {
            queue->has_contents = true;
            queue->is_writable = mode_writes(held->mode);
        }
        if (was_there) {
            break;
        }
        below = queue;
    }
    return unused;
}

/* A bound. Claims are in order of address, so those on the parts of one whole are together. */
static size_t most_queues_for(const task_record *task) {
    size_t most = task->claim_count;
    const gears_gear *last_whole = NULL;
    for (size_t index = 0; index < task->claim_count; index++) {
        const gears_gear *whole = task_claims(task)[index].queue->gear->whole;
        for (const gears_gear *above = whole; above && above != last_whole; above = above->whole) {
            most++;
        }
        last_whole = whole;
    }
    return most;
}

/* A power of two that leaves the hash table less than two thirds full. */
static size_t table_size_for(size_t queue_count) {
    size_t size = 1;
    while (size <= queue_count + queue_count / 2) {
        size *= 2;
    }
    return size;
}

/* One block holds the domain, its queues and its hash table. */
static child_domain *make_domain(const task_record *task) {
    size_t most_queues = most_queues_for(task);
    size_t size = table_size_for(most_queues);
    child_domain *domain =
        malloc(sizeof *domain + most_queues * sizeof(dep_queue) + size * sizeof(dep_queue *));
    if (!domain) {
        return NULL;
    }
    dep_queue *unused = (dep_queue *)(void *)(domain + 1);
    *domain =
        (child_domain){.queues = (dep_queue **)(void *)(unused + most_queues), .mask = size - 1};
    memset(domain->queues, 0, size * sizeof(dep_queue *));
    list_init(&domain->gears);
    list_init(&domain->partitions);
    list_init(&domain->reductions);
    /* Backwards, because each part goes to the front of its list. */
    for (size_t index = task->claim_count; index > 0; index--) {
        const claim *held = &task_claims(task)[index - 1];
        unused = mode_is_for_promise(held->mode) ? unused : add_leaf(domain, held, unused);
    }
    GEARS_ASSERT((void *)unused <= (void *)domain->queues);
    return domain;
}

const void *gears_domain_of(gears_scope *scope) {
    if (scope_is_outer(scope)) {
        return scope_runtime(scope);
    }
    task_record *task = task_of_scope(scope);
    if (!task->domain) {
        task->domain = make_domain(task);
    }
    return task->domain;
}

static bool have_common_elements(const gears_gear *first, const gears_gear *second) {
    gears_region one = gear_region(first);
    gears_region other = gear_region(second);
    return first == second || (first->root == second->root && regions_overlap(&one, &other));
}

/* A parent has no claim on a gear that it reduces into, so that gear is not in its domain. */
static SLOW_PATH int refuse_undeclared(const task_record *parent, const gears_gear *gear) {
    if (parent->flags & TASK_HAS_TEMPORARIES) {
        TEMPORARY_EACH (own, parent) {
            if (own->target && have_common_elements(own->target, gear)) {
                return REFUSE(GEARS_ERROR_INVALID,
                              "the parent reduces into %s, so a child can only do that too, and "
                              "not through new parts or views",
                              gears_gear_label(own->target).text);
            }
        }
    }
    return REFUSE(GEARS_ERROR_INVALID, "the parent neither made nor declared %s",
                  gears_gear_label(gear).text);
}

int gears_domain_find(gears_scope *scope, gears_gear *gear, dep_queue **queue) {
    const void *domain = gears_domain_of(scope);
    if (!domain) {
        return no_memory_for("the order of a task's children");
    }
    if (gear->domain == domain) {
        *queue = &gear->queue;
        return GEARS_OK;
    }
    if (scope_is_outer(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s belongs to a task or to another runtime",
                      gears_gear_label(gear).text);
    }
    *queue = gears_child_domain_find(domain, gear);
    return *queue ? GEARS_OK : refuse_undeclared(task_of_scope(scope), gear);
}

void gears_child_domain_drop_promise(child_domain *domain) {
    if (domain->awaited_promise) {
        gears_root_release(domain->awaited_promise);
        domain->awaited_promise = NULL;
    }
}

void gears_child_domain_end(task_record *task) {
    child_domain *domain = task->domain;
    gears_child_domain_drop_promise(domain);
    GEARS_ASSERT(list_is_empty(&domain->reductions));
    gears_partitions_release(&domain->partitions);
    LIST_EACH (link, &domain->gears) {
        gears_root_retire(CONTAINER_OF(link, gear_root, link));
    }
    free(domain);
    task->domain = NULL;
}

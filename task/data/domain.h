/* A task as the domain of its children: which gears they may use, and their order among them. */
#ifndef GEARS_TASK_DATA_DOMAIN_H
#define GEARS_TASK_DATA_DOMAIN_H

#include "task/data/gear.h"
#include "task/task.h"

/* Made when a task first creates, splits, lends or awaits a gear, and changed only by that task.
 *
 * It has a node of its own for each leaf that the task claimed and for each gear above those. They
 * are built from the claims alone, so a split that is made outside later is not seen. */
struct child_domain {
    bump_heap memory;
    dep_queue **queues; /* a hash table by gear, with linear probing */
    size_t mask;
    list_link gears;            /* the roots that the task made */
    gear_root *awaited_promise; /* held until the next await; the child that awaited it sets this */
    partition *partitions;      /* its splits of gears that it did not make */
};

/* What the `home` of a gear made in this scope is. Returns NULL if there is no memory. */
const void *gears_domain_of(gears_scope *scope);

/* The gear's node in the scope's domain, or an error that says why it may not be used there. */
int gears_domain_find(gears_scope *scope, gears_gear *gear, dep_queue **queue);

/* Returns NULL if the gear is not one that the task claimed, or above one. */
dep_queue *gears_child_domain_find(const child_domain *domain, const gears_gear *gear);

void gears_child_domain_drop_promise(child_domain *domain);

/* Frees the family of a task that has joined its children, with the gears that it made. */
void gears_child_domain_end(task_record *task);

#endif

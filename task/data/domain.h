/* Domains. A *domain* is a set of tasks that may depend on each other through gears, and it has its
 * own dependency queue for each gear that they may use. The tasks of all outer scopes form the
 * runtime's domain. The children of a task form that task's *child domain*, and may use only the
 * gears that the task made or claimed. */
#ifndef GEARS_TASK_DATA_DOMAIN_H
#define GEARS_TASK_DATA_DOMAIN_H

#include "task/data/gear.h"
#include "task/task.h"

/* Made when a task first creates, splits, lends or awaits a gear, and changed only by that task.
 *
 * A gear that the task made uses the dependency queue inside the gear. For each leaf that the task
 * claimed, and each whole above such a leaf, the domain has a queue of its own in `queues`. Those
 * are built from the claims alone, so the children do not see a later split in an outer domain. */
struct child_domain {
    dep_queue **queues; /* a hash table by gear, with linear probing */
    size_t mask;
    list_link gears;            /* the roots that the task made */
    gear_root *awaited_promise; /* retained by the child that awaited it, until the next await */
    list_link partitions;       /* the task's splits and views of gears that it did not make */
    list_link reductions;       /* those of its children that are open: see reduce/reduction.h */
};

/* The scope's domain, as a gear's `domain` names it: the runtime for an outer scope, or else the
 * task's child domain, which is made on first use. Returns NULL if there is no memory. */
const void *gears_domain_of(gears_scope *scope);

/* Finds the gear's dependency queue in the scope's domain, or says why it may not be used there. */
int gears_domain_find(gears_scope *scope, gears_gear *gear, dep_queue **queue);

/* The queue for a leaf that the task claimed, or for a whole above one; otherwise NULL. */
dep_queue *gears_child_domain_find(const child_domain *domain, const gears_gear *gear);

/* Gives up the reference to `awaited_promise`, if there is one. */
void gears_child_domain_drop_promise(child_domain *domain);

/* Frees the child domain of a task that has joined its children, and retires the gears that the
 * task made. */
void gears_child_domain_end(task_record *task);

#endif

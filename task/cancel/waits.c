/* Sorting waits into groups, and ending those below a scope: see waits.h. */
#include "task/cancel/waits.h"

#include "task/cancel/marks.h"

#include <stdlib.h>

/* Invariant: a group has a wait or a subgroup. So its scope's task lives. */
typedef struct wait_group {
    hash_entry entry;          /* by the address of its scope */
    struct wait_group *parent; /* NULL for the outer scope's */
    list_link link;            /* in the parent's subgroups */
    list_link subgroups;
    list_link waits;
} wait_group;

static wait_group *find_group(wait_list *list, const gears_scope *scope) {
    hash_entry *entry = gears_hash_table_find(&list->groups, (uintptr_t)scope);
    return entry ? CONTAINER_OF(entry, wait_group, entry) : NULL;
}

/* Frees the group if it is empty, and so on upwards. Returns the first that is left, or NULL. */
static wait_group *prune(wait_list *list, wait_group *group) {
    while (group && list_is_empty(&group->waits) && list_is_empty(&group->subgroups)) {
        wait_group *parent = group->parent;
        list_remove(&group->link);
        gears_hash_table_remove(&list->groups, &group->entry);
        free(group);
        group = parent;
    }
    return group;
}

/* The only wait of a group has the head of the list on both sides. */
void gears_wait_leave_group(wait_list *list, wait_entry *entry) {
    list_link *head = entry->group_link.next;
    bool is_last = head == entry->group_link.previous;
    list_remove(&entry->group_link);
    entry->group_link.next = NULL;
    if (is_last) {
        prune(list, CONTAINER_OF(head, wait_group, waits));
    }
}

/* ---- Sorting. */

static wait_group *add_group(wait_list *list, const gears_scope *scope) {
    wait_group *group = calloc(1, sizeof *group);
    if (group) {
        group->entry.key = (uintptr_t)scope;
        list_init(&group->link);
        list_init(&group->subgroups);
        list_init(&group->waits);
        gears_hash_table_add(&list->groups, &group->entry);
    }
    return group;
}

/* Returns the scope's group, with those above it made too; or NULL if there is no memory. */
static wait_group *group_for(wait_list *list, gears_scope *scope) {
    wait_group *lowest = NULL;
    wait_group *below = NULL;
    for (;; scope = task_of_scope(scope)->parent) {
        wait_group *known = find_group(list, scope);
        wait_group *group = known ? known : add_group(list, scope);
        if (!group) {
            return prune(list, lowest);
        }
        if (below) {
            below->parent = group;
            list_append(&group->subgroups, &below->link);
        }
        lowest = lowest ? lowest : group;
        below = group;
        if (known || scope_is_outer(scope)) {
            return lowest;
        }
    }
}

/* The waits that have no group are the newest. Returns the first for which there was no memory, or
 * else the head of the list. */
static list_link *sort_new_waits(wait_list *list, const wait_kind *kind) {
    list_link *link = &list->members;
    while (link->previous != &list->members &&
           !CONTAINER_OF(link->previous, wait_entry, link)->group_link.next) {
        link = link->previous;
    }
    for (; link != &list->members; link = link->next) {
        wait_entry *entry = CONTAINER_OF(link, wait_entry, link);
        wait_group *group = group_for(list, task_cancelling_scope(kind->task_of(entry)));
        if (!group) {
            break;
        }
        list_append(&group->waits, &entry->group_link);
    }
    return link;
}

/* ---- Ending. */

/* Depth first, with no recursion. Each group is freed with its last wait or subgroup. */
static void end_group(wait_list *list, wait_group *top, const wait_kind *kind) {
    wait_group *above = top->parent;
    list_remove(&top->link);
    top->parent = NULL;
    prune(list, above);
    for (wait_group *group = top; group;) {
        if (!list_is_empty(&group->subgroups)) {
            group = CONTAINER_OF(group->subgroups.next, wait_group, link);
            continue;
        }
        wait_entry *entry = CONTAINER_OF(group->waits.next, wait_entry, group_link);
        list_remove(&entry->group_link);
        entry->group_link.next = NULL;
        group = prune(list, group);
        kind->end(entry, kind->user);
    }
}

/* Looks at each wait from `first` on. */
static void end_cancelled(wait_list *list, list_link *first, const wait_kind *kind) {
    while (first != &list->members) {
        wait_entry *entry = CONTAINER_OF(first, wait_entry, link);
        first = first->next;
        if (task_is_cancelled(kind->task_of(entry))) {
            kind->end(entry, kind->user);
        }
    }
}

void gears_waits_cancel(wait_list *list, gears_scope *scope, const wait_kind *kind) {
    if (scope_is_outer(scope)) {
        end_cancelled(list, list->members.next, kind);
        return;
    }
    end_cancelled(list, sort_new_waits(list, kind), kind);
    wait_group *group = find_group(list, scope);
    if (group) {
        end_group(list, group, kind);
    }
}

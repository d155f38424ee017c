/* The lists of the waits that a cancellation must end: an outer scope has one for tokens, and one
 * for promises (scope.h). Each is guarded by the lock of its kind of wait.
 *
 * To cancel one task's children must not cost as much as all the other waits of the scope. So the
 * waits are sorted into *groups*, one for each scope that has any below it, which form a tree as
 * their tasks do. That is done only when children are cancelled, and once for each wait. */
#ifndef GEARS_TASK_CANCEL_WAITS_H
#define GEARS_TASK_CANCEL_WAITS_H

#include "context/token.h"
#include "task/task.h"

static inline void wait_list_add(list_link *all_lists, wait_list *list, wait_entry *entry) {
    if (list_is_empty(&list->members)) {
        list_append(all_lists, &list->link);
    }
    list_append(&list->members, &entry->link);
    entry->group_link.next = NULL;
}

void gears_wait_leave_group(wait_list *list, wait_entry *entry);

static inline void wait_list_remove(wait_list *list, wait_entry *entry) {
    if (UNLIKELY(entry->group_link.next)) {
        gears_wait_leave_group(list, entry);
    }
    list_remove(&entry->link);
    if (list_is_empty(&list->members)) {
        list_remove(&list->link);
    }
}

/* What a cancellation needs of one kind of wait. */
typedef struct {
    task_record *(*task_of)(wait_entry *entry);
    void (*end)(wait_entry *entry, void *user); /* it may remove that entry, and no other */
    void *user;
} wait_kind;

/* Ends the waits of the tasks in a scope that has just been cancelled, and of their descendants. */
void gears_waits_cancel(wait_list *list, gears_scope *scope, const wait_kind *kind);

#endif

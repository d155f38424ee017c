/* A circular doubly linked list whose links lie inside the items. The head is a link too. */
#ifndef GEARS_BASE_LIST_H
#define GEARS_BASE_LIST_H

#include <stdbool.h>

typedef struct list_link {
    struct list_link *previous;
    struct list_link *next;
} list_link;

/* The body may remove or free the current item, and no other. */
#define LIST_EACH(link, head)                                                                      \
    for (list_link *link = (head)->next, *link##_next = link->next; link != (head);                \
         link = link##_next, link##_next = link->next)

static inline void list_init(list_link *head) {
    head->previous = head;
    head->next = head;
}

static inline bool list_is_empty(const list_link *head) {
    return head->next == head;
}

static inline void list_append(list_link *head, list_link *link) {
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

/* Removing a link twice is harmless. */
static inline void list_remove(list_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif

/* Waits for file descriptors: see timer.h.
 *
 * An epoll set has a descriptor only once, so the waits for one share a record. Each registration
 * is for one event. It is never deleted: a later wait renews it, closing the file drops it, and an
 * event that nobody waits for any more is ignored. The number may have gone to another file by
 * then, so an event also names its record's generation. */
#include "task/timer/timer.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

enum {
    MOST_EVENTS = 64
};

/* It exists while it has a wait. */
struct watched_descriptor {
    hash_entry entry;
    list_link waits;
    uint32_t generation;
    uint32_t events; /* those that are registered, and so at least what the waits need */
};

static uint32_t events_for(const descriptor_wait *wait) {
    return (mode_reads(wait->mode) ? EPOLLIN : 0) | (mode_writes(wait->mode) ? EPOLLOUT : 0);
}

static watched_descriptor *find(timer_thread *self, int descriptor) {
    hash_entry *entry = gears_hash_table_find(&self->descriptors, (uint64_t)descriptor);
    return entry ? CONTAINER_OF(entry, watched_descriptor, entry) : NULL;
}

/* Returns 0, or errno. */
static int control(const timer_thread *self, int operation, int descriptor, uint32_t generation,
                   uint32_t events) {
    struct epoll_event event = {.events = events | EPOLLONESHOT,
                                .data.u64 = (uint64_t)generation << 32 | (uint32_t)descriptor};
    return epoll_ctl(self->epoll, operation, descriptor, &event) == 0 ? 0 : errno;
}

/* ---- Ending waits. The record is freed with its last wait. */

/* Ends the waits for any of `events`. Returns the events that the others wait for. */
static uint32_t end_waits(watched_descriptor *watched, uint32_t events, bool was_closed) {
    uint32_t left = 0;
    list_link *link = watched->waits.next;
    for (bool is_last = false; !is_last;) {
        descriptor_wait *wait = CONTAINER_OF(link, descriptor_wait, link);
        link = link->next;
        is_last = link == &watched->waits;
        if (!(events_for(wait) & events)) {
            left |= events_for(wait);
            continue;
        }
        wait->was_closed = was_closed;
        if (wait->outcome && !was_closed) {
            *wait->outcome = gears_failure_outcome(NULL, 0);
        }
        wait->timer->expire(wait->timer);
    }
    return left;
}

static void end_waits_for_closed(watched_descriptor *watched) {
    end_waits(watched, EPOLLIN | EPOLLOUT, true);
}

static void note_event(timer_thread *self, uint64_t data, uint32_t events) {
    int descriptor = (int)(uint32_t)data;
    watched_descriptor *watched = find(self, descriptor);
    if (!watched || watched->generation != data >> 32) {
        return;
    }
    events |= events & (EPOLLERR | EPOLLHUP) ? EPOLLIN | EPOLLOUT : 0;
    uint32_t left = end_waits(watched, events, false);
    if (left == 0) {
        return;
    }
    watched->events = left;
    if (control(self, EPOLL_CTL_MOD, descriptor, watched->generation, left) != 0) {
        end_waits_for_closed(watched);
    }
}

void gears_descriptors_poll(gears_runtime *runtime) {
    timer_thread *self = runtime_timer_thread(runtime);
    struct epoll_event events[MOST_EVENTS];
    int count = self ? MOST_EVENTS : 0;
    while (count == MOST_EVENTS) {
        count = epoll_wait(self->epoll, events, MOST_EVENTS, 0);
        for (int index = 0; index < count; index++) {
            note_event(self, events[index].data.u64, events[index].events);
        }
    }
}

void gears_descriptor_wait_stop(gears_runtime *runtime, descriptor_wait *wait) {
    list_remove(&wait->link);
    if (list_is_empty(&wait->watched->waits)) {
        gears_hash_table_remove(&runtime_timer_thread(runtime)->descriptors, &wait->watched->entry);
        free(wait->watched);
    }
}

/* ---- Starting a wait. */

/* Returns 0, or errno. If the set does not know a descriptor that has waits, that was closed, and
 * its number has gone to another file. It may have gone to the thread's own two as well. */
static int register_for(timer_thread *self, const descriptor_wait *wait) {
    int descriptor = wait->descriptor;
    if (descriptor == self->epoll || descriptor == self->clock) {
        return EBADF;
    }
    watched_descriptor *watched = find(self, descriptor);
    uint32_t events = events_for(wait);
    int error = watched ? control(self, EPOLL_CTL_MOD, descriptor, watched->generation,
                                  events | watched->events)
                        : control(self, EPOLL_CTL_MOD, descriptor, ++self->generations, events);
    if (watched && (error == ENOENT || error == EBADF || error == EPERM)) {
        end_waits_for_closed(watched);
    }
    return error == ENOENT ? control(self, EPOLL_CTL_ADD, descriptor, ++self->generations, events)
                           : error;
}

/* A new record has the generation that was just registered. */
static watched_descriptor *find_or_add(timer_thread *self, int descriptor) {
    watched_descriptor *watched = find(self, descriptor);
    if (watched) {
        return watched;
    }
    watched = calloc(1, sizeof *watched);
    if (watched) {
        watched->entry.key = (uint64_t)descriptor;
        watched->generation = self->generations;
        list_init(&watched->waits);
        gears_hash_table_add(&self->descriptors, &watched->entry);
    }
    return watched;
}

int gears_descriptor_wait_start(gears_runtime *runtime, descriptor_wait *wait) {
    timer_thread *self = runtime_timer_thread(runtime);
    int error = register_for(self, wait);
    if (error == EPERM) {
        return ALWAYS_READY;
    }
    if (error == EBADF) {
        return REFUSE(GEARS_ERROR_INVALID, "descriptor %d is not open", wait->descriptor);
    }
    if (error != 0) {
        errno = error;
        return gears_refuse_for_errno("a descriptor cannot be waited for");
    }
    wait->watched = find_or_add(self, wait->descriptor);
    if (!wait->watched) {
        return no_memory_for("a wait for a descriptor");
    }
    wait->watched->events |= events_for(wait);
    list_append(&wait->watched->waits, &wait->link);
    return GEARS_OK;
}

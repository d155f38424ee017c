/* Adding layers to a deque, and moving the lowest to the top. See jobs.h. */
#include "task/sched/jobs.h"

#include "task/sched/ready.h"

#include <stdlib.h>

enum {
    SLICE_NS = 1000000,
    FIRST_CAPACITY = 16,
    /* An urgent task waits for a move. A layer with more tasks is a wide fan, whose order matters
     * little. */
    MOST_TASKS_MOVED = 2048
};

static int64_t end_of_layer(worker *self, size_t index) {
    return index + 1 < self->jobs.count ? self->jobs.starts[index + 1] : jobs_buried_below(self);
}

/* Thieves and turns empty them from the lowest up. */
static void forget_empty_layers(worker *self) {
    job_layers *jobs = &self->jobs;
    size_t empty = 0;
    while (empty < jobs->count && end_of_layer(self, empty) <= deque_oldest_place(&self->deque)) {
        empty++;
    }
    if (empty > 0) {
        jobs->count -= empty;
        memmove(jobs->starts, jobs->starts + empty, jobs->count * sizeof *jobs->starts);
    }
}

size_t gears_jobs_count(worker *self) {
    forget_empty_layers(self);
    return self->jobs.count;
}

static bool make_room(job_layers *jobs) {
    size_t capacity = greater(2 * jobs->capacity, FIRST_CAPACITY);
    int64_t *starts = malloc(capacity * sizeof *starts);
    if (!starts) {
        return false;
    }
    for (size_t index = 0; index < jobs->count; index++) {
        starts[index] = jobs->starts[index];
    }
    free(jobs->starts);
    jobs->starts = starts;
    jobs->capacity = capacity;
    return true;
}

/* With no memory, the current layer joins the one below it. */
void gears_jobs_start_layer(worker *self) {
    job_layers *jobs = &self->jobs;
    int64_t start = jobs_buried_below(self);
    int64_t end = deque_next_place(&self->deque);
    while (jobs->count > 0 && jobs->starts[jobs->count - 1] >= end) {
        jobs->count--; /* a join has popped these layers */
    }
    bool has_room = gears_jobs_count(self) < jobs->capacity;
    if (start < end && !deque_is_empty(&self->deque) && (has_room || make_room(jobs))) {
        jobs->starts[jobs->count++] = start;
    }
    jobs_bury_below(self, end);
}

void gears_jobs_interrupt(worker *self) {
    if (self->next) {
        schedule(self, self->next);
        self->next = NULL;
    }
    gears_jobs_start_layer(self);
}

/* A task of an outer scope is a job by itself, and so is taken alone. */
static task_list take_lowest_layer(worker *self) {
    forget_empty_layers(self);
    int64_t end = end_of_layer(self, 0);
    task_list layer = {0};
    for (size_t left = MOST_TASKS_MOVED; left > 0 && deque_oldest_place(&self->deque) < end;
         left--) {
        task_record *task = gears_deque_take_oldest(&self->deque);
        if (task) {
            task_list_append(&layer, task);
        }
        if (deque_is_empty(&self->deque) || (layer.first && task_is_outer(layer.first))) {
            break;
        }
    }
    return layer;
}

task_record *gears_jobs_take_buried(worker *self, int64_t now) {
    bool is_due = jobs_has_buried(self) && now >= self->jobs.slice_end_ns;
    task_list layer = is_due ? take_lowest_layer(self) : (task_list){0};
    if (!layer.first) {
        return NULL;
    }
    gears_jobs_interrupt(self);
    if (!task_is_outer(layer.first)) {
        self->jobs.slice_end_ns = now + SLICE_NS;
    }
    while (layer.first != layer.last) {
        schedule(self, task_list_take(&layer));
    }
    return layer.last;
}

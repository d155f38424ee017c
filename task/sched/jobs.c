/* Adding layers to a deque, and moving the lowest to the top. See jobs.h. */
#include "task/sched/jobs.h"

#include "task/sched/ready.h"

enum {
    LEAST_SLICE_NS = 1000000,
    SLICE_NS_PER_TASK = 200 /* some ten times what it costs to move a task */
};

static int64_t end_of_lowest_layer(worker *self) {
    return self->jobs.count > 1 ? self->jobs.starts[1] : jobs_buried_below(self);
}

static void forget_empty_layers(worker *self) {
    job_layers *jobs = &self->jobs;
    while (jobs->count > 0 && end_of_lowest_layer(self) <= deque_oldest_place(&self->deque)) {
        jobs->count--;
        memmove(jobs->starts, jobs->starts + 1, jobs->count * sizeof jobs->starts[0]);
    }
}

static bool has_room(worker *self) {
    forget_empty_layers(self);
    return self->jobs.count < MOST_INTERRUPTED_JOBS;
}

/* With no room, the current job's tasks join the layer below them. */
static void interrupt(worker *self) {
    if (self->next) {
        schedule(self, self->next);
        self->next = NULL;
    }
    int64_t start = jobs_buried_below(self);
    int64_t end = deque_next_place(&self->deque);
    if (has_room(self) && start < end) {
        self->jobs.starts[self->jobs.count++] = start;
    }
    jobs_bury_below(self, end);
}

bool gears_jobs_may_add(worker *self) {
    return self->jobs.has_ended_one || has_room(self);
}

void gears_jobs_add(worker *self) {
    self->jobs.has_ended_one = false;
    interrupt(self);
}

/* A task of an outer scope is a job by itself, and so is taken alone. */
static task_list take_lowest_layer(worker *self) {
    forget_empty_layers(self);
    int64_t end = end_of_lowest_layer(self);
    task_list layer = {0};
    while (deque_oldest_place(&self->deque) < end && !deque_is_empty(&self->deque) &&
           !(layer.first && task_is_outer(layer.first))) {
        task_record *task = gears_deque_take_oldest(&self->deque);
        if (task) {
            task_list_append(&layer, task);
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
    interrupt(self);
    if (!task_is_outer(layer.first)) {
        self->jobs.slice_end_ns = now + LEAST_SLICE_NS;
    }
    while (layer.first != layer.last) {
        schedule(self, task_list_take(&layer));
        self->jobs.slice_end_ns += SLICE_NS_PER_TASK;
    }
    return layer.last;
}

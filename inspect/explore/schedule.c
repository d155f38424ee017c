/* The scheduler: it keeps the ready tasks of a serial run, and picks the next by one of three
 * strategies: at random, by PCT, or in the plain order with detours.
 *
 * PCT is from Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized Scheduler with
 * Probabilistic Guarantees of Finding Bugs" (2010), with tasks for threads. Each task has a random
 * priority, which drops if it runs at one of a few random steps. We go on at random after the
 * schedule's length, so that a task which polls cannot hold up the run for ever. */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "base/hash.h"
#include "task/cancel/join.h"
#include "task/loop/loop.h"
#include "task/submit/submit.h"
#include "task/task.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- The ready tasks, as a binary heap in an array.
 *
 * Invariant: no entry has a higher priority than its parent, which is at (index - 1) / 2. */

/* Adds a task to a heap of `count`, which has room for it. */
static void heap_push(ready_task *heap, size_t count, ready_task added) {
    size_t place = count;
    while (place > 0 && heap[(place - 1) / 2].priority < added.priority) {
        heap[place] = heap[(place - 1) / 2];
        place = (place - 1) / 2;
    }
    heap[place] = added;
}

/* Moves the task of the highest priority to the last place, and leaves a heap of `count` - 1. */
static void heap_pop(ready_task *heap, size_t count) {
    GEARS_ASSERT(count > 0);
    size_t last = count - 1;
    ready_task highest = heap[0];
    ready_task sinking = heap[last];
    size_t place = 0;
    while (2 * place + 1 < last) {
        size_t child = 2 * place + 1;
        child += child + 1 < last && heap[child + 1].priority > heap[child].priority;
        GEARS_ASSERT(heap[child].priority <= heap[place].priority);
        if (heap[child].priority <= sinking.priority) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = sinking;
    heap[last] = highest;
}

/* ---- The scheduler. */

enum {
    INITIAL_CAPACITY = 64,
    LONGEST_STREAK = 64 /* in the plain order, so that a task which polls lets others run */
};

int gears_scheduler_open(inspector *tools, const char *name) {
    schedule_spec spec;
    int status = gears_schedule_parse(name, &spec);
    if (status != GEARS_OK) {
        return status;
    }
    scheduler *self = calloc(1, sizeof *self);
    ready_task *ready = self ? calloc(INITIAL_CAPACITY, sizeof *ready) : NULL;
    if (!ready) {
        free(self);
        return no_memory_for("a schedule");
    }
    self->runtime = tools->runtime;
    self->spec = spec;
    self->random = hash_mix(spec.seed);
    self->ready = ready;
    self->capacity = INITIAL_CAPACITY;
    self->log = &self->own_log;
    tools->scheduler = self;
    return GEARS_OK;
}

void gears_scheduler_free(scheduler *self) {
    if (self) {
        free(self->ready);
        free(self);
    }
}

/* ---- Tasks that become ready. */

static bool grow(scheduler *self) {
    ready_task *larger = calloc(2 * self->capacity, sizeof *larger);
    if (!larger) {
        gears_meta_missed(self->runtime, no_memory_for("a schedule"));
        return false;
    }
    memcpy(larger, self->ready, self->count * sizeof *larger);
    free(self->ready);
    self->ready = larger;
    self->capacity *= 2;
    return true;
}

static bool has_poisoned_input(const task_record *task) {
    for (size_t index = 0; task->context.phase == PHASE_NEW && index < task->claim_count; index++) {
        const claim *held = &task_claims(task)[index];
        if (mode_reads(held->mode) && atomic_load(&held->granted) && held->queue->gear->poison) {
            return true;
        }
    }
    return false;
}

static bool runs_no_more(const task_record *task) {
    return task->context.phase == PHASE_ENDING || task_is_cancelled(task) ||
           (task->context.phase == PHASE_JOINED && gears_join_fails(task)) ||
           has_poisoned_input(task);
}

static bool is_choice(const task_record *task) {
    return note_of(&task->context) && !(task->flags & (TASK_ALWAYS | TASK_COMBINES)) &&
           !runs_no_more(task) && !gears_code_splits_loop(gears_current_code(&task->context));
}

/* PCT's initial priorities have the top bit set, so all are above those that have dropped. */
static ready_task entry_for(const scheduler *self, task_record *task) {
    const context_note *note = gears_task_note(task);
    if (!note) {
        return (ready_task){.task = task};
    }
    uint64_t first = hash_pair(self->spec.seed, note->number) | UINT64_C(1) << 63;
    return (ready_task){task, note->number, note->priority ? note->priority : first};
}

static bool runs_on(const scheduler *self, const ready_task *added) {
    return added->number == self->current && self->streak < LONGEST_STREAK &&
           !note_of(&added->task->context)->has_yielded;
}

/* In the plain order, the task that just ran and can run on goes before all the others. Any other
 * task goes after them. */
static uint64_t plain_priority(scheduler *self, const ready_task *added) {
    const uint64_t middle = UINT64_C(1) << 63;
    self->arrivals++;
    return runs_on(self, added) ? middle + self->arrivals : middle - self->arrivals;
}

/* Only PCT has a length above 0. */
static bool goes_by_priority(const scheduler *self) {
    return self->spec.strategy == GEARS_EXPLORE_EXHAUSTIVE || self->log->steps < self->spec.length;
}

static void admit(scheduler *self, ready_task added) {
    if (!is_choice(added.task)) {
        task_list_append(&self->immediate, added.task);
        return;
    }
    if (self->spec.strategy == GEARS_EXPLORE_EXHAUSTIVE) {
        added.priority = plain_priority(self, &added);
    }
    if (goes_by_priority(self)) {
        heap_push(self->ready, self->count++, added);
    } else {
        self->ready[self->count++] = added;
    }
}

static uint64_t number_of(const task_record *task) {
    return note_of(&task->context) ? note_of(&task->context)->number : UINT64_MAX;
}

static int compare_values(uint64_t first, uint64_t second) {
    return (first > second) - (first < second);
}

/* A graph's nodes have no number until entry_for makes their notes, so they are ordered by their
 * replay and their place in it. */
static int compare_arrivals(const void *a, const void *b) {
    const task_record *first = ((const ready_task *)a)->task;
    const task_record *second = ((const ready_task *)b)->task;
    int order = compare_values(number_of(first), number_of(second));
    if (order == 0 && (first->flags & second->flags & TASK_IS_NODE)) {
        order = compare_values(number_of(task_of_scope(first->parent)),
                               number_of(task_of_scope(second->parent)));
    }
    return order != 0 ? order : compare_values(first->sequence, second->sequence);
}

/* The order in which tasks arrive depends on addresses and on when the worker woke, so they are
 * sorted first. */
bool gears_meta_offer(gears_runtime *runtime, task_record *ready) {
    scheduler *self = runtime->inspector->scheduler;
    while (ready) {
        task_push(&self->overflow, task_pop(&ready));
    }
    size_t settled = self->count;
    while (self->overflow && (self->count < self->capacity || grow(self))) {
        self->ready[self->count++].task = task_pop(&self->overflow);
    }
    size_t end = self->count;
    qsort(self->ready + settled, end - settled, sizeof *self->ready, compare_arrivals);
    self->count = settled;
    for (size_t index = settled; index < end; index++) {
        admit(self, entry_for(self, self->ready[index].task));
    }
    return self->count > 0 || self->immediate.first || self->overflow;
}

/* ---- Choosing. */

static size_t skips_at_branch(scheduler *self, size_t width) {
    schedule_log *log = self->log;
    const detour *next = &self->spec.detours[log->detours];
    uint64_t branch = log->branches++;
    if (log->widths && branch < MOST_BRANCHES) {
        log->widths[branch] = (uint32_t)lesser(width, UINT32_MAX);
    }
    if (log->detours == self->spec.depth || next->branch != branch || next->skips >= width) {
        return 0;
    }
    log->detours++;
    return next->skips;
}

static void drop_priority_if_due(const scheduler *self, task_record *chosen) {
    const schedule_spec *spec = &self->spec;
    for (size_t drop = 1; drop < spec->depth; drop++) {
        if (hash_pair(~spec->seed, drop) % spec->length == self->log->steps) {
            note_of(&chosen->context)->priority = drop;
        }
    }
}

/* Takes the task of the highest priority, after passing over `skips` tasks. */
static ready_task take_in_order(scheduler *self, size_t skips) {
    GEARS_ASSERT(goes_by_priority(self) && skips < self->count);
    size_t end = self->count;
    for (size_t popped = 0; popped <= skips; popped++) {
        heap_pop(self->ready, self->count--);
    }
    ready_task chosen = self->ready[self->count];
    for (size_t skipped = self->count + 1; skipped < end; skipped++) {
        heap_push(self->ready, self->count++, self->ready[skipped]);
    }
    return chosen;
}

/* After its length, a PCT schedule picks at random among the tasks in rising order of priority.
 * That order is part of what a schedule's name means. */
static void sort_by_priority(scheduler *self) {
    for (size_t left = self->count; left > 1; left--) {
        heap_pop(self->ready, left);
    }
}

/* Under PCT each timeout has a priority, as a task has. */
static bool timeout_comes_first(const scheduler *self) {
    uint64_t priority = hash_pair(self->spec.seed, ~self->timeouts) | UINT64_C(1) << 63;
    return priority > self->ready[0].priority;
}

/* Returns no task for a timeout, which in the plain order comes after all of them. */
static ready_task take(scheduler *self, bool may_time_out) {
    GEARS_ASSERT(self->count > 0 && self->count <= self->capacity);
    const ready_task timeout = {0};
    size_t width = self->count + may_time_out;
    if (self->spec.strategy == GEARS_EXPLORE_EXHAUSTIVE) {
        size_t skips = width > 1 ? skips_at_branch(self, width) : 0;
        return skips < self->count ? take_in_order(self, skips) : timeout;
    }
    if (self->log->steps < self->spec.length) {
        if (may_time_out && timeout_comes_first(self)) {
            return timeout;
        }
        ready_task chosen = take_in_order(self, 0);
        drop_priority_if_due(self, chosen.task);
        return chosen;
    }
    size_t index = hash_mix(self->random++) % width;
    if (index == self->count) {
        return timeout;
    }
    ready_task *place = &self->ready[index];
    ready_task chosen = *place;
    *place = self->ready[--self->count];
    return chosen;
}

static const char *name_of_step(const task_record *task) {
    if (!task) {
        return "the earliest timer expires";
    }
    bool is_launch = task->context.route == ROUTE_DEVICE;
    return code_name(is_launch ? task->code : gears_current_code(&task->context));
}

static void log_step(schedule_log *log, ready_task chosen) {
    logged_step entry = {.task = chosen.number, .count = 1};
    snprintf(entry.segment, sizeof entry.segment, "%s", name_of_step(chosen.task));
    logged_step *last = &log->recent[(log->entry_count + RECENT_STEPS - 1) % RECENT_STEPS];
    if (last->task == entry.task && strcmp(last->segment, entry.segment) == 0) {
        last->count++;
    } else {
        log->recent[log->entry_count++ % RECENT_STEPS] = entry;
    }
    log->steps++;
}

task_record *gears_meta_choose(gears_runtime *runtime, bool may_skip) {
    scheduler *self = runtime->inspector->scheduler;
    if (self->immediate.first) {
        return task_list_take(&self->immediate);
    }
    spin_take(&self->lock);
    bool went_by_priority = goes_by_priority(self);
    ready_task chosen = take(self, may_skip);
    self->timeouts += !chosen.task;
    if (!chosen.task || !runs_no_more(chosen.task)) {
        log_step(self->log, chosen);
    }
    self->log->is_inexact = atomic_load(&runtime->wait.has_run_unasked);
    spin_give(&self->lock);
    if (went_by_priority && !goes_by_priority(self)) {
        sort_by_priority(self);
    }
    self->streak = chosen.number == self->current ? self->streak + 1 : 1;
    self->current = chosen.number;
    return chosen.task;
}

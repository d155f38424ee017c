/* The strategies. PCT is from Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized
 * Scheduler with Probabilistic Guarantees of Finding Bugs" (2010), with tasks for threads. We go on
 * at random after the planned length, so that a task which polls cannot hold up the run for ever.
 */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "base/hash.h"
#include "task/submit/submit.h"
#include "task/task.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- The ready tasks of a schedule, as a binary heap in an array.
 *
 * Invariant: no task has a higher priority than its parent, which is at (index - 1) / 2. */

/* Adds a task to a heap of `count`, which has room for it. */
static void ready_push(ready_task *heap, size_t count, ready_task added) {
    size_t place = count;
    while (place > 0 && heap[(place - 1) / 2].priority < added.priority) {
        heap[place] = heap[(place - 1) / 2];
        place = (place - 1) / 2;
    }
    heap[place] = added;
}

/* Moves the task of the highest priority to the last place, and leaves a heap of `count` - 1. */
static void ready_pop(ready_task *heap, size_t count) {
    size_t last = count - 1;
    ready_task highest = heap[0];
    ready_task sinking = heap[last];
    size_t place = 0;
    while (2 * place + 1 < last) {
        size_t child = 2 * place + 1;
        child += child + 1 < last && heap[child + 1].priority > heap[child].priority;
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
    FIRST_ROOM = 64,
    LONGEST_STREAK = 64 /* in the plain order, for the same reason */
};

int gears_scheduler_open(inspector *tools, const char *token) {
    schedule_plan plan;
    int status = gears_plan_parse(token, &plan);
    if (status != GEARS_OK) {
        return status;
    }
    scheduler *chooser = calloc(1, sizeof *chooser);
    ready_task *ready = chooser ? calloc(FIRST_ROOM, sizeof *ready) : NULL;
    if (!ready) {
        free(chooser);
        return no_memory_for("a schedule");
    }
    chooser->runtime = tools->runtime;
    chooser->plan = plan;
    chooser->random = hash_mix(plan.seed);
    chooser->ready = ready;
    chooser->room = FIRST_ROOM;
    chooser->log = &chooser->own_log;
    tools->scheduler = chooser;
    return GEARS_OK;
}

void gears_scheduler_free(scheduler *chooser) {
    if (chooser) {
        free(chooser->ready);
        free(chooser);
    }
}

/* ---- Tasks that become ready. */

static bool make_room(scheduler *chooser) {
    ready_task *larger = calloc(2 * chooser->room, sizeof *larger);
    if (!larger) {
        gears_meta_missed(chooser->runtime, no_memory_for("a schedule"));
        return false;
    }
    memcpy(larger, chooser->ready, chooser->count * sizeof *larger);
    free(chooser->ready);
    chooser->ready = larger;
    chooser->room *= 2;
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
    return task->context.phase == PHASE_ENDING || scope_is_cancelled(&task->scope) ||
           (task->context.phase == PHASE_JOINED && task->scope.cause) || has_poisoned_input(task);
}

static bool is_choice(const task_record *task) {
    return note_of(&task->context) && !(task->flags & TASK_ALWAYS) && !runs_no_more(task) &&
           gears_current_code(&task->context) != gears_loop_code();
}

/* Every first priority is above those that have dropped. */
static ready_task entry_for(const scheduler *chooser, task_record *task) {
    const context_note *note = gears_task_note(task);
    if (!note) {
        return (ready_task){.task = task};
    }
    uint64_t first = hash_pair(chooser->plan.seed, note->number) | UINT64_C(1) << 63;
    return (ready_task){task, note->number, note->priority ? note->priority : first};
}

static bool runs_on(const scheduler *chooser, const ready_task *added) {
    return added->number == chooser->current && chooser->streak < LONGEST_STREAK &&
           !note_of(&added->task->context)->has_yielded;
}

/* In the plain order a task that runs on goes before all the others, and any other after them. */
static uint64_t plain_priority(scheduler *chooser, const ready_task *added) {
    const uint64_t middle = UINT64_C(1) << 63;
    chooser->arrivals++;
    return runs_on(chooser, added) ? middle + chooser->arrivals : middle - chooser->arrivals;
}

/* Only PCT plans a length. */
static bool goes_by_priority(const scheduler *chooser) {
    return chooser->plan.strategy == GEARS_EXPLORE_EXHAUSTIVE ||
           chooser->log->steps < chooser->plan.length;
}

static void admit(scheduler *chooser, ready_task added) {
    if (!is_choice(added.task)) {
        task_list_append(&chooser->prompt, added.task);
        return;
    }
    if (chooser->plan.strategy == GEARS_EXPLORE_EXHAUSTIVE) {
        added.priority = plain_priority(chooser, &added);
    }
    if (goes_by_priority(chooser)) {
        ready_push(chooser->ready, chooser->count++, added);
    } else {
        chooser->ready[chooser->count++] = added;
    }
}

static uint64_t number_of(const task_record *task) {
    return note_of(&task->context) ? note_of(&task->context)->number : UINT64_MAX;
}

static int compare_values(uint64_t first, uint64_t second) {
    return (first > second) - (first < second);
}

/* The nodes of a graph get their numbers here, and so must be put in order without. */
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

/* The order in which they came depends on addresses and on when the worker woke, so they are sorted
 * first. */
bool gears_meta_offer(gears_runtime *runtime, task_record *ready) {
    scheduler *chooser = runtime->inspector->scheduler;
    while (ready) {
        task_push(&chooser->held, task_pop(&ready));
    }
    size_t settled = chooser->count;
    while (chooser->held && (chooser->count < chooser->room || make_room(chooser))) {
        chooser->ready[chooser->count++].task = task_pop(&chooser->held);
    }
    size_t end = chooser->count;
    qsort(chooser->ready + settled, end - settled, sizeof *chooser->ready, compare_arrivals);
    chooser->count = settled;
    for (size_t index = settled; index < end; index++) {
        admit(chooser, entry_for(chooser, chooser->ready[index].task));
    }
    return chooser->count > 0 || chooser->prompt.first || chooser->held;
}

/* ---- Choosing. */

static size_t skips_at_fork(scheduler *chooser) {
    schedule_log *log = chooser->log;
    const detour *next = &chooser->plan.detours[log->detours];
    uint64_t fork = log->forks++;
    if (log->widths && fork < MOST_FORKS) {
        log->widths[fork] = (uint32_t)lesser(chooser->count, UINT32_MAX);
    }
    if (log->detours == chooser->plan.depth || next->fork != fork ||
        next->skips >= chooser->count) {
        return 0;
    }
    log->detours++;
    return next->skips;
}

static void drop_priority_if_due(const scheduler *chooser, task_record *chosen) {
    const schedule_plan *plan = &chooser->plan;
    for (size_t drop = 1; drop < plan->depth; drop++) {
        if (hash_pair(~plan->seed, drop) % plan->length == chooser->log->steps) {
            note_of(&chosen->context)->priority = drop;
        }
    }
}

/* It passes over the `skips` tasks of the highest priorities. */
static ready_task take_in_order(scheduler *chooser, size_t skips) {
    size_t end = chooser->count;
    for (size_t popped = 0; popped <= skips; popped++) {
        ready_pop(chooser->ready, chooser->count--);
    }
    ready_task chosen = chooser->ready[chooser->count];
    for (size_t skipped = chooser->count + 1; skipped < end; skipped++) {
        ready_push(chooser->ready, chooser->count++, chooser->ready[skipped]);
    }
    return chosen;
}

/* After PCT's planned steps, its token stands for random picks among the tasks in rising order. */
static void sort_by_priority(scheduler *chooser) {
    for (size_t left = chooser->count; left > 1; left--) {
        ready_pop(chooser->ready, left);
    }
}

static ready_task take(scheduler *chooser) {
    if (chooser->plan.strategy == GEARS_EXPLORE_EXHAUSTIVE) {
        return take_in_order(chooser, chooser->count > 1 ? skips_at_fork(chooser) : 0);
    }
    if (chooser->log->steps < chooser->plan.length) {
        ready_task chosen = take_in_order(chooser, 0);
        drop_priority_if_due(chooser, chosen.task);
        return chosen;
    }
    ready_task *place = &chooser->ready[hash_mix(chooser->random++) % chooser->count];
    ready_task chosen = *place;
    *place = chooser->ready[--chooser->count];
    return chosen;
}

static void log_step(schedule_log *log, ready_task chosen) {
    const task_record *task = chosen.task;
    const gears_code *code =
        task->context.route == ROUTE_DEVICE ? task->code : gears_current_code(&task->context);
    logged_step entry = {.task = chosen.number, .count = 1};
    snprintf(entry.segment, sizeof entry.segment, "%s", code_name(code));
    logged_step *last = &log->recent[(log->entry_count + RECENT_STEPS - 1) % RECENT_STEPS];
    if (last->task == entry.task && strcmp(last->segment, entry.segment) == 0) {
        last->count++;
    } else {
        log->recent[log->entry_count++ % RECENT_STEPS] = entry;
    }
    log->steps++;
}

task_record *gears_meta_choose(gears_runtime *runtime) {
    scheduler *chooser = runtime->inspector->scheduler;
    if (chooser->prompt.first) {
        return task_list_take(&chooser->prompt);
    }
    spin_take(&chooser->lock);
    bool went_by_priority = goes_by_priority(chooser);
    ready_task chosen = take(chooser);
    if (!runs_no_more(chosen.task)) {
        log_step(chooser->log, chosen);
    }
    chooser->log->is_inexact = atomic_load(&runtime->wait.has_run_unasked);
    spin_give(&chooser->lock);
    if (went_by_priority && !goes_by_priority(chooser)) {
        sort_by_priority(chooser);
    }
    chooser->streak = chosen.number == chooser->current ? chooser->streak + 1 : 1;
    chooser->current = chosen.number;
    return chosen.task;
}

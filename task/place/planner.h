/* The *planner* chooses places (cost.h) for the ready tasks that have GEARS_FASTEST.
 *
 * Each such task has a *ticket*. The ticket goes to the place where the task will finish first, by
 * the tickets that are ahead of it, the bytes to move, and the segment's measured time. That is the
 * rule of Topcuoglu, Hariri and Wu's HEFT, without its ranking of tasks.
 *
 * But estimates are wrong at first, and times change. So a place *starts* only as many tickets as
 * keep it busy, and the rest *wait* in its queue. A waiting ticket is looked at again when its turn
 * comes, and a place with room steals one that it would finish sooner. A place that a size class
 * has not used for long gets a *trial*, so that a change there is noticed too.
 *
 * Invariant: tickets wait only at a place that has no room, and so has started some. A started task
 * depends on no other that is ready. So no ticket waits for ever, and the runtime is not quiescent
 * while one does.
 *
 * The caller gives the time, and holds `lock` for each call on a planner that is in use, unless
 * the call says otherwise. */
#ifndef GEARS_TASK_PLACE_PLANNER_H
#define GEARS_TASK_PLACE_PLANNER_H

#include "task/place/cost.h"

/* Where a task could run, and what would have to move. It changes as other tasks run. */
typedef struct {
    uint32_t able;          /* a bit for each place */
    size_t size;            /* see cost.h */
    size_t missing[PLACES]; /* the bytes that it reads, and that place lacks */
    size_t source;          /* a GPU that has some that the host lacks, or THE_HOST */
} task_needs;

/* Tickets wait in the order of their ranks. An urgent one does not wait at all at a place where its
 * time is measured. */
typedef enum {
    TICKET_URGENT,
    TICKET_NORMAL,
    TICKET_LOW,
    TICKET_RANKS
} ticket_rank;

typedef struct ticket {
    /* The caller sets these, and leaves the rest zero. */
    task_record *task;
    task_needs needs;
    ticket_rank rank;

    /* These are for the caller once the ticket has started. */
    struct ticket *next_started;
    size_t place;
    bool is_timed; /* for a GPU: the planner asks for a sample */

    hash_entry entry; /* by task */
    list_link link;   /* in its place's queue, while it waits */
    segment_cost *cost;
    bool takes_room;
    bool is_estimated; /* from measurements in its place */
    double load_ns;    /* what it adds to its place's backlog */
    double run_ns;     /* what its own work should take */
    int64_t start_ns;
    int64_t due_ns; /* when it should end */
} ticket;

typedef struct {
    list_link waiting[TICKET_RANKS]; /* oldest first */
    size_t waiting_count[TICKET_RANKS];
    size_t turns;         /* that waiting tickets have had */
    size_t started_count; /* of the tickets that take room */
    size_t unestimated_count;
    double backlog_ns; /* the sum of their loads */
    int64_t last_end_ns;
    sample_window lateness_ns; /* how long after they were due tickets have ended */
    double bus_bytes;          /* for a GPU: two sums that forget old samples */
    double bus_ns;
} place_queue;

/* Finds the needs of a waiting ticket's task again. */
typedef void needs_finder(task_record *task, task_needs *needs);

struct task_planner {
    pthread_mutex_t lock; /* no other lock is taken under it */
    size_t workers;
    bool spares_a_core; /* while a GPU has tickets, one worker gets none */
    size_t started_on_gpus;
    needs_finder *find_needs;
    int64_t now_ns;
    cost_table costs;
    hash_table tickets;
    uint32_t used; /* a bit for each place that any task could have run in */
    ticket *first_started;
    ticket *last_started;
    place_queue places[PLACES];
};

/* The engine's thread needs a core. If it had to share one with a worker, the GPUs would run dry
 * during each of the worker's time slices. */
static inline bool planner_spares_a_worker(const task_planner *planner) {
    return planner->spares_a_core && planner->started_on_gpus > 0;
}

/* For a process that may use so many cores. Returns NULL if there is no memory. */
task_planner *gears_planner_make(size_t workers, size_t cores, needs_finder *find_needs);

/* It has no tickets left. NULL is fine. */
void gears_planner_free(task_planner *planner);

/* Takes the ticket of a task that some place is able to run. Returns false, and does not take it,
 * if the segment's times cannot be kept. */
bool gears_planner_add(task_planner *planner, ticket *added, const gears_code *code,
                       int64_t now_ns);

/* Takes the list of the tickets that have started since the last call, oldest first. The caller
 * queues their tasks, and may read each ticket without the lock until it has. */
ticket *gears_planner_take_started(task_planner *planner);

ticket *gears_planner_find(task_planner *planner, const task_record *task);

/* Notes how long a task with a started ticket ran on the CPU. */
void gears_planner_note_run(ticket *started, int64_t time_ns);

/* Notes how long the launch of a task with a started ticket took, on a GPU with so many
 * multiprocessors. It had so many threads: UINT64_MAX if that is not known, and 0 if it was empty
 * and so tells nothing. This call takes the lock itself. */
void gears_planner_note_launch(task_planner *planner, const task_record *task, int64_t time_ns,
                               uint64_t threads, size_t multiprocessors);

/* For a started ticket whose task waits for something: lets another have its room. */
void gears_planner_make_room(task_planner *planner, ticket *started, int64_t now_ns);

/* Gives back a started ticket whose task has ended. One that has not succeeded tells nothing. */
void gears_planner_remove(task_planner *planner, ticket *started, bool has_succeeded,
                          int64_t now_ns);

/* The measured speed of uploads to a GPU. Downloads are taken to be as fast. */
double gears_planner_bytes_per_ns(const task_planner *planner, size_t gpu);

#endif

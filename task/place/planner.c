/* Estimating when a task would finish in each place, choosing one, and keeping the places' queues.
 * See planner.h. */
#include "task/place/planner.h"

#include "base/assert.h"

#include <stdlib.h>

enum {
    /* A GPU has room for so many tickets, so that copies and kernels overlap. The CPU has room for
     * one for each worker. Either takes more if they are short. */
    LEAST_ON_A_GPU = 8,
    MOST_STARTED = 256,
    SHORT_BACKLOG_NS = 500000,
    TURNS_PER_FAIR_TURN = 16,

    ROUND_TRIP_NS = 15000, /* from a thread to a GPU and back */
    LEAST_LOAD_NS = 1000,

    WARP = 32,
    CORES_PER_MULTIPROCESSOR = 8, /* on a matrix product, the GPU's best case */

    /* A place gets a trial when others have taken this many times what the trial should. So trials
     * cost about 3%. A guess errs on the long side already, and is tried sooner. */
    TRIAL_RATIO = 32,
    FIRST_TRIAL_RATIO = 2,
    MOST_RISK = 4, /* with the next, see is_worth_stealing */
    LONGEST_RISKED_NS = 100000000,
    EVENT_COST_NS = 4000, /* between two events, even an empty kernel takes this long */

    /* Two events cost as much as a short launch, so few of those are timed. */
    LONG_LAUNCH_NS = 50000,
    SHORT_LAUNCHES_PER_SAMPLE = 16,

    /* The bus counts as having moved so many bytes at this speed, which is soon forgotten. It is
     * high, since a GPU that is not measured counts as fast: see cost.h. */
    FIRST_BUS_BYTES = 4 << 20,
    FIRST_BYTES_PER_NS = 48,
    LEAST_BUS_SAMPLE = 256 << 10,
    BUS_MEMORY = 16,  /* samples */
    MOST_SURPRISE = 4 /* a slower sample has met something else, such as the loading of a module */
};

static double longer(double a, double b) {
    return a > b ? a : b;
}

task_planner *gears_planner_make(size_t workers, size_t cores, needs_finder *find_needs) {
    task_planner *planner = calloc(1, sizeof *planner);
    if (!planner) {
        return NULL;
    }
    pthread_mutex_init(&planner->lock, NULL);
    planner->workers = workers;
    planner->spares_a_core = workers >= cores && workers > 1;
    planner->find_needs = find_needs;
    list_init(&planner->costs.all);
    for (place_queue *queue = planner->places; queue < planner->places + PLACES; queue++) {
        for (size_t rank = 0; rank < TICKET_RANKS; rank++) {
            list_init(&queue->waiting[rank]);
        }
        queue->bus_bytes = FIRST_BUS_BYTES;
        queue->bus_ns = queue->bus_bytes / FIRST_BYTES_PER_NS;
    }
    return planner;
}

void gears_planner_free(task_planner *planner) {
    if (planner) {
        GEARS_ASSERT(planner->tickets.count == 0);
        gears_hash_table_take_all(&planner->tickets);
        gears_costs_clear(&planner->costs);
        pthread_mutex_destroy(&planner->lock);
        free(planner);
    }
}

/* ---- Estimates. */

double gears_planner_bytes_per_ns(const task_planner *planner, size_t gpu) {
    return planner->places[gpu].bus_bytes / planner->places[gpu].bus_ns;
}

static size_t usable_workers(const task_planner *planner) {
    return planner->workers - planner_spares_a_worker(planner);
}

/* How many tasks a place runs side by side at full speed. */
static double width_of(const task_planner *planner, size_t place) {
    return place == THE_HOST ? (double)usable_workers(planner) : 1;
}

static double run_time(const ticket *own, size_t place) {
    return gears_cost_estimate(own->cost, place, own->needs.size);
}

static double move_time(const task_planner *planner, const ticket *own, size_t place) {
    size_t gpu = place == THE_HOST ? own->needs.source : place;
    if (gpu == THE_HOST) {
        return 0;
    }
    return (double)own->needs.missing[place] / gears_planner_bytes_per_ns(planner, gpu);
}

/* What the task would take if it had the machine to itself. */
static double time_alone(const task_planner *planner, const ticket *own, size_t place) {
    bool uses_gpu = place != THE_HOST || own->needs.source != THE_HOST;
    return (uses_gpu ? ROUND_TRIP_NS : 0) + move_time(planner, own, place) + run_time(own, place);
}

/* Until the work that a place has started leaves room for one more task. A launch releases its
 * gears before it has run, so data that comes from a GPU may have to wait for that one's too. */
static double time_to_start(const task_planner *planner, const ticket *own, size_t place) {
    const place_queue *queue = &planner->places[place];
    bool has_idle_worker = place == THE_HOST && queue->started_count < usable_workers(planner);
    double time_ns = has_idle_worker ? 0 : queue->backlog_ns / width_of(planner, place);
    size_t source = own->needs.source;
    return source == THE_HOST ? time_ns : longer(time_ns, planner->places[source].backlog_ns);
}

/* The planner does not see other tasks, or other programs, but they make its own tasks late. That
 * is forgotten after a few times its own length, or a place that was late once would stay unused.
 */
static double lateness(const task_planner *planner, size_t place) {
    const place_queue *queue = &planner->places[place];
    double late_ns = gears_window_median(&queue->lateness_ns);
    double age_ns = (double)(planner->now_ns - queue->last_end_ns);
    return age_ns < MOST_SURPRISE * late_ns ? late_ns : 0;
}

/* From now until the task would end, if it started in that place at once. */
static double finish_if_started(const task_planner *planner, const ticket *own, size_t place) {
    return time_to_start(planner, own, place) + lateness(planner, place) +
           time_alone(planner, own, place);
}

/* Of that rank, and of those before it. */
static size_t count_waiting(const place_queue *queue, ticket_rank last) {
    size_t count = 0;
    for (size_t rank = 0; rank <= last; rank++) {
        count += queue->waiting_count[rank];
    }
    return count;
}

/* As finish_if_started, behind the tickets that wait there. Those count as like the started ones,
 * whose estimates are fresh. Only half of them count: to move a task to a slower place gains
 * little, and near the end of a job loses much if it takes longer there than expected. It takes
 * nearly twice as long on a core whose other hardware thread has become busy. */
static double finish_if_queued(const task_planner *planner, const ticket *own, size_t place) {
    const place_queue *queue = &planner->places[place];
    double mean_load_ns = queue->backlog_ns / (double)greater(queue->started_count, 1);
    return (double)count_waiting(queue, own->rank) / 2 * mean_load_ns / width_of(planner, place) +
           finish_if_started(planner, own, place);
}

/* ---- Starting a ticket. */

static bool has_room(const task_planner *planner, size_t place) {
    const place_queue *queue = &planner->places[place];
    size_t least = place == THE_HOST ? usable_workers(planner) : LEAST_ON_A_GPU;
    bool is_short = queue->unestimated_count == 0 &&
                    queue->backlog_ns < SHORT_BACKLOG_NS * width_of(planner, place);
    return queue->started_count < least || (is_short && queue->started_count < MOST_STARTED);
}

/* On a GPU, one task's copies overlap with another's kernel. */
static double load_of(const task_planner *planner, const ticket *own, size_t place) {
    double run_ns = own->is_estimated ? own->run_ns : 0;
    return longer(longer(run_ns, move_time(planner, own, place)), LEAST_LOAD_NS);
}

static bool wants_sample(const ticket *own, size_t place) {
    const place_cost *here = &own->cost->at[place];
    return here->ns_per_byte.count < WINDOW_LENGTH || run_time(own, place) >= LONG_LAUNCH_NS ||
           here->tasks % SHORT_LAUNCHES_PER_SAMPLE == 0;
}

static void note_choice(const task_planner *planner, const ticket *own) {
    size_t abreast = lesser(planner->places[THE_HOST].started_count + 1, planner->workers);
    double used_ns = own->load_ns / (own->place == THE_HOST ? (double)abreast : 1);
    PLACE_EACH (other, own->needs.able) {
        own->cost->at[other].unused_ns += used_ns;
    }
    own->cost->at[own->place].unused_ns = 0;
    own->cost->at[own->place].tasks++;
}

static void start(task_planner *planner, ticket *own, size_t place) {
    own->place = place;
    own->is_timed = place != THE_HOST && (own->is_timed || wants_sample(own, place));
    own->is_estimated = cost_is_measured(own->cost, place);
    own->run_ns = run_time(own, place);
    own->load_ns = load_of(planner, own, place);
    own->start_ns = planner->now_ns;
    own->due_ns = planner->now_ns +
                  (int64_t)(time_to_start(planner, own, place) + time_alone(planner, own, place));
    own->takes_room = true;
    note_choice(planner, own);
    place_queue *queue = &planner->places[place];
    queue->started_count++;
    planner->started_on_gpus += place != THE_HOST;
    queue->unestimated_count += !own->is_estimated;
    queue->backlog_ns += own->load_ns;
    *(planner->first_started ? &planner->last_started->next_started : &planner->first_started) =
        own;
    planner->last_started = own;
}

ticket *gears_planner_take_started(task_planner *planner) {
    ticket *first = planner->first_started;
    planner->first_started = NULL;
    return first;
}

/* ---- Choosing. */

static bool is_due_a_trial(const task_planner *planner, const ticket *own, size_t place) {
    double ratio = cost_is_measured(own->cost, place) ? TRIAL_RATIO : FIRST_TRIAL_RATIO;
    return own->cost->at[place].unused_ns > ratio * time_alone(planner, own, place) &&
           has_room(planner, place);
}

static bool skips_queue(const ticket *own, size_t place) {
    return own->rank == TICKET_URGENT && cost_is_measured(own->cost, place);
}

/* `turn` is the place in whose queue the ticket was first, or PLACES. If no place is able any more,
 * it stays there, and its launch reports why.
 *
 * Only a new ticket goes on trial. One that has waited may be near the end of its job, where a slow
 * task is not hidden behind others. */
static size_t choose(const task_planner *planner, ticket *own, size_t turn) {
    size_t best = turn;
    double best_ns = -1;
    PLACE_EACH (place, own->needs.able) {
        if (turn == PLACES && is_due_a_trial(planner, own, place)) {
            own->is_timed = true;
            return place;
        }
        double finish_ns = place == turn || skips_queue(own, place)
                               ? finish_if_started(planner, own, place)
                               : finish_if_queued(planner, own, place);
        if (best_ns < 0 || finish_ns < best_ns) {
            best = place;
            best_ns = finish_ns;
        }
    }
    return best;
}

static void start_or_queue(task_planner *planner, ticket *own, size_t turn) {
    planner->used |= own->needs.able;
    size_t place = choose(planner, own, turn);
    GEARS_ASSERT(place < PLACES);
    if (skips_queue(own, place) || has_room(planner, place)) {
        start(planner, own, place);
        return;
    }
    own->place = place;
    list_append(&planner->places[place].waiting[own->rank], &own->link);
    planner->places[place].waiting_count[own->rank]++;
}

bool gears_planner_add(task_planner *planner, ticket *added, const gears_code *code,
                       int64_t now_ns) {
    GEARS_ASSERT(added->needs.able != 0);
    planner->now_ns = now_ns;
    added->cost = gears_cost_find(&planner->costs, code, added->needs.size);
    if (!added->cost) {
        return false;
    }
    added->entry.key = (uintptr_t)added->task;
    gears_hash_table_add(&planner->tickets, &added->entry);
    start_or_queue(planner, added, PLACES);
    return true;
}

ticket *gears_planner_find(task_planner *planner, const task_record *task) {
    hash_entry *entry = gears_hash_table_find(&planner->tickets, (uintptr_t)task);
    GEARS_ASSERT(entry);
    return CONTAINER_OF(entry, ticket, entry);
}

/* ---- Filling the room that a ticket leaves. */

static void leave_queue(task_planner *planner, ticket *own) {
    list_remove(&own->link);
    planner->places[own->place].waiting_count[own->rank]--;
}

/* So that no ticket is starved, a turn now and then goes to one of the later ranks. */
static ticket *next_in_turn(place_queue *queue) {
    size_t turn = ++queue->turns;
    size_t rank = TICKET_URGENT;
    if (turn % TURNS_PER_FAIR_TURN == 0) {
        rank = turn / TURNS_PER_FAIR_TURN % 2 == 0 ? TICKET_NORMAL : TICKET_LOW;
    }
    while (queue->waiting_count[rank] == 0) {
        rank = (rank + 1) % TICKET_RANKS;
    }
    return CONTAINER_OF(queue->waiting[rank].next, ticket, link);
}

static void serve_queue(task_planner *planner, size_t place) {
    place_queue *queue = &planner->places[place];
    while (count_waiting(queue, TICKET_LOW) > 0 && has_room(planner, place)) {
        ticket *oldest = next_in_turn(queue);
        leave_queue(planner, oldest);
        planner->find_needs(oldest->task, &oldest->needs);
        start_or_queue(planner, oldest, place);
    }
}

/* A guess is for the worst case, and from a short kernel is often ten times too long. So the CPU
 * takes one such ticket that by the guess would end a few times later there. Its time then tells
 * what the others would take. */
static bool is_worth_stealing(const task_planner *planner, const ticket *own, size_t thief) {
    bool is_trial = thief == THE_HOST && !cost_is_measured(own->cost, THE_HOST) &&
                    planner->places[THE_HOST].unestimated_count == 0 &&
                    run_time(own, THE_HOST) < LONGEST_RISKED_NS;
    return (own->needs.able & 1U << thief) &&
           finish_if_started(planner, own, thief) <
               (is_trial ? MOST_RISK : 1) * finish_if_queued(planner, own, own->place);
}

/* The newest ticket has the most to gain, and is the least likely to be waited for. */
static void steal(task_planner *planner, size_t thief, size_t victim, size_t rank) {
    place_queue *queue = &planner->places[victim];
    while (queue->waiting_count[rank] > 0 && has_room(planner, thief)) {
        ticket *newest = CONTAINER_OF(queue->waiting[rank].previous, ticket, link);
        planner->find_needs(newest->task, &newest->needs);
        if (!is_worth_stealing(planner, newest, thief)) {
            return;
        }
        leave_queue(planner, newest);
        start(planner, newest, thief);
    }
}

void gears_planner_make_room(task_planner *planner, ticket *started, int64_t now_ns) {
    if (!started->takes_room) {
        return;
    }
    planner->now_ns = now_ns;
    started->takes_room = false;
    place_queue *queue = &planner->places[started->place];
    queue->started_count--;
    planner->started_on_gpus -= started->place != THE_HOST;
    queue->unestimated_count -= !started->is_estimated;
    queue->backlog_ns = queue->started_count > 0 ? queue->backlog_ns - started->load_ns : 0;
    serve_queue(planner, started->place);
    serve_queue(planner, THE_HOST); /* which may have got a worker back */
    PLACE_EACH (thief, planner->used) {
        PLACE_EACH (victim, planner->used) {
            for (size_t rank = 0; thief != victim && rank < TICKET_RANKS; rank++) {
                steal(planner, thief, victim, rank);
            }
        }
        GEARS_ASSERT(count_waiting(&planner->places[thief], TICKET_LOW) == 0 ||
                     !has_room(planner, thief));
    }
}

/* ---- Measuring. */

/* A run that is longer than its estimate raises the next estimate, and must not count as lateness
 * too. */
void gears_planner_note_run(ticket *started, int64_t time_ns) {
    GEARS_ASSERT(started->place == THE_HOST);
    gears_cost_note(started->cost, THE_HOST, started->needs.size, (double)time_ns);
    started->due_ns += time_ns - (int64_t)started->run_ns;
}

/* The guess for the CPU is that a core is as fast as one warp, up to the GPU's full speed. */
void gears_planner_note_launch(task_planner *planner, const task_record *task, int64_t time_ns,
                               uint64_t threads, size_t multiprocessors) {
    if (threads == 0) {
        return;
    }
    size_t most_warps = greater(multiprocessors, 1) * CORES_PER_MULTIPROCESSOR;
    size_t warps = lesser(most_warps, (threads - 1) / WARP + 1);
    pthread_mutex_lock(&planner->lock);
    const ticket *own = gears_planner_find(planner, task);
    gears_cost_note(own->cost, own->place, own->needs.size, (double)time_ns);
    double work_ns = longer((double)(time_ns - EVENT_COST_NS), (double)time_ns / 4);
    gears_cost_guess(own->cost, own->needs.size, work_ns * (double)warps);
    pthread_mutex_unlock(&planner->lock);
}

/* While uploads are the bottleneck, the time from one task's end to the next is that of the bus,
 * with the staging and whatever else shares it. */
static void note_bus(task_planner *planner, const ticket *ended) {
    place_queue *queue = &planner->places[ended->place];
    size_t bytes = ended->needs.missing[ended->place];
    double expected_ns = move_time(planner, ended, ended->place);
    if (bytes < LEAST_BUS_SAMPLE || run_time(ended, ended->place) > expected_ns) {
        return;
    }
    int64_t since = ended->start_ns > queue->last_end_ns ? ended->start_ns : queue->last_end_ns;
    double taken_ns = longer((double)(planner->now_ns - since), 1);
    double most_ns = MOST_SURPRISE * expected_ns;
    queue->bus_bytes += (double)bytes - queue->bus_bytes / BUS_MEMORY;
    queue->bus_ns += (taken_ns < most_ns ? taken_ns : most_ns) - queue->bus_ns / BUS_MEMORY;
}

void gears_planner_remove(task_planner *planner, ticket *started, bool has_succeeded,
                          int64_t now_ns) {
    planner->now_ns = now_ns;
    place_queue *queue = &planner->places[started->place];
    if (has_succeeded && started->takes_room) {
        if (started->place != THE_HOST) {
            note_bus(planner, started);
        }
        if (started->is_estimated) {
            gears_window_add(&queue->lateness_ns, longer((double)(now_ns - started->due_ns), 0));
        }
        queue->last_end_ns = now_ns;
    }
    gears_hash_table_remove(&planner->tickets, &started->entry);
    gears_planner_make_room(planner, started, now_ns);
}

/* What has been measured of a segment, for GEARS_FASTEST.
 *
 * A *place* is the CPU or a GPU: THE_HOST, or the GPU's number. A task's *size* is the bytes of its
 * gears, and sizes between two powers of two make a *size class*. Each class of a segment is
 * measured by itself, so its time may depend on its size in any way. Within a class, time is taken
 * to be proportional to size.
 *
 * Nothing here reads a clock or takes a lock. */
#ifndef GEARS_TASK_PLACE_COST_H
#define GEARS_TASK_PLACE_COST_H

#include "base/list.h"
#include "task/device.h"

enum {
    PLACES = THE_HOST + 1,
    WINDOW_LENGTH = 3,
    MOST_SEGMENT_COSTS = 4096
};

/* For each place that has its bit in `bits`. */
#define PLACE_EACH(place, bits)                                                                    \
    for (size_t place##_rest = (bits), place = 0;                                                  \
         place##_rest != 0 && ((place) = (size_t)__builtin_ctzl(place##_rest), true);              \
         place##_rest &= place##_rest - 1)

/* The latest samples of a quantity. Their median ignores one outlier, such as a first launch, and
 * follows a change after two samples. Zero is an empty window. */
typedef struct {
    double samples[WINDOW_LENGTH];
    uint64_t count; /* of all that were ever added */
} sample_window;

void gears_window_add(sample_window *window, double sample);

/* Of two samples it is the lower, and of none 0. */
double gears_window_median(const sample_window *window);

typedef struct {
    sample_window ns_per_byte;
    double unused_ns; /* what the class has taken in other places since a task last came here */
    uint64_t tasks;   /* that came here */
} place_cost;

/* One size class of one segment. */
typedef struct {
    hash_entry entry; /* by the segment's address, and the class */
    list_link link;
    size_t last_size;
    sample_window guesses_per_byte;
    double guess_per_byte; /* for the CPU, until that is measured; 0 if there is none */
    place_cost at[PLACES];
    char name[]; /* a copy, since the segment may be gone before the statistics are written */
} segment_cost;

typedef struct {
    hash_table by_class;
    list_link all; /* oldest first */
} cost_table;

/* Finds or makes the record. Returns NULL if there is no memory, or the table is full. */
segment_cost *gears_cost_find(cost_table *table, const gears_code *code, size_t size);

void gears_costs_clear(cost_table *table);

static inline bool cost_is_measured(const segment_cost *cost, size_t place) {
    return cost->at[place].ns_per_byte.count > 0;
}

/* Notes the time of one task's own work, without its copies or waits. */
void gears_cost_note(segment_cost *cost, size_t place, size_t size, double time_ns);

/* Notes how long a core might take, at worst. Only the median of a full window counts, so
 * that one unusually short launch sends no long task to a core. Of those medians the lowest is
 * kept, since what disturbs a launch only lengthens it. */
void gears_cost_guess(segment_cost *cost, size_t size, double time_ns);

/* The time that a task's own work will take.
 *
 * Until a place is measured, the estimate errs on the safe side. A GPU counts as taking no time,
 * since to try one rarely costs much. A core may be a thousand times slower, and one task on it may
 * outlast the whole job: so the CPU has the guess, or with none an hour. */
double gears_cost_estimate(const segment_cost *cost, size_t place, size_t size);

#endif

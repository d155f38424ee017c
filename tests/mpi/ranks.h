/* What the tests under MPI share. Each program but tree.c runs on 3 ranks, and its tests in one
 * process. */
#ifndef TESTS_MPI_RANKS_H
#define TESTS_MPI_RANKS_H

#include <gears/mpi.h>

#include "random/program.h"
#include "support/tasks.h"

enum {
    RANKS = 3,
    LARGE = 9000 /* numbers: too many for an eager message */
};

extern int rank;

/* These start the runtime and make `scope` a distributed one, and undo that. */
void open_ranks(void);
int close_ranks(void);

/* A vector of int64_t that holds 0, 1, 2 and so on. */
gears_gear *make_on(int owner, size_t length);

/* Adds slot 1 to slot 0, element by element. */
extern gears_code add_to;
#define ADD(to, from) .code = &add_to, GEARS_USES(gears_update(to), gears_read(from))

/* A chain that only a cancellation ends. */
extern gears_code endless;

/* Sleeps for its frame, an int, and then counts as a run. */
extern gears_code take_ms;

gears_mpi_info counts(void);

/* Waits, and returns the sum of all the ranks' `bytes_sent`. */
uint64_t all_bytes_sent(void);

/* A matrix of int64_t that holds 0, 1, 2 and so on, cut into bands of rows on ranks 0, 1 and 2. */
gears_gear *make_in_bands(size_t rows, size_t columns, gears_gear *bands[RANKS]);

gears_gear *view_of(gears_gear *array, gears_region area);

/* Adds all the numbers of slot 1 to the first of slot 0. */
extern gears_code add_up;

/* A flag for gears_replay_while, and a segment that takes 1 from it. */
gears_gear *make_counter(int owner, int32_t rounds);
extern gears_code count_down;

/* In compare.c: as compare_random_programs, over the ranks. */
void compare_on_ranks(machine_spec machine, uint64_t usual_count);

#endif

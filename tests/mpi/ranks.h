/* What the tests under MPI share. Each program runs on 3 ranks, and its tests in one process. */
#ifndef TESTS_MPI_RANKS_H
#define TESTS_MPI_RANKS_H

#include <gears/mpi.h>

#include "random/program.h"
#include "support/tasks.h"

enum {
    RANKS = 3,
    LARGE = 5000 /* numbers: too many for an eager message */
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

/* In compare.c: as compare_random_programs, over the ranks. */
void compare_on_ranks(machine_spec machine, uint64_t usual_count);

#endif

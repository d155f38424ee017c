/* How a program's data is spread: over one process, or over the ranks of an MPI job. A program is
 * linked with spread_alone.c or with spread_mpi.c, and is otherwise the same. PROGRAM_NAME is its
 * name, and PROGRAM_IS_SPREAD is 1 with the second. The calls exit on an error. */
#ifndef EXAMPLES_COMMON_SPREAD_H
#define EXAMPLES_COMMON_SPREAD_H

#include "common/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts the runtime, and returns the scope for all the program's tasks. */
gears_scope *spread_start(const program_settings *settings);

/* Stops it, and does what program_finish does on the first rank. */
int spread_finish(const program_settings *settings, gears_scope *scope, json_t *result);

size_t spread_ranks(void);

/* The most that any rank gives. What shapes the graph must be the same on all of them. */
size_t spread_agree(size_t value);

/* Waits for the scope. Returns the bytes of gears that the ranks have sent each other so far. */
uint64_t spread_bytes_sent(gears_scope *scope);

/* As gears_borrow and gears_create, with a name. The gear is the first rank's. */
gears_gear *spread_borrow(gears_scope *scope, const char *name, gears_data *data);
gears_gear *spread_value(gears_scope *scope, const char *name, gears_data *data);

/* The rank that has a part, where neighbouring parts are together. */
static inline size_t spread_owner(size_t part, size_t count) {
    return part * spread_ranks() / count;
}

/* As gears_cut, with those owners. It replaces any earlier cut. */
void spread_cut(gears_scope *scope, gears_gear *whole, size_t down, const size_t *rows,
                size_t across, const size_t *columns, gears_gear **parts);

typedef enum {
    SPREAD_BLOCKS, /* neighbouring parts together, for those that exchange with their neighbours */
    SPREAD_CYCLIC  /* dealt out over a grid of ranks, for work that moves across the array */
} spread_pattern;

typedef struct {
    gears_gear *whole; /* NULL under MPI, where no rank has it */
    gears_gear **parts;
    size_t down;
    size_t across;
} spread_array;

/* Makes an array with no contents, in tiles. */
spread_array spread_create(gears_scope *scope, const gears_data *data, size_t down, size_t across,
                           spread_pattern pattern);

void spread_destroy(gears_scope *scope, spread_array *array);

/* Says that no rank needs its copy of a part for now. */
void spread_forget(gears_scope *scope, gears_gear *part);

static inline gears_gear *spread_part(const spread_array *array, size_t row, size_t column) {
    return array->parts[row * array->across + column];
}

#ifdef __cplusplus
}
#endif

#endif

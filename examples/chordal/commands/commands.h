/* The four commands. Each prints its result, and exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_COMMANDS_COMMANDS_H
#define EXAMPLES_CHORDAL_COMMANDS_COMMANDS_H

#include "chordal/analysis.h"
#include "chordal/input/data_file.h"
#include "chordal/input/graph_file.h"
#include "common/program.h"

#include <stdio.h>

typedef struct {
    program_settings common;
    const char *path;
    FILE *dot;         /* check and learn; may be NULL */
    const char *pairs; /* moves; likewise */
    bool counts;       /* moves */
    table_layout layout;
    double edge_prior; /* learn, as are the rest */
    uint64_t top;
    uint64_t chains;
    uint64_t iterations; /* 0 for the default */
} request;

void run_check(const request *asked, gears_runtime *runtime);
void run_moves(const request *asked, gears_runtime *runtime);
void run_complete(const request *asked, gears_runtime *runtime);
void run_learn(const request *asked, gears_runtime *runtime);

#endif

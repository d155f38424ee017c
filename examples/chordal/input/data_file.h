/* A table of observations: a row for each, and a column for each variable. */
#ifndef EXAMPLES_CHORDAL_INPUT_DATA_FILE_H
#define EXAMPLES_CHORDAL_INPUT_DATA_FILE_H

#include "chordal/input/layout.h"

enum {
    MAX_VARIABLES = 5000
};

typedef struct {
    uint32_t variables;
    size_t rows;
    char **names;
    double *values; /* a variable's rows are side by side, and are not all equal */
} observations;

/* It exits with a message if it fails. */
observations read_observations(const char *path, table_layout given);
void observations_free(observations *data);

#endif

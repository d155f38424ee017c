/* A table of observations: a row for each, and a column for each variable. */
#ifndef EXAMPLES_CHORDAL_INPUT_DATA_FILE_H
#define EXAMPLES_CHORDAL_INPUT_DATA_FILE_H

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_VARIABLES = 5000
};

typedef struct {
    uint32_t variables;
    size_t rows;
    char **names;
    double *values; /* a variable's rows are side by side, and are not all equal */
} observations;

typedef enum {
    AS_IT_LOOKS,
    YES,
    NO
} layout_answer;

typedef struct {
    layout_answer has_header;
    layout_answer has_row_names;
} table_layout;

/* It exits with a message if it fails. */
observations read_observations(const char *path, table_layout given);
void observations_free(observations *data);

#endif

/* Reading graphs and data. README.md has the formats, which are told from the content. Each call
 * exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_INPUT_H
#define EXAMPLES_CHORDAL_INPUT_INPUT_H

#include "chordal/graph.h"

/* What the user says of a file. */
typedef struct {
    program_answer has_header;
    program_answer has_row_names;
    program_answer has_names; /* for the vertices */
    const char *columns;      /* a list for find_columns, or NULL */
    const char *excluded;     /* likewise */
    bool drops_incomplete;
    const char *remedy; /* for a wrong guess, in a file that no option applies to; or NULL */
} table_layout;

typedef struct {
    location file;
    graph shape;
    bool has_names; /* or else ids */
    char **names; /* by vertex, with ids in digits. Ids rise, and names are in their bytes' order */
    arena memory; /* all but the shape */
} graph_file;

graph_file read_graph(const char *path, table_layout given);

/* A list of edges, or what `moves` prints, as pairs of the graph's vertices. */
edge_array read_pairs(const char *path, graph_file *input);

enum {
    MAX_VARIABLES = 5000
};

typedef struct {
    uint32_t variables;
    size_t rows;
    char **names;
    double *values; /* a variable's rows are side by side, and are not all equal */
    arena memory;
} observations;

/* From a table with a row for each observation, and a column for each variable. */
observations read_observations(const char *path, table_layout given);

#endif

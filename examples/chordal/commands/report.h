/* Printing vertices by their ids or names, as text or as JSON. Lists are printed as they come. */
#ifndef EXAMPLES_CHORDAL_COMMANDS_REPORT_H
#define EXAMPLES_CHORDAL_COMMANDS_REPORT_H

#include "chordal/commands/commands.h"

/* The graph of a command. */
typedef struct {
    graph_file file;
    analysis found;
    bool is_json;
    char **labels;     /* by vertex, as they are printed */
    uint32_t *members; /* room for one clique */
} report;

/* Reads the graph, and leaves `found` to the caller. */
report report_open(const request *asked);
void report_close(report *out);

/* Returns a copy, in quotes as in JSON if it has one of `marks`, a control character or a quote. */
char *quote_name(const char *name, const char *marks);

/* With a space between two, or as a JSON array. */
void print_vertices(const report *out, const uint32_t *vertices, size_t count);

/* Opens a JSON object with the members of `result`, which may be NULL and is freed, and the size of
 * the graph. */
void print_head(json_t *result, const graph *shape);

/* Within the quotes of a DOT label. */
void write_dot_text(FILE *dot, const char *text);

/* Stores a clique in `members`, or its separator, in order. Returns its size. */
uint32_t sorted_clique(const report *out, uint32_t number, bool is_separator);

/* To go before each item of a JSON array. */
static inline void print_comma(uint64_t index) {
    fputs(index ? ", " : "", stdout);
}

#endif

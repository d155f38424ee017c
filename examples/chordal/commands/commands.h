/* The four commands, and what they share: printing vertices by their ids or names, as text or as
 * JSON. Lists are printed as they come. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_COMMANDS_COMMANDS_H
#define EXAMPLES_CHORDAL_COMMANDS_COMMANDS_H

#include "chordal/learn/search.h"
#include "chordal/numbering.h"

typedef struct {
    program_settings common;
    const char *path;
    table_layout layout;
    const char *dot_path;
    const char *pairs;
    bool counts;
    const char *edge_prior;
    search_settings search;
    FILE *dot; /* may be NULL, as may the paths of options */
    gears_runtime *runtime;
    gears_scope *scope;
} request;

/* A graph that has been read and analysed. */
typedef struct {
    const request *asked;
    graph_file input;
    analysis found;
    bool is_json;
    char **labels;     /* by vertex, as they are printed */
    uint32_t *members; /* room for one clique */
    uint64_t items;    /* so far, of the list that is being printed */
    gears_time time;   /* of all but reading, printing, and opening a GPU */
} report;

void run_learn(const request *asked);
void run_check(report *out);
void run_moves(report *out);
void run_complete(report *out);
void run_on_graph(const request *asked, void (*command)(report *));

/* Returns a copy, in quotes as in JSON if it has one of `marks`, a control character or a quote. */
char *quote_name(const char *name, const char *marks);

/* With a space between two, or as a JSON array. */
void print_vertices(const report *out, const uint32_t *vertices, size_t count);

/* Opens a JSON object with the members of `result`, which may be NULL and is freed, and the size of
 * the graph. run_on_graph closes it. */
void print_head(json_t *result, const graph *shape);

/* In JSON a list is a member of that object, and in text it has an item on each line. */
void open_list(report *out, const char *key);
void open_item(report *out);
void close_list(const report *out);

/* Ends a statement of DOT with a label of these vertices' names. */
void write_label(FILE *dot, char **names, const char *gap, const uint32_t *vertices, uint32_t size);

/* Stores a clique in `members`, or its separator, in order. Returns its size. */
uint32_t sorted_clique(const report *out, uint32_t number, bool is_separator);

#endif

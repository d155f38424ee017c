/* The lines of a graph or a sparse matrix, cut into fields. Each call exits with a message if it
 * fails. */
#ifndef EXAMPLES_COMMON_FIELDS_H
#define EXAMPLES_COMMON_FIELDS_H

#include "common/lines.h"

#define MAX_GRAPH_BYTES (UINT64_C(2) << 30)

enum {
    MAX_FIELDS = 8
};

/* The caller opens and closes `lines`. */
typedef struct {
    line_reader lines;
    const char *fields[MAX_FIELDS]; /* the first ones; those that the line lacks are empty */
    size_t count;                   /* all of them; 0 after the last line */
} field_reader;

/* Goes to the next line that is neither empty nor a comment. Returns false after the last. */
bool fields_next(field_reader *in);

/* A whole number below 2^63, which may be written as 12.0 or 1.2e+01. `what` is for the message. */
uint64_t whole_number(location at, const char *text, const char *what);

static inline uint64_t fields_number(const field_reader *in, size_t index, const char *what) {
    return whole_number(in->lines.at, in->fields[index], what);
}

/* Whether it starts with #, and is no spreadsheet's error such as #N/A or #DIV/0!. */
bool is_comment(const char *text);

/* Whether it is or was meant to be a number, and no word. */
bool looks_like_number(const char *field);

typedef struct {
    uint64_t rows;
    uint64_t entries;
} matrix_size;

/* Of a square, sparse matrix. The current line is Matrix Market's banner, and it reads on. */
matrix_size read_matrix_size(field_reader *in);

#endif

/* The lines of a graph's file, cut into fields. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_FIELDS_H
#define EXAMPLES_CHORDAL_INPUT_FIELDS_H

#include "common/lines.h"

enum {
    MAX_FIELDS = 8
};

typedef struct {
    line_reader lines;
    const char *fields[MAX_FIELDS]; /* the first ones; those that the line lacks are empty */
    size_t count;                   /* all of them; 0 after the last line */
} field_reader;

field_reader fields_open(const char *path);

/* Goes to the next line that is neither empty nor a comment. Returns false after the last. */
bool fields_next(field_reader *in);

/* A whole number below 2^63, which may be written as 12.0 or 1.2e+01. `what` is for the message. */
uint64_t fields_number(const field_reader *in, size_t index, const char *what);

/* Whether it is or was meant to be a number, and no word. */
bool looks_like_number(const char *field);

#endif

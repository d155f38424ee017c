/* The tools' output files, and the text that goes into them. */
#ifndef GEARS_INSPECT_COMMON_OUTPUT_H
#define GEARS_INSPECT_COMMON_OUTPUT_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* ---- Files. A file is opened when the runtime is created, so that a bad path is known at once. It
 * keeps its old contents until it is written. */

typedef struct {
    const char *path;     /* NULL if the file is not wanted */
    const char *variable; /* the environment variable that gave the path, or NULL */
} output_config;

/* Zero is closed. */
typedef struct {
    FILE *file;
    char path[PATH_MAX + 32];
} output_file;

/* A path from the environment serves the whole process, so `users` counts the runtimes that open
 * it, and the second gets "run.2.json". "%p" in any path stands for the process's id. */
int gears_output_open(output_file *output, output_config config, atomic_uint *users);

bool gears_output_is_same_file(const output_file *first, const output_file *second);

/* Locks the file and empties it. */
int gears_output_begin(output_file *output);

/* Flushes and unlocks the file. Returns an error unless everything was written. */
int gears_output_finish(output_file *output);

void gears_output_close(output_file *output);

/* ---- Text: users' names in the output, and the numbers in their settings. */

typedef enum {
    AS_PLAIN, /* for a terminal */
    AS_JSON,  /* for a string; the caller writes the quotes */
    AS_DOT    /* likewise */
} text_style;

/* Writes at most `most` characters, and returns how many. A byte that is not UTF-8 becomes U+FFFD,
 * and so does a control character, except in JSON. */
size_t gears_text_write(FILE *file, const char *text, text_style style, size_t most);

/* Reads the digits at `*text`, and moves past them. Returns false if there are none, or the number
 * is over `most`. */
bool gears_text_number(const char **text, uint64_t most, uint64_t *number);

/* Writes thousandths as "1.234", whatever the locale. */
typedef struct {
    char text[32];
} decimal;

decimal gears_text_thousandths(int64_t thousandths);

#endif

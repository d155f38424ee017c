/* Input and output files. Each call exits with a message if it fails. */
#ifndef EXAMPLES_COMMON_FILES_H
#define EXAMPLES_COMMON_FILES_H

#include <stdint.h>
#include <stdio.h>

/* Opens a regular file to read, and stores its size. */
FILE *input_open(const char *path, uint64_t *size);

enum {
    MAX_OUTPUTS = 4 /* that are open at once */
};

/* An output file appears whole or not at all: the stream is a temporary file beside it until it is
 * committed. A device or a pipe is written directly. */
FILE *output_open(const char *path);
void output_commit(FILE *stream);

/* Refuses an output that would replace an input or another output. Either may be NULL. */
void output_keep_apart(const char *output, const char *other);

#endif

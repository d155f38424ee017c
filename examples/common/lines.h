/* Text, a line at a time, from a file or a pipe. Lines end in LF, CRLF or CR, and a UTF-8
 * byte-order mark is dropped. Each call exits with a message if it fails. */
#ifndef EXAMPLES_COMMON_LINES_H
#define EXAMPLES_COMMON_LINES_H

#include "common/program.h"

enum {
    MAX_LINE_BYTES = 256 << 20
};

typedef struct {
    location file; /* with the path as messages give it */
    location at;   /* the last line */
    char *text;    /* that line, without its end; the caller may write on it */
    size_t length;
    bool
        may_rewind; /* set it before any line is read; all that is read meanwhile stays in memory */

    /* The rest is the reader's own. `buffer` holds the unread bytes from `start` to `end`, and
     * those before them too for as long as it may rewind. */
    FILE *stream;
    uint64_t bytes_read;
    uint64_t most_bytes;
    char *buffer;
    size_t start;
    size_t end;
    size_t buffer_capacity;
    size_t text_capacity;
} line_reader;

/* "-" is standard input. A file of more than `most_bytes` is refused at once, and a pipe when it
 * has given that many. */
line_reader lines_open(const char *path, uint64_t most_bytes);
void lines_close(line_reader *reader);

/* Returns the next line, or NULL after the last. */
char *lines_next(line_reader *reader);

/* Starts again from line 1, also in a pipe. It needs `may_rewind`, and clears it. */
void lines_rewind(line_reader *reader);

/* The first bytes of the file, up to a NUL. No line may have been read. */
const char *lines_peek(line_reader *reader);

/* Cuts the spaces and tabs off both ends, in place. */
char *trim(char *text);

bool is_utf8(const char *text);
bool has_control_character(const char *text);

/* Text that is copied from a web page has no-break spaces. */
void make_spaces_plain(char *text);

/* By a POSIX extended regular expression, in any letter case. It must be a literal, since it is
 * compiled once and known by its address. One thread at a time may call this. */
bool matches(const char *text, const char *pattern);

/* `choices` are parted by bars. Letter case does not matter. */
bool is_one_of(const char *word, const char *choices);

#endif

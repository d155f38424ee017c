#include "common/lines.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_PATTERNS = 64 /* of a program */
};

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static void check_size(const line_reader *reader, uint64_t bytes) {
    if (bytes > reader->most_bytes) {
        refuse_at(reader->file, "it is larger than the limit of %" PRIu64 " MiB",
                  reader->most_bytes >> 20);
    }
}

line_reader lines_open(const char *path, uint64_t most_bytes) {
    bool is_standard_input = strcmp(path, "-") == 0;
    location file = {is_standard_input ? "standard input" : path, 0};
    line_reader reader = {file, file, .stream = is_standard_input ? stdin : fopen(path, "rbe"),
                          .most_bytes = most_bytes};
    struct stat status;
    if (!reader.stream || fstat(fileno(reader.stream), &status) != 0) {
        program_fail(EXIT_BAD_INPUT, "cannot read %s: %s", reader.at.path, strerror(errno));
    }
    check_size(&reader, (uint64_t)status.st_size);
    reader.buffer = program_grow(NULL, &reader.buffer_capacity, 0, 1);
    return reader;
}

void lines_close(line_reader *reader) {
    if (reader->stream != stdin) {
        fclose(reader->stream);
    }
    free(reader->buffer);
    free(reader->text);
}

/* Returns false at the end of the file. A NUL always follows the bytes. */
static bool read_more(line_reader *reader) {
    if (!reader->may_rewind && reader->start > 0) {
        reader->end -= reader->start;
        memmove(reader->buffer, reader->buffer + reader->start, reader->end);
        reader->start = 0;
    }
    reader->buffer =
        program_grow(reader->buffer, &reader->buffer_capacity, reader->end + CHUNK_BYTES, 1);
    size_t count = fread(reader->buffer + reader->end, 1, CHUNK_BYTES, reader->stream);
    if (ferror(reader->stream)) {
        program_fail(EXIT_BAD_INPUT, "cannot read %s: %s", reader->at.path, strerror(errno));
    }
    reader->end += count;
    reader->buffer[reader->end] = '\0';
    reader->bytes_read += count;
    check_size(reader, reader->bytes_read);
    return count > 0;
}

/* It reads two bytes past the line, if there are any, so that a CRLF is seen whole. */
static size_t measure_line(line_reader *reader) {
    size_t length = 0;
    do {
        length += strcspn(reader->buffer + reader->start + length, "\r\n");
        if (length > MAX_LINE_BYTES) {
            refuse_at(reader->at, "the line is longer than the limit of %d MiB",
                      MAX_LINE_BYTES >> 20);
        }
    } while (reader->start + length + 2 > reader->end && read_more(reader));
    if (reader->start + length < reader->end && reader->buffer[reader->start + length] == '\0') {
        refuse_at(reader->at, "this is not UTF-8 text; it may be compressed, binary or UTF-16");
    }
    return length;
}

char *lines_next(line_reader *reader) {
    if (reader->start == reader->end && !read_more(reader)) {
        return NULL;
    }
    size_t mark_length = strlen(byte_order_mark);
    if (strncmp(reader->buffer + reader->start, byte_order_mark, mark_length) == 0) {
        reader->start += mark_length;
    }
    reader->at.line++;
    reader->length = measure_line(reader);
    const char *line = reader->buffer + reader->start;
    reader->text = program_grow(reader->text, &reader->text_capacity, reader->length, 1);
    memcpy(reader->text, line, reader->length);
    reader->text[reader->length] = '\0';
    const char *ending = line + reader->length;
    reader->start += reader->length + (*ending != '\0') + (strncmp(ending, "\r\n", 2) == 0);
    return reader->text;
}

const char *lines_peek(line_reader *reader) {
    read_more(reader);
    size_t length = strlen(byte_order_mark);
    return reader->buffer + (strncmp(reader->buffer, byte_order_mark, length) == 0 ? length : 0);
}

void lines_rewind(line_reader *reader) {
    assert(reader->may_rewind);
    reader->may_rewind = false;
    reader->start = 0;
    reader->at.line = 0;
}

char *trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t')) {
        length--;
    }
    text[length] = '\0';
    return text;
}

bool is_utf8(const char *text) {
    json_t *checked = json_string(text);
    bool is_valid = checked != NULL;
    json_decref(checked);
    return is_valid;
}

bool has_control_character(const char *text) {
    while (*text && !iscntrl((unsigned char)*text)) {
        text++;
    }
    return *text != '\0';
}

void make_spaces_plain(char *text) {
    while ((text = strstr(text, "\xC2\xA0"))) {
        memset(text, ' ', 2);
    }
}

bool matches(const char *text, const char *pattern) {
    static const char *patterns[MAX_PATTERNS];
    static regex_t compiled[MAX_PATTERNS];
    size_t index = 0;
    while (patterns[index] && patterns[index] != pattern) {
        index++;
        assert(index < MAX_PATTERNS);
    }
    require_memory(patterns[index] ||
                   regcomp(&compiled[index], pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0);
    patterns[index] = pattern;
    return regexec(&compiled[index], text, 0, NULL, 0) == 0;
}

bool is_one_of(const char *word, const char *choices) {
    while (*choices) {
        size_t length = strcspn(choices, "|");
        if (strncasecmp(word, choices, length) == 0 && word[length] == '\0') {
            return true;
        }
        choices += length + (choices[length] != '\0');
    }
    return false;
}

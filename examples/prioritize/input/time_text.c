/* Telling the formats of times apart, and reading those that are lines of text. */
#include "prioritize/input/times.h"

#include "common/numbers.h"
#include "prioritize/input/words.h"

enum {
    SAMPLE_LINES = 50
};

/* A column that a spreadsheet saved may have quotes, and empty columns beside it. */
static char *bare_value(char *line) {
    size_t length = strlen(line);
    while (length > 0 && strchr("\",; \t", line[length - 1])) {
        line[--length] = '\0';
    }
    return line + strspn(line, "\" \t");
}

/* The time of "name: time" or "name time", or NULL. */
static char *time_of_pair(char *line) {
    char *time = line + strlen(line);
    while (time > line && !strchr(": ", time[-1])) {
        time--;
    }
    return time > line && !strchr("\t,;|", time[time - line > 1 ? -2 : -1]) && is_number(time)
               ? time
               : NULL;
}

typedef struct {
    size_t numbers;
    size_t pairs;
    size_t rows;
    bool is_xml;
} time_votes;

/* Lines such as "1,5" are rows if a header with a comma stands above them. */
static time_votes sample_lines(line_reader *lines) {
    time_votes votes = {0};
    lines_look_ahead(lines);
    for (size_t sampled = 0; !votes.is_xml && sampled < SAMPLE_LINES && lines_next(lines);) {
        char *line = bare_value(lines->text);
        if (!*line || *line == '#') {
            continue;
        }
        votes.is_xml = sampled++ == 0 && *line == '<';
        bool has_separator = strpbrk(line, "\t,;|") != NULL;
        if (is_number(line) && (!has_separator || votes.rows <= votes.numbers)) {
            votes.numbers++;
        } else if (time_of_pair(line)) {
            votes.pairs++;
        } else {
            votes.rows += has_separator;
        }
    }
    lines_rewind(lines);
    return votes;
}

/* Words above the first number are a title or a header. If one was meant as a time, the count
 * will be short. */
static void read_plain(time_list *list, line_reader *lines) {
    while (lines_next(lines)) {
        const char *value = bare_value(lines->text);
        if (list->count == 0 && !strchr("0123456789+-.,", *value)) {
            list->has_header = is_heading_of(value, TIME_HEADINGS);
        } else if (*value && *value != '#') {
            time_list_add(list, NULL, value, lines);
        }
    }
}

static void read_pairs(time_list *list, line_reader *lines) {
    while (lines_next(lines)) {
        char *line = bare_value(lines->text);
        char *time = *line == '#' ? NULL : time_of_pair(line);
        if (time) {
            time[-1] = '\0';
            char *name = trim(line);
            char *colon = strrchr(name, ':');
            if (colon && !colon[1]) {
                *colon = '\0';
            }
            time_list_add(list, trim(name), time, lines);
        } else if (list->count > 0 && *line && *line != '#') {
            lines_fail(lines, "'%.60s' is not a name and a time", line);
        }
    }
}

void read_time_file(time_list *list, line_reader *lines) {
    time_votes votes = sample_lines(lines);
    if (votes.is_xml) {
        read_junit(list, lines);
    } else if (votes.rows > votes.numbers && votes.rows >= votes.pairs) {
        read_time_table(list, lines);
    } else if (votes.pairs > votes.numbers) {
        read_pairs(list, lines);
    } else {
        read_plain(list, lines);
    }
}

#include "prioritize/input/times.h"

#include "prioritize/input/duration.h"
#include "prioritize/input/words.h"

#include <stdlib.h>
#include <string.h>

enum {
    SAMPLE_LINES = 50
};

typedef enum {
    TIMES_PLAIN,
    TIMES_TABLE,
    TIMES_JUNIT
} times_format;

void time_list_add(time_list *list, const char *group, const char *name, const char *time,
                   const line_reader *at) {
    if (list->count == MAX_TIMES) {
        lines_fail(at, "there are more times than the limit of %d", MAX_TIMES);
    }
    list->entries = program_grow(list->entries, &list->capacity, list->count, sizeof(named_entry));
    named_entry *entry = &list->entries[list->count++];
    entry->line = at->number;
    entry->name = name ? program_copy_text(name) : NULL;
    entry->value = program_copy_text(time);
    if (name && group && *group && strcmp(group, name) != 0) {
        size_t size = strlen(group) + strlen(name) + 2;
        entry->full_name = program_allocate(size, 1);
        snprintf(entry->full_name, size, "%s.%s", group, name);
    }
}

/* A column that a spreadsheet saved may have quotes, and empty columns beside it. */
static char *bare_value(char *line) {
    size_t length = strlen(line);
    while (length > 0 && strchr("\",; \t", line[length - 1])) {
        line[--length] = '\0';
    }
    return line + strspn(line, "\" \t");
}

/* Lines such as "1,5" are a table if a header with a comma stands above them. */
static times_format detect(line_reader *lines) {
    size_t numbers = 0;
    size_t tabular = 0;
    size_t sampled = 0;
    bool is_xml = false;
    lines_look_ahead(lines);
    while (!is_xml && sampled < SAMPLE_LINES && lines_next(lines)) {
        const char *line = bare_value(lines->text);
        if (*line && *line != '#') {
            is_xml = sampled++ == 0 && *line == '<';
            bool is_tabular = strpbrk(line, "\t,;|") && (!is_duration(line) || tabular > numbers);
            tabular += is_tabular;
            numbers += !is_tabular && is_duration(line);
        }
    }
    lines_rewind(lines);
    if (is_xml) {
        return TIMES_JUNIT;
    }
    return tabular > numbers ? TIMES_TABLE : TIMES_PLAIN;
}

/* Words above the first number are a title or a header. If one was meant as a time, the count
 * will be short. Returns whether a header says that these are times. */
static bool read_plain(time_list *list, line_reader *lines) {
    bool has_header = false;
    while (lines_next(lines)) {
        const char *value = bare_value(lines->text);
        if (list->count == 0 && !strchr("0123456789+-.,", *value)) {
            has_header = is_one_of(value, TIME_HEADINGS);
        } else if (*value && *value != '#') {
            time_list_add(list, NULL, NULL, value, lines);
        }
    }
    return has_header;
}

/* As in "1,5" and "2,25", for the tests 1 and 2. */
static bool could_be_table(const coverage *suite, const time_list *list) {
    json_t *names = json_object();
    for (size_t index = 0; index < list->count; index++) {
        const char *value = list->entries[index].value;
        size_t length = strcspn(value, ",");
        if (value[length] && json_object_getn(suite->test_numbers, value, length)) {
            json_object_setn_nocheck(names, value, length, json_true());
        }
    }
    bool could_be = json_object_size(names) == suite->test_count;
    json_decref(names);
    return could_be;
}

static void match_positions(const coverage *suite, time_list *list, bool has_header,
                            const char *path) {
    if (!has_header && could_be_table(suite, list)) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: '%s' is ambiguous: it may be a time, or a test and its time; put a "
                     "header above it, 'time' or 'test,time'",
                     path, list->entries[0].line, list->entries[0].value);
    }
    for (size_t index = 0; index < list->count; index++) {
        list->entries[index].is_matched = true;
        list->entries[index].test = index;
    }
}

static void parse_times(const time_list *list, const char *path, double *times, size_t tests) {
    decimal_marks marks = {0};
    for (size_t index = 0; index < list->count; index++) {
        duration_observe(&marks, trim(list->entries[index].value));
    }
    for (size_t index = 0; index < list->count; index++) {
        const named_entry *entry = &list->entries[index];
        double time = 0;
        const char *cause = duration_parse(trim(entry->value), marks, &time);
        if (entry->is_matched && cause) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: the time '%.40s' %s", path, entry->line,
                         entry->value, cause);
        }
        if (entry->is_matched && entry->test < tests) {
            times[entry->test] = time;
        }
    }
}

static void note_the_rest(const time_list *list, const char *path) {
    const named_entry *first = NULL;
    size_t count = 0;
    for (size_t index = list->count; index-- > 0;) {
        if (!list->entries[index].is_matched) {
            first = &list->entries[index];
            count++;
        }
    }
    if (first) {
        program_note("%s:%zu: '%.200s' has no coverage, so it is not ordered (%zu such in all)",
                     path, first->line, first->name, count);
    }
}

static void require_all(const coverage *suite, const time_list *list, const double *times,
                        const char *path) {
    if (list->count == 0 || (!list->entries[0].name && list->count != suite->test_count)) {
        program_fail(EXIT_BAD_INPUT, "%s: it has %zu times, for %zu tests", path, list->count,
                     suite->test_count);
    }
    for (size_t test = 0; test < suite->test_count; test++) {
        const test_record *record = &suite->tests[test];
        if (times[test] < 0) {
            program_fail(EXIT_BAD_INPUT, "%s: it has no time for the test '%.200s' of %s:%zu", path,
                         record->name, record->path, record->line);
        }
    }
}

static void restore_names(coverage *suite, const time_list *list, const char *path) {
    for (size_t index = 0; index < list->count; index++) {
        const named_entry *entry = &list->entries[index];
        if (entry->original && fault_of_name(entry->original)) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: %s", path, entry->line,
                         fault_of_name(entry->original));
        }
        if (entry->original) {
            free(suite->tests[entry->test].name);
            suite->tests[entry->test].name = program_copy_text(entry->original);
        }
    }
}

static void free_list(time_list *list) {
    for (size_t index = 0; index < list->count; index++) {
        free(list->entries[index].name);
        free(list->entries[index].full_name);
        free(list->entries[index].value);
    }
    free(list->entries);
}

double *read_times(coverage *suite, const char *path) {
    time_list list = {0};
    line_reader lines = lines_open(path, MAX_TIMES_BYTES);
    times_format format = detect(&lines);
    if (format == TIMES_PLAIN) {
        bool has_header = read_plain(&list, &lines);
        match_positions(suite, &list, has_header, lines.path);
    } else {
        (format == TIMES_JUNIT ? read_junit : read_time_table)(&list, &lines);
        match_names(suite, list.entries, list.count, lines.path);
    }
    double *times = program_allocate(suite->test_count, sizeof *times);
    for (size_t test = 0; test < suite->test_count; test++) {
        times[test] = -1;
    }
    parse_times(&list, lines.path, times, suite->test_count);
    note_the_rest(&list, lines.path);
    require_all(suite, &list, times, lines.path);
    restore_names(suite, &list, lines.path);
    free_list(&list);
    lines_close(&lines);
    return times;
}

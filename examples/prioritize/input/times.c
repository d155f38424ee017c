/* Giving each test its time. */
#include "prioritize/input/times.h"

#include "common/numbers.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

named_entry *time_list_add(time_list *list, const char *name, const char *time,
                           const line_reader *at) {
    if (list->count == MAX_TIMES) {
        lines_fail(at, "there are more times than the limit of %d", MAX_TIMES);
    }
    list->entries = program_grow(list->entries, &list->capacity, list->count, sizeof(named_entry));
    named_entry *entry = &list->entries[list->count++];
    entry->path = at->path;
    entry->line = at->number;
    entry->names[OWN_NAME] = name ? program_copy_text(name) : NULL;
    entry->value = program_copy_text(time);
    return entry;
}

static int is_report(const struct dirent *file) {
    const char *extension = strrchr(file->d_name, '.');
    return *file->d_name != '.' && extension && strcasecmp(extension, ".xml") == 0;
}

/* Returns the paths that the entries point to. */
static json_t *read_files(time_list *list, const char *path) {
    json_t *paths = json_array();
    struct dirent **files = NULL;
    int count = scandir(path, &files, is_report, alphasort);
    for (int index = 0; index < count; index++) {
        char inside[PATH_MAX];
        snprintf(inside, sizeof inside, "%s/%s", path, files[index]->d_name);
        free(files[index]);
        json_t *kept = json_string_nocheck(inside);
        program_append(paths, kept);
        line_reader lines = lines_open(json_string_value(kept), MAX_TIMES_BYTES);
        read_junit(list, &lines);
        lines_close(&lines);
    }
    if (count < 0) {
        line_reader lines = lines_open(path, MAX_TIMES_BYTES);
        read_time_file(list, &lines);
        lines_close(&lines);
    }
    free(files);
    return paths;
}

/* As in "1,5" and "2,25", or "0 500" and "1 300": each starts with a test's name or its index. */
static bool could_be_table(const coverage *suite, const time_list *list) {
    json_t *names = json_object();
    size_t counted = 0;
    for (size_t index = 0; index < list->count; index++) {
        const char *value = list->entries[index].value;
        size_t length = strcspn(value, ", ");
        if (value[length] && json_object_getn(suite->test_numbers, value, length)) {
            json_object_setn_nocheck(names, value, length, json_true());
        }
        counted += value[length] && strtoull(value, NULL, 10) == index;
    }
    bool could_be =
        json_object_size(names) == suite->test_count || (counted > 1 && counted == list->count);
    json_decref(names);
    return could_be;
}

static void match_positions(const coverage *suite, time_list *list) {
    const named_entry *first = list->entries;
    if (!list->has_header && could_be_table(suite, list)) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: '%s' is ambiguous: it may be a time, or a test and its time; put the "
                     "header 'time' above it, or write 'test: time' on each line",
                     first->path, first->line, first->value);
    }
    for (size_t index = 0; index < list->count; index++) {
        list->entries[index].is_matched = true;
        list->entries[index].test = index;
    }
}

/* A test with no time gets a negative one. */
static double *parse_times(const time_list *list, size_t tests) {
    double *times = program_allocate(tests, sizeof *times);
    for (size_t test = 0; test < tests; test++) {
        times[test] = -1;
    }
    decimal_marks marks = {0};
    for (size_t index = 0; index < list->count; index++) {
        number_observe(&marks, trim(list->entries[index].value));
    }
    for (size_t index = 0; index < list->count; index++) {
        const named_entry *entry = &list->entries[index];
        double time = 0;
        const char *cause = number_parse(trim(entry->value), marks, &time);
        if (!cause && (time < 0 || time > 1e12)) {
            cause = time < 0 ? "is negative" : "is more than the limit of 1e12";
        }
        if (entry->is_matched && cause) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: the time '%.40s' %s", entry->path, entry->line,
                         entry->value, cause);
        }
        if (entry->is_matched && entry->test < tests) {
            times[entry->test] = time;
        }
    }
    return times;
}

static void note_the_rest(const time_list *list) {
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
                     first->path, first->line, first->names[OWN_NAME], count);
    }
}

static void require_all(const coverage *suite, const time_list *list, const double *times,
                        const char *path) {
    if (!list->entries[0].names[OWN_NAME] && list->count != suite->test_count) {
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

static void restore_names(coverage *suite, const time_list *list) {
    for (size_t index = 0; index < list->count; index++) {
        const named_entry *entry = &list->entries[index];
        const char *name = entry->is_matched ? entry->names[entry->matched_by] : NULL;
        if (!name ||
            !(suite->format == FORMAT_LCOV || (list->is_junit && entry->matched_by == OWN_NAME))) {
            continue;
        }
        if (fault_of_name(name)) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: %s", entry->path, entry->line,
                         fault_of_name(name));
        }
        free(suite->tests[entry->test].name);
        suite->tests[entry->test].name = program_copy_text(name);
    }
}

static void free_list(time_list *list) {
    for (size_t index = 0; index < list->count; index++) {
        for (size_t which = 0; which < ALIASES; which++) {
            free(list->entries[index].names[which]);
        }
        free(list->entries[index].value);
    }
    free(list->entries);
}

double *read_times(coverage *suite, const char *path) {
    time_list list = {0};
    json_t *paths = read_files(&list, path);
    if (list.count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: it has no %s", path,
                     list.is_junit ? "JUnit <testcase>"
                                   : "times: a list of numbers, CSV or JUnit XML");
    }
    if (list.entries[0].names[OWN_NAME]) {
        match_names(suite, list.entries, list.count);
    } else {
        match_positions(suite, &list);
    }
    double *times = parse_times(&list, suite->test_count);
    note_the_rest(&list);
    require_all(suite, &list, times, path);
    restore_names(suite, &list);
    free_list(&list);
    json_decref(paths);
    return times;
}

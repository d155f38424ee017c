/* Giving each test its time. */
#include "prioritize/input/times.h"

#include "common/numbers.h"
#include "prioritize/input/words.h"

#include <dirent.h>
#include <limits.h>

named_entry *time_list_add(time_list *list, const char *name, const char *time,
                           const line_reader *at) {
    if (list->count == MAX_TIMES) {
        lines_fail(at, "there are more times than the limit of %d", MAX_TIMES);
    }
    list->entries = program_grow(list->entries, &list->capacity, list->count, sizeof(named_entry));
    named_entry *entry = &list->entries[list->count++];
    *entry = (named_entry){name ? program_copy_text(name) : NULL, .value = program_copy_text(time),
                           .path = at->path, .line = at->number};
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

/* In a plain list the times are in the order of the tests. */
static void match_positions(const coverage *suite, time_list *list, const char *path) {
    const named_entry *first = list->entries;
    if (!list->has_header && could_be_table(suite, list)) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: '%s' is ambiguous: it may be a time, or a test and its time; put the "
                     "header 'time' above it, or write 'test: time' on each line",
                     first->path, first->line, first->value);
    }
    if (list->count != suite->test_count) {
        program_fail(EXIT_BAD_INPUT, "%s: it has %zu times, for %zu tests", path, list->count,
                     suite->test_count);
    }
    for (size_t index = 0; index < list->count; index++) {
        list->entries[index].is_matched = true;
        list->entries[index].test = index;
    }
}

/* A testcase that was skipped may have no time. */
static double parse_time(const named_entry *entry, decimal_marks marks) {
    double time = 0;
    const char *text = trim(entry->value);
    const char *cause = entry->class_name && !*text ? NULL : number_parse(text, marks, &time);
    if (!cause && (time < 0 || time > 1e12)) {
        cause = time < 0 ? "is negative" : "is more than the limit of 1e12";
    }
    if (cause) {
        program_fail(EXIT_BAD_INPUT, "%s:%zu: the time '%.40s' %s", entry->path, entry->line, text,
                     cause);
    }
    return time;
}

/* A test takes the sum of its entries. The result has room for a test more for each entry. */
static double *add_up(const coverage *suite, const time_list *list, const char *path) {
    double *times = program_allocate(suite->test_count + list->count, sizeof *times);
    bool *has_time = program_allocate(suite->test_count, sizeof *has_time);
    decimal_marks marks = {0};
    size_t matched = 0;
    size_t untimed = 0;
    for (size_t index = 0; index < list->count; index++) {
        number_observe(&marks, trim(list->entries[index].value));
    }
    for (const named_entry *entry = list->entries; entry < list->entries + list->count; entry++) {
        if (entry->is_matched) {
            times[entry->test] += parse_time(entry, marks);
            has_time[entry->test] = true;
            matched++;
            untimed += !*entry->value;
        }
    }
    for (size_t test = 0; test < suite->test_count; test++) {
        const test_record *record = &suite->tests[test];
        if (!has_time[test]) {
            program_fail(EXIT_BAD_INPUT, "%s: it has no time for the test '%.200s' of %s:%zu", path,
                         record->name, record->path, record->line);
        }
    }
    if (untimed == matched) {
        program_fail(EXIT_BAD_INPUT, "%s: none of the tests has a time", path);
    }
    if (untimed > 0) {
        program_note("%s: testcases with no time are taken to take 0 (%zu in all)", path, untimed);
    }
    free(has_time);
    return times;
}

/* Names it as the coverage names its tests. pytest reports a module that it could not collect with
 * no class, and would refuse that name. */
static char *name_for_new_test(const coverage *suite, const named_entry *entry, naming way) {
    if (way.unit == UNIT_CASE && has_class(way) && strchr(suite->tests[0].name, '#')) {
        way.unit = UNIT_METHOD; /* Surefire does not take "each(String)[1]" */
    }
    char *name = alias_of(entry, way);
    if (name && way.unit == UNIT_GROUP && !strpbrk(suite->tests[0].name, "$:")) {
        name[strcspn(name, "$:")] = '\0'; /* the outermost class, or the file */
    }
    return name || way.form == FORM_NODE_ID ? name : alias_of(entry, (naming){.form = FORM_BARE});
}

/* coverage.py and lcov do not list a test that ran none of the code, and an order that lacked it
 * would drop it from the user's runs. No score depends on its time. */
static void keep_the_rest(coverage *suite, const time_list *list, naming way, bool keeps) {
    size_t known = suite->test_count;
    size_t left_out = 0;
    for (const named_entry *entry = list->entries; entry < list->entries + list->count; entry++) {
        char *name = keeps && !entry->is_matched ? name_for_new_test(suite, entry, way) : NULL;
        if (name && !fault_of_name(name) &&
            (list->is_junit || !is_one_of(name, TOTAL_HEADINGS "|all|mean|average"))) {
            coverage_find_test(suite, name,
                               &(line_reader){.path = "the times", .number = entry->line});
        } else if (!entry->is_matched && left_out++ == 0) {
            program_note("%s:%zu: '%.200s' has no coverage, and is left out, and so on",
                         entry->path, entry->line, entry->name);
        }
        free(name);
    }
    suite->added_tests = suite->test_count - known;
    if (suite->added_tests > 0) {
        program_note("'%.200s' has a time and no coverage, so it comes last (%zu such in all); "
                     "--only-covered leaves them out",
                     suite->tests[known].name, suite->added_tests);
    }
}

double *read_times(coverage *suite, times_request asked) {
    time_list list = {0};
    json_t *paths = read_files(&list, asked.path);
    if (list.count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: it has no %s", asked.path,
                     list.is_junit ? "JUnit <testcase>"
                                   : "times: a list of numbers, CSV or JUnit XML");
    }
    naming way = {.unit = UNIT_GROUP, .separator = asked.separator};
    if (list.entries[0].name) {
        way = match_names(suite, list.entries, list.count, way, true);
    } else {
        match_positions(suite, &list, asked.path);
    }
    double *times = add_up(suite, &list, asked.path);
    keep_the_rest(suite, &list, way, suite->has_names && !asked.only_covered);
    for (size_t index = 0; index < list.count; index++) {
        free(list.entries[index].name);
        free(list.entries[index].class_name);
        free(list.entries[index].suites);
        free(list.entries[index].value);
    }
    free(list.entries);
    json_decref(paths);
    return times;
}

/* Giving each test its time. */
#include "common/numbers.h"
#include "prioritize/input/entries.h"

#include <dirent.h>
#include <limits.h>

#define ROW_OF_SUMS HEADING("(" TOTAL_HEADINGS "|all|mean|average)( test)?( time)?")

static void read_file(entry_list *list, const char *path, bool is_report) {
    line_reader lines = lines_open(entries_keep(list, path), MAX_TIMES_BYTES);
    list->is_junit = is_report || matches(lines_peek(&lines), "^\\s*<");
    (list->is_junit ? read_junit : read_time_text)(list, &lines);
    lines_close(&lines);
}

static void read_file_or_folder(entry_list *list) {
    struct dirent **files = NULL;
    int count = scandir(list->file.path, &files, NULL, alphasort);
    if (count < 0) {
        read_file(list, list->file.path, false);
    }
    for (int index = 0; index < count; index++) {
        if (matches(files[index]->d_name, "^[^.].*\\.xml$")) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%s", list->file.path, files[index]->d_name);
            read_file(list, path, true);
        }
        free(files[index]);
    }
    free(files);
    if (list->entries.count == 0) {
        refuse_at(list->file, "it has no %s",
                  list->is_junit ? "JUnit <testcase>"
                                 : "times: a list of numbers, CSV or JUnit XML");
    }
}

/* A list such as "1,5" and "2,25", or "0 500" and "1 300", in which each line starts with a test's
 * name or its index, may have been meant as a table. */
static void refuse_if_table(const coverage *suite, const entry_list *list) {
    json_t *names = json_object();
    size_t counted = 0;
    for (size_t index = 0; index < list->entries.count; index++) {
        const char *time = list->entries.items[index].time;
        size_t length = strcspn(time, ", ");
        if (time[length] && json_object_getn(suite->test_numbers, time, length)) {
            json_object_setn_nocheck(names, time, length, json_true());
        }
        counted += time[length] && strtoull(time, NULL, 10) == index;
    }
    if (json_object_size(names) == suite->tests.count ||
        (counted > 1 && counted == list->entries.count)) {
        refuse_at(list->entries.items->at,
                  "'%s' is ambiguous: it may be a time, or a test and its time; put the "
                  "header 'time' above it, or write 'test: time' on each line",
                  list->entries.items->time);
    }
    json_decref(names);
}

static double parse_time(const entry *item, decimal_marks marks) {
    double time = 0;
    const char *cause = number_parse(item->time, marks, &time);
    if (!cause && (time < 0 || time > 1e12)) {
        cause = time < 0 ? "is negative" : "is more than the limit of 1e12";
    }
    if (cause) {
        refuse_at(item->at, "the time '%.40s' %s", item->time, cause);
    }
    return time;
}

/* A test takes the sum of its entries. A testcase that was skipped may have no time. */
static void add_up(coverage *suite, const entry_list *list) {
    decimal_marks marks = {0};
    EACH_ITEM (const entry, item, list->entries) {
        number_observe(&marks, item->time);
    }
    size_t untimed = 0;
    EACH_ITEM (const entry, item, list->entries) {
        if (item->is_matched && list->is_junit && !*item->time) {
            untimed++;
        } else if (item->is_matched) {
            suite->tests.items[item->test].time += parse_time(item, marks);
            suite->has_times = true;
        }
    }
    if (!suite->has_times) {
        refuse_at(list->file, "none of the tests has a time");
    }
    if (untimed > 0) {
        note_at(list->file, "testcases with no time are taken to take 0 (%zu in all)", untimed);
    }
}

/* coverage.py and lcov do not list a test that ran none of the code, and an order that lacked it
 * would drop it from the user's runs. No score depends on its time, unless its name proves to be a
 * known one, as an overloaded method's does. A row with no number may be a second header. */
static void keep_the_rest(coverage *suite, entry_list *list, naming way, bool keeps) {
    size_t known = suite->tests.count;
    size_t left_out = 0;
    const entry *example = NULL;
    EACH_ITEM (entry, item, list->entries) {
        char *name =
            item->is_matched ? NULL : name_for_new_test(item, way, suite->tests.items->name);
        if (name && !fault_of_name(name) &&
            (list->is_junit || (is_number(item->time) && !matches(name, ROW_OF_SUMS))) &&
            (keeps || json_object_get(suite->test_numbers, name))) {
            item->test = coverage_find_test(suite, name, (location){"the times", item->at.line});
            item->is_matched = item->test < known;
        } else if (!item->is_matched && left_out++ == 0) {
            example = item;
        }
        free(name);
    }
    if (example) {
        note_at(example->at, "'%.200s' has no coverage, and is left out (%zu such in all)",
                example->name, left_out);
    }
    suite->added_tests = suite->tests.count - known;
    if (suite->added_tests > 0) {
        program_note("'%.200s' has a time and no coverage, so it comes last (%zu such in all); "
                     "--only-covered leaves them out",
                     suite->tests.items[known].name, suite->added_tests);
    }
}

void read_times(coverage *suite, times_request asked) {
    entry_list list = {{asked.path, 0}, .has_times = true};
    obstack_specify_allocation(&list.texts, 0, 1, malloc, free);
    read_file_or_folder(&list);
    if (!list.entries.items->name && !list.has_header) {
        refuse_if_table(suite, &list);
    }
    naming way = match_entries(suite, &list, asked.separator);
    keep_the_rest(suite, &list, way, suite->has_names && !asked.only_covered);
    add_up(suite, &list);
    free(list.entries.items);
    obstack_free(&list.texts, NULL);
}

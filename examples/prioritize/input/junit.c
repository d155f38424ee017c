/* Times from JUnit XML: every <testcase classname name time>, however deep it lies. Surefire's
 * <flakyFailure> and <rerunFailure> lie within a testcase, whose time is that of one run. */
#include "prioritize/input/times.h"

#include "prioritize/input/words.h"

#include <expat.h>

typedef struct {
    time_list *list;
    const line_reader *lines;
    XML_Parser parser;
    json_t *suites; /* for each open testsuite, its name after those around it */
} junit_report;

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2) {
        if (strcasecmp(*attributes, name) == 0) {
            return attributes[1];
        }
    }
    return "";
}

/* node --test, whose every class is "test", escapes a quote twice. */
static void restore_quotes(char *text) {
    char *end = text;
    for (const char *next = text; *next; end++) {
        bool is_quote = strncmp(next, "&quot;", strlen("&quot;")) == 0;
        *end = (char)(is_quote ? '"' : *next);
        next += is_quote ? strlen("&quot;") : 1;
    }
    *end = '\0';
}

static void start_element(void *state, const char *element, const char **attributes) {
    junit_report *report = state;
    line_reader at = {.path = report->lines->path,
                      .number = XML_GetCurrentLineNumber(report->parser)};
    const char *name = attribute(attributes, "name");
    const char *class_name = attribute(attributes, "classname");
    const char *suites =
        json_string_value(json_array_get(report->suites, json_array_size(report->suites) - 1));
    if (strlen(suites) > MAX_NAME_BYTES || strlen(class_name) > MAX_NAME_BYTES) {
        lines_fail(&at, "the name of a class or suite is longer than the limit of 4096 bytes");
    }
    if (strcasecmp(element, "testsuite") == 0) {
        program_append(report->suites, json_sprintf("%s%s%s", suites, *suites ? " " : "", name));
    } else if (strcasecmp(element, "testcase") == 0) {
        named_entry *entry = time_list_add(report->list, name, attribute(attributes, "time"), &at);
        entry->class_name = program_copy_text(strcmp(class_name, name) == 0 ? "" : class_name);
        entry->suites = program_copy_text(suites);
        if (strcmp(class_name, "test") == 0) {
            restore_quotes(entry->name);
            restore_quotes(entry->suites);
        }
    }
}

static void end_element(void *state, const char *element) {
    json_t *suites = ((junit_report *)state)->suites;
    if (strcasecmp(element, "testsuite") == 0) {
        json_array_remove(suites, json_array_size(suites) - 1);
    }
}

static void parse(const junit_report *report, const char *text, size_t length, bool is_last) {
    if (XML_Parse(report->parser, text, (int)length, is_last) != XML_STATUS_OK) {
        lines_fail(report->lines, "this is not well-formed XML: %s",
                   XML_ErrorString(XML_GetErrorCode(report->parser)));
    }
}

void read_junit(time_list *list, line_reader *lines) {
    junit_report report = {list, lines, XML_ParserCreate(NULL), json_pack("[s]", "")};
    if (!report.parser || !report.suites) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    XML_SetUserData(report.parser, &report);
    XML_SetElementHandler(report.parser, start_element, end_element);
    while (lines_next(lines)) {
        lines->text[lines->length] = '\n'; /* in place of its NUL */
        parse(&report, lines->text, lines->length + 1, false);
    }
    parse(&report, "", 0, true);
    XML_ParserFree(report.parser);
    json_decref(report.suites);
    list->is_junit = true;
}

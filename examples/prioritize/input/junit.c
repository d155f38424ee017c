/* Times from JUnit XML: every <testcase classname name time>, however deep it lies. */
#include "prioritize/input/times.h"

#include <expat.h>
#include <string.h>

typedef struct {
    time_list *list;
    const line_reader *lines;
    XML_Parser parser;
} junit_report;

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2) {
        if (strcasecmp(*attributes, name) == 0) {
            return attributes[1];
        }
    }
    return "";
}

static void start_element(void *state, const char *element, const char **attributes) {
    junit_report *report = state;
    if (strcasecmp(element, "testcase") != 0) {
        return;
    }
    line_reader at = {.path = report->lines->path,
                      .number = XML_GetCurrentLineNumber(report->parser)};
    if (!*attribute(attributes, "name")) {
        lines_fail(&at, "a testcase has no name");
    }
    time_list_add(report->list, attribute(attributes, "classname"), attribute(attributes, "name"),
                  attribute(attributes, "time"), &at);
}

static void parse(const junit_report *report, const char *text, size_t length, bool is_last) {
    if (XML_Parse(report->parser, text, (int)length, is_last) != XML_STATUS_OK) {
        lines_fail(report->lines, "this is not well-formed XML: %s",
                   XML_ErrorString(XML_GetErrorCode(report->parser)));
    }
}

void read_junit(time_list *list, line_reader *lines) {
    junit_report report = {list, lines, XML_ParserCreate(NULL)};
    if (!report.parser) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    XML_SetUserData(report.parser, &report);
    XML_SetStartElementHandler(report.parser, start_element);
    while (lines_next(lines)) {
        lines->text[lines->length] = '\n'; /* in place of its NUL */
        parse(&report, lines->text, lines->length + 1, false);
    }
    parse(&report, "", 0, true);
    XML_ParserFree(report.parser);
    if (list->count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: it is XML, but has no JUnit <testcase>", lines->path);
    }
}

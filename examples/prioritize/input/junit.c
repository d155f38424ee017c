/* Times from JUnit XML: every <testcase classname name time>, however deep it lies. */
#include "prioritize/input/times.h"

#include <ctype.h>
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

/* pytest reports "tests/a.py::TestB::c" as c of "tests.a.TestB". The parts at the end that start
 * with a capital are taken for classes. */
static char *node_id(const char *group, const char *name) {
    size_t module_end = strlen(group);
    for (const char *dot = memrchr(group, '.', module_end); dot && isupper((unsigned char)dot[1]);
         dot = memrchr(group, '.', module_end)) {
        module_end = (size_t)(dot - group);
    }
    char *id = program_allocate(2 * strlen(group) + strlen(name) + sizeof ".py::", 1);
    char *end = id;
    for (size_t index = 0; index < module_end; index++) {
        *end++ = (char)(group[index] == '.' ? '/' : group[index]);
    }
    end = stpcpy(end, ".py");
    for (const char *next = group + module_end; *next; next++) {
        end = *next == '.' ? stpcpy(end, "::") : mempcpy(end, next, 1);
    }
    stpcpy(stpcpy(end, "::"), name);
    return id;
}

static void start_element(void *state, const char *element, const char **attributes) {
    junit_report *report = state;
    if (strcasecmp(element, "testcase") != 0) {
        return;
    }
    line_reader at = {.path = report->lines->path,
                      .number = XML_GetCurrentLineNumber(report->parser)};
    const char *name = attribute(attributes, "name");
    if (!*name) {
        lines_fail(&at, "a testcase has no name");
    }
    const char *group = attribute(attributes, "classname");
    named_entry *entry = time_list_add(report->list, name, attribute(attributes, "time"), &at);
    if (*group && strcmp(group, name) != 0) {
        size_t size = strlen(group) + strlen(name) + 2;
        entry->names[FULL_NAME] = program_allocate(size, 1);
        snprintf(entry->names[FULL_NAME], size, "%s.%s", group, name);
        entry->names[NODE_ID] = node_id(group, name);
    }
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
    list->is_junit = true;
}

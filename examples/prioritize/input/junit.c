/* Times from JUnit XML: every <testcase classname name time>, however deep it lies. Surefire's
 * <flakyFailure> and <rerunFailure> lie within a testcase, whose time is that of one run. */
#include "prioritize/input/entries.h"

#include <expat.h>

typedef struct {
    entry_list *list;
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

/* Returns a copy. node --test, whose every class is "test", escapes a quote twice. */
static const char *keep_name(entry_list *list, const char *name, const char *class_name) {
    char *copy = entries_keep(list, name);
    char *end = copy;
    for (bool is_node = strcmp(class_name, "test") == 0; *name; end++) {
        bool is_quote = is_node && strncmp(name, "&quot;", strlen("&quot;")) == 0;
        *end = (char)(is_quote ? '"' : *name);
        name += is_quote ? strlen("&quot;") : 1;
    }
    *end = '\0';
    return copy;
}

static void start_element(void *state, const char *element, const char **attributes) {
    junit_report *report = state;
    location at = line_of(report->lines->file, XML_GetCurrentLineNumber(report->parser));
    const char *name = attribute(attributes, "name");
    const char *class_name = attribute(attributes, "classname");
    const char *suites =
        json_string_value(json_array_get(report->suites, json_array_size(report->suites) - 1));
    if (strlen(suites) > MAX_NAME_BYTES || strlen(class_name) > MAX_NAME_BYTES) {
        refuse_at(at, "the name of a class or suite is longer than the limit of 4096 bytes");
    }
    if (strcasecmp(element, "testsuite") == 0) {
        program_append(report->suites, json_sprintf("%s%s%s", suites, *suites ? " " : "", name));
    } else if (strcasecmp(element, "testcase") == 0) {
        entry *item = entries_add(report->list, NULL, attribute(attributes, "time"), at);
        item->name = keep_name(report->list, name, class_name);
        item->suites = keep_name(report->list, suites, class_name);
        item->class_name =
            entries_keep(report->list, strcmp(class_name, name) == 0 ? "" : class_name);
    }
}

static void end_element(void *state, const char *element) {
    json_t *suites = ((junit_report *)state)->suites;
    if (strcasecmp(element, "testsuite") == 0) {
        json_array_remove(suites, json_array_size(suites) - 1);
    }
}

void read_junit(entry_list *list, line_reader *lines) {
    junit_report report = {list, lines, XML_ParserCreate(NULL), json_pack("[s]", "")};
    require_memory(report.parser && report.suites);
    XML_SetUserData(report.parser, &report);
    XML_SetElementHandler(report.parser, start_element, end_element);
    enum XML_Status status = XML_STATUS_OK;
    while (status == XML_STATUS_OK && lines_next(lines)) {
        lines->text[lines->length] = '\n'; /* in place of its NUL */
        status = XML_Parse(report.parser, lines->text, (int)lines->length + 1, false);
    }
    if (status != XML_STATUS_OK || XML_Parse(report.parser, "", 0, true) != XML_STATUS_OK) {
        refuse_at(lines->at, "this is not well-formed XML: %s",
                  XML_ErrorString(XML_GetErrorCode(report.parser)));
    }
    XML_ParserFree(report.parser);
    json_decref(report.suites);
}

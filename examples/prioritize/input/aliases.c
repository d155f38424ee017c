/* JUnit XML has a test's class, suites and name apart. Each runner joins them in its own way. */
#include "prioritize/input/names.h"

#include "prioritize/input/words.h"

#include <ctype.h>

#define PARAMETERS "([{" /* start with one of these */

typedef enum {
    MODULE,
    CLASS,
    SIMPLE_CLASS,
    SUITES,
    NOTHING
} group_kind;

static const struct {
    group_kind group;
    const char *separator;
} forms[FORM_BARE + 1] = {
    {MODULE, "::"},      /* pytest */
    {CLASS, "."},        /* GoogleTest, Gradle and unittest */
    {CLASS, "#"},        /* Surefire and JUnit 5's console */
    {CLASS, " "},        /* Mocha */
    {CLASS, "::"},       /* PHPUnit */
    {SIMPLE_CLASS, "."}, /* Gradle, with no package */
    {SIMPLE_CLASS, "#"}, /* Surefire, likewise */
    {SUITES, " "},       /* node --test */
    {NOTHING, ""}        /* CTest */
};

/* pytest reports "tests/a.py::TestB" as "tests.a.TestB". The parts at the end that start with a
 * capital are taken for classes. */
static char *node_id_of(const char *class_name) {
    const char *module_end = strchr(class_name, '\0');
    for (const char *dot = strrchr(class_name, '.'); dot && isupper((unsigned char)dot[1]);
         dot = memrchr(class_name, '.', (size_t)(dot - class_name))) {
        module_end = dot;
    }
    char *id = program_allocate(2 * strlen(class_name) + sizeof ".py", 1);
    char *end = id;
    for (const char *next = class_name; *next; next++) {
        end = *next == '.' ? stpcpy(end, next < module_end ? "/" : "::") : mempcpy(end, next, 1);
        end = next + 1 == module_end ? stpcpy(end, ".py") : end;
    }
    return id;
}

/* It is empty if the entry has none of that kind. */
static char *group_of(const named_entry *entry, group_kind kind) {
    if (!entry->class_name || kind == NOTHING) {
        return program_copy_text("");
    }
    const char *dot = strrchr(entry->class_name, '.');
    const char *groups[] = {
        [CLASS] = entry->class_name, [SIMPLE_CLASS] = dot ? dot + 1 : "", [SUITES] = entry->suites};
    return kind == MODULE ? node_id_of(entry->class_name) : program_copy_text(groups[kind]);
}

/* Where lcov has hidden the separator, the first form that fits decides. Words in a phrase, as
 * Mocha has them, are never joined by a dot. */
static const char *separator_of(const named_entry *entry, naming way) {
    if (!entry->class_name || !has_class(way)) {
        return forms[way.form].separator;
    }
    bool is_phrase = strchr(entry->class_name, ' ') || strcmp(entry->suites, "Mocha Tests") == 0 ||
                     entry->name[strcspn(entry->name, " " PARAMETERS)] == ' ';
    const char *usual = forms[way.form].separator;
    usual = is_phrase && *usual == '.' ? " " : usual;
    return way.separator ? way.separator : usual;
}

char *alias_of(const named_entry *entry, naming way) {
    char *group = group_of(entry, forms[way.form].group);
    if (way.unit == UNIT_GROUP && *group) {
        return group;
    }
    size_t length = strcspn(entry->name, way.unit == UNIT_METHOD ? PARAMETERS : "");
    char *alias = NULL;
    if (way.unit != UNIT_GROUP && length > 0 && (*group || way.form == FORM_BARE)) {
        alias = format_text("%s%s%.*s", group, separator_of(entry, way), (int)length, entry->name);
    }
    free(group);
    return alias;
}

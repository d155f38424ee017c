/* JUnit XML has a test's class, suites and name apart. Each runner joins them in its own way. */
#include "prioritize/input/entries.h"
#include "prioritize/input/words.h"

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

/* Where lcov has hidden the separator, the first form that fits decides. Words in a phrase, as
 * Mocha has them, are never joined by a dot. */
static const char *separator_of(const entry *item, naming way) {
    if (way.separator && has_class(way)) {
        return way.separator;
    }
    bool is_phrase = strchr(item->class_name, ' ') || strcmp(item->suites, "Mocha Tests") == 0 ||
                     item->name[strcspn(item->name, " " PARAMETERS)] == ' ';
    return is_phrase && *forms[way.form].separator == '.' ? " " : forms[way.form].separator;
}

char *alias_of(const entry *item, naming way) {
    char *module = way.form == FORM_NODE_ID ? node_id_of(item->class_name) : NULL;
    const char *dot = strrchr(item->class_name, '.');
    const char *groups[] = {[MODULE] = module,
                            [CLASS] = item->class_name,
                            [SIMPLE_CLASS] = dot ? dot + 1 : "",
                            [SUITES] = item->suites,
                            [NOTHING] = ""};
    const char *group = groups[forms[way.form].group];
    size_t length = strcspn(item->name, way.unit == UNIT_METHOD ? PARAMETERS : "");
    char *alias = NULL;
    if (way.unit == UNIT_GROUP) {
        alias = *group ? program_copy_text(group) : NULL;
    } else if (length > 0 && (*group || way.form == FORM_BARE)) {
        alias = program_allocate(strlen(group) + strlen(separator_of(item, way)) + length + 1, 1);
        memcpy(stpcpy(stpcpy(alias, group), separator_of(item, way)), item->name, length);
    }
    free(module);
    return alias;
}

/* pytest reports a module that it could not collect with no class, and would refuse that name. */
char *name_for_new_test(const entry *item, naming way, const char *example) {
    if (way.unit == UNIT_CASE && has_class(way) && strchr(example, '#')) {
        way.unit = UNIT_METHOD; /* Surefire does not take "each(String)[1]" */
    }
    char *name = alias_of(item, way);
    if (name && way.unit == UNIT_GROUP && !strpbrk(example, "$:")) {
        name[strcspn(name, "$:")] = '\0'; /* the outermost class, or the file */
    }
    return name || way.form == FORM_NODE_ID ? name : alias_of(item, (naming){.form = FORM_BARE});
}

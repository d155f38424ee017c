/* JUnit XML has a test's class, suites and name apart. Each runner joins them in its own way. */
#include "prioritize/input/entries.h"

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

/* pytest reports "tests/a.py::TestB" as "tests.a.TestB". Unless that starts with one of `modules`,
 * the parts at the end that start with a capital are taken for classes. */
static const char *node_id_of(entry_list *list, const char *class_name, json_t *modules) {
    size_t length = strlen(class_name);
    size_t module_end = length;
    json_t *known = json_object_get(modules, class_name);
    for (size_t place = length, last_dot = length; !known && place-- > 0;) {
        if (class_name[place] == '.') {
            known = json_object_getn(modules, class_name, place);
            bool is_class = module_end == last_dot && isupper((unsigned char)class_name[place + 1]);
            module_end = known || is_class ? place : module_end;
            last_dot = place;
        }
    }
    char id[2 * (size_t)MAX_NAME_BYTES + sizeof ".py"] = "";
    char *end = id;
    for (size_t place = 0; place < length; place++) {
        const char *dot = place < module_end ? "/" : "::";
        end = class_name[place] == '.' ? stpcpy(end, dot) : mempcpy(end, class_name + place, 1);
        end = place + 1 == module_end ? stpcpy(end, ".py") : end;
    }
    if (known) {
        memcpy(id, json_string_value(known), module_end);
    }
    return entries_keep(list, id);
}

void find_node_ids(const coverage *suite, entry_list *list) {
    json_t *modules = json_object(); /* for "tests.a", a name that starts with "tests/a.py::" */
    EACH_ITEM (const test_record, test, suite->tests) {
        char module[MAX_NAME_BYTES];
        const char *end = strstr(test->name, ".py::");
        size_t length = end ? (size_t)(end - test->name) : 0;
        for (size_t place = 0; place < length; place++) {
            module[place] = (char)(test->name[place] == '/' ? '.' : test->name[place]);
        }
        json_object_setn_new(modules, module, length, end ? json_string(test->name) : NULL);
    }
    EACH_ITEM (entry, item, list->entries) {
        item->node_id = node_id_of(list, item->class_name, modules);
    }
    json_decref(modules);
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
    const char *dot = strrchr(item->class_name, '.');
    const char *groups[] = {[MODULE] = item->node_id,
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
        const char *separator = separator_of(item, way);
        alias = program_allocate(strlen(group) + strlen(separator) + length + 1, 1);
        memcpy(stpcpy(stpcpy(alias, group), separator), item->name, length);
    }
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

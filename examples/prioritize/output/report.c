/* The result as a table, as JSON, and as a list of names. */
#include "prioritize/input/input.h"
#include "prioritize/output/output.h"

#include <inttypes.h>

enum {
    NAMES_SHOWN = 10
};

const char *const method_names[] = {"nsga2", "greedy", "given", NULL};

static double apfd_of(const outcome *result, const point *order) {
    return average_percentage(result->faults, score_order(result->faults, NULL, order->order));
}

static void print_row(const outcome *result, const char *label, const point *order,
                      const char *remark) {
    printf("%-8s %11.9f %12.9g %7" PRIu64, label, apsc_of(result, order), eet_of(result, order),
           order->score.length);
    if (result->faults->tests > 0) {
        printf("  %11.9f", apfd_of(result, order));
    }
    printf("%s\n", remark);
}

void print_table(const outcome *result) {
    const matrix *table = &result->job->coverage;
    printf("Format: %s. Tests: %zu. Statements that they cover: %zu.%s\n\n",
           format_names[result->suite->format], table->tests, table->statements,
           result->suite->has_times ? "" : " With no --times, each test takes 1.");
    printf("%-8s %11s %12s %7s%s\n", "order", "APSC", "EET", "needed",
           result->faults->tests > 0 ? "         APFD" : "");
    print_row(result, "given", result->given, "");
    print_row(result, "greedy", result->greedy, "");
    if (result->method == METHOD_NSGA2) {
        for (size_t index = 0; index < result->offered->count; index++) {
            char label[32];
            snprintf(label, sizeof label, "%zu", index + 1);
            const char *remark = index == result->picked ? "  picked" : "";
            print_row(result, label, &result->offered->points[index],
                      index == result->offered->recommended ? "  recommended" : remark);
        }
        printf("\nOrder %zu starts with these; --order FILE writes it all.\n", result->picked + 1);
    } else {
        printf("\nThe %s order starts with these; --order FILE writes it all.\n",
               method_names[result->method]);
    }
    for (size_t position = 0; position < table->tests && position < NAMES_SHOWN; position++) {
        printf("  %s\n", name_at(result, position));
    }
}

static json_t *describe(const outcome *result, const point *order) {
    return json_pack("{sf sf sI so*}", "apsc", apsc_of(result, order), "eet", eet_of(result, order),
                     "needed", (json_int_t)order->score.length, "apfd",
                     result->faults->tests > 0 ? json_real(apfd_of(result, order)) : NULL);
}

/* The orders share one string for each name. */
static json_t *describe_front(const outcome *result) {
    size_t tests = result->job->coverage.tests;
    json_t *names = json_array();
    for (size_t test = 0; test < tests; test++) {
        program_append(names, json_string(result->suite->tests.items[test].name));
    }
    json_t *points = json_array();
    for (size_t index = 0; index < result->offered->count; index++) {
        const point *next = &result->offered->points[index];
        json_t *order = json_array();
        for (size_t position = 0; position < tests; position++) {
            program_append(order, json_incref(json_array_get(names, next->order[position])));
        }
        json_t *marks =
            json_pack("{sb sb so}", "recommended", index == result->offered->recommended, "picked",
                      index == result->picked, "order", order);
        program_append(points, program_extend(describe(result, next), marks));
    }
    json_decref(names);
    return points;
}

void print_json(const outcome *result, json_t *report) {
    const matrix *table = &result->job->coverage;
    json_t *found =
        json_pack("{ss ss sI sI sI so so so}", "method", method_names[result->method], "format",
                  format_names[result->suite->format], "tests", (json_int_t)table->tests, "covered",
                  (json_int_t)table->statements, "columns", (json_int_t)table->columns, "given",
                  describe(result, result->given), "greedy", describe(result, result->greedy),
                  "front", describe_front(result));
    program_print_json(program_extend(report, found), 15);
}

void write_names(FILE *stream, const outcome *result) {
    for (size_t position = 0; position < result->job->coverage.tests; position++) {
        fprintf(stream, "%s\n", name_at(result, position));
    }
}

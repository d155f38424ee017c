/* Orders a test suite. README.md has the definitions, the formats and the method. */
#include "common/files.h"
#include "common/gpu.h"
#include "prioritize/output/output.h"
#include "prioritize/request.h"
#include "prioritize/search/breed.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static coverage read_suite(const request *asked) {
    coverage suite =
        read_coverage(asked->common.operands, asked->common.operand_count, "format", asked->format);
    if (suite.statement_count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: no test covers any statement", asked->common.operands[0]);
    }
    if (suite.blank_tests > 0) {
        program_note("%s are taken as tests that cover nothing: %zu of the %zu",
                     suite.format == FORMAT_LCOV ? "empty files" : "blank lines", suite.blank_tests,
                     suite.test_count);
    }
    if (asked->times.path) {
        read_times(&suite, asked->times);
    }
    return suite;
}

/* Returns the start of the JSON report. A child costs about a step for each test and each column.
 * That, and no clock, sets the default number of generations. A core takes 6 to 20 ns for such a
 * step, and a GPU half a second to start. */
static json_t *search(const request *asked, gears_runtime *runtime, const problem *job,
                      front *found) {
    evolution_settings settings = asked->search;
    double steps = (double)(job->coverage.tests + job->coverage.columns);
    if (settings.generations == 0) {
        settings.generations = (uint64_t)fmin(1000, fmax(20, 4e6 / steps));
    }
    bool evolves = strcmp(asked->method, "nsga2") == 0;
    double children = (double)settings.population * (double)settings.generations;
    bool gpu_is_faster = evolves && children * steps > 2e8 * (double)gears_runtime_workers(runtime);
    gears_processor on =
        program_choose(&asked->common, runtime, lack_of_kernels(prioritize_ptx), gpu_is_faster);
    if (!evolves) {
        return program_describe(runtime, GEARS_CPU);
    }
    gpu_needs needs = {prioritize_ptx, .task_bytes = nursery_gpu_bytes(job, settings.population)};
    settings.on = program_fall_back(&asked->common, runtime, on, needs);
    settings.seed = asked->common.seed;
    gears_time breeding = {0};
    *found = evolve(runtime, job, &settings, &breeding);
    uint64_t evaluations = settings.population * (settings.generations + 1);
    json_t *report = program_describe(runtime, settings.on);
    json_object_update_new(
        report,
        json_pack("{sI sI}", "evaluations", (json_int_t)evaluations, "evaluations_per_second",
                  (json_int_t)(1e3 * (double)evaluations / milliseconds(breeding))));
    return report;
}

static void hand_back(const request *asked, FILE *order, FILE *svg, outcome *result,
                      json_t *report) {
    if (asked->pick > result->offered->count) {
        program_fail(EXIT_BAD_INPUT, "--pick: there is no order %" PRIu64 "; the front has %zu",
                     asked->pick, result->offered->count);
    }
    result->picked = asked->pick ? asked->pick - 1 : result->offered->recommended;
    if (asked->ctest) {
        ctest_write(asked->ctest, asked->build, result);
    }
    if (order) {
        write_names(order, result);
        output_commit(order);
    }
    if (svg) {
        write_svg(svg, result);
        output_commit(svg);
    }
    if (asked->common.json) {
        print_json(result, report);
    } else {
        print_table(result);
        json_decref(report);
    }
    program_flush();
}

int main(int argc, char **argv) {
    request asked = read_request(argc, argv);
    coverage suite = read_suite(&asked);
    matrix faults =
        asked.faults ? read_faults(&suite, (char *)asked.faults, asked.faults_format) : (matrix){0};
    problem job = problem_make(&suite);
    /* Before the search, so that a mistake in a path costs no wait. */
    FILE *order = asked.order ? output_open(asked.order) : NULL;
    FILE *svg = asked.svg ? output_open(asked.svg) : NULL;
    if (asked.ctest) {
        ctest_prepare(asked.ctest, asked.build);
    }
    gears_runtime *runtime = program_runtime(&asked.common);
    gears_scope *scope = gears_runtime_scope(runtime);
    front baselines = front_of_baselines(&job);
    front found = {0};
    json_t *report = search(&asked, runtime, &job, &found);
    front_complete(scope, &job, &baselines);
    front_complete(scope, &job, &found);
    program_check(gears_wait(scope, GEARS_FOREVER));
    program_check(gears_runtime_destroy(runtime));

    point *given = &baselines.points[0];
    point *greedy = &baselines.points[1];
    front plain = {strcmp(asked.method, "given") == 0 ? given : greedy, .count = 1};
    outcome result = {&suite, &job, &faults, asked.method, .given = given, .greedy = greedy};
    result.offered = found.count > 0 ? &found : &plain;
    hand_back(&asked, order, svg, &result, report);
    front_free(&baselines);
    front_free(&found);
    matrix_free(&faults);
    problem_free(&job);
    coverage_free(&suite);
    return EXIT_SUCCESS;
}

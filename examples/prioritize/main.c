/* Orders a test suite. README.md has the definitions, the formats and the method. */
#include "common/files.h"
#include "common/gpu.h"
#include "prioritize/input/input.h"
#include "prioritize/output/output.h"
#include "prioritize/search/breed.h"
#include "prioritize/search/seeds.h"

#include <inttypes.h>
#include <math.h>

/* What is not given is NULL or 0, unless it has a default. */
typedef struct {
    program_settings common;
    times_request times;
    const char *faults;
    coverage_format format;
    const char *faults_format; /* it need not be valid if there are no faults */
    order_method method;
    const char *order;
    const char *svg;
    const char *ctest;
    const char *build;
    uint64_t pick;
    evolution_settings search;
} request;

static void check(const request *asked) {
    if (asked->common.operand_count == 0) {
        program_fail(EXIT_BAD_INPUT, "give at least one file of coverage; try --help");
    }
    if (!asked->ctest != !asked->build) {
        program_fail(EXIT_BAD_INPUT, "--ctest and --build go together: the folder to write, and "
                                     "the one that has the tests");
    }
    const char *outputs[] = {asked->order, asked->svg};
    for (size_t index = 0; index < sizeof outputs / sizeof *outputs; index++) {
        output_keep_apart(outputs[index], asked->times.path);
        output_keep_apart(outputs[index], asked->faults);
        for (char **path = asked->common.operands; *path; path++) {
            output_keep_apart(outputs[index], *path);
        }
    }
    output_keep_apart(asked->order, asked->svg);
}

static request read_request(int argc, char **argv) {
    request asked = {.faults_format = "", .search = {.population = 256, .most_points = 12}};
    const program_option options[] = {
        {"times", "the tests' times: a list, CSV, JUnit XML or a folder of that",
         .text = &asked.times.path},
        {"only-covered", "leave out the tests that have a time and no coverage",
         .flag = &asked.times.only_covered},
        {"separator", "what comes after a JUnit class in a test's name, such as '#'",
         .text = &asked.times.separator, .value = "TEXT"},
        {"faults", "the faults that each test reveals, for APFD", .text = &asked.faults},
        {"format", "of the coverage: matrix, lists, csv, lcov or json (default: detected)",
         .choice = &asked.format, .choices = format_names},
        {"faults-format", "the same for the faults", .text = &asked.faults_format, .value = "NAME"},
        {"method", "nsga2, greedy or given (default nsga2)", .choice = &asked.method,
         .choices = method_names},
        {"order", "write the order, a name on each line", .text = &asked.order},
        {"svg", "draw the front and the coverage curves", .text = &asked.svg},
        {"ctest", "write a folder in which ctest runs the order", .text = &asked.ctest,
         .value = "FOLDER"},
        {"build", "for --ctest: the CMake build that has the tests", .text = &asked.build,
         .value = "FOLDER"},
        {"pick", "the order of the front to write (default: the recommended one)", &asked.pick, 1,
         .most = 1 << 16},
        {"points", "the most orders on the front (default 12)", &asked.search.most_points,
         LEAST_POINTS, .most = 1 << 16},
        {"population", "orders in a generation (default 256)", &asked.search.population, SEEDS,
         .most = 1 << 16},
        {"generations", "generations (default 1000, or fewer for a large suite)",
         &asked.search.generations, 1, .most = UINT32_MAX},
        {0}};
    const program_description program = {
        "gears-prioritize",
        "Orders a test suite so that it covers the code as early (APSC) and as cheaply (EET) as it "
        "can.\nCOVERAGE is lcov tracefiles, coverage.py's JSON, CSV, a matrix of 0 and 1, or "
        "lists of ids;\n- is standard input.",
        options,
        .has_gpu_path = true,
        .takes_seed = true,
        .operands = "COVERAGE...",
        .most_operands = SIZE_MAX};
    asked.common = program_start(&program, argc, argv);
    check(&asked);
    return asked;
}

static coverage read_suite(const request *asked) {
    coverage suite =
        read_coverage(asked->common.operands, asked->common.operand_count, "format", asked->format);
    if (suite.statements.count == 0) {
        refuse_at((location){asked->common.operands[0], 0}, "no test covers any statement");
    }
    if (suite.blank_tests > 0) {
        program_note("%s are taken as tests that cover nothing: %zu of the %zu",
                     suite.format == FORMAT_LCOV ? "empty files" : "blank lines", suite.blank_tests,
                     suite.tests.count);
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
    bool evolves = asked->method == METHOD_NSGA2;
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
    double rate = 1e3 * (double)evaluations / milliseconds(breeding);
    return program_extend(program_describe(runtime, settings.on),
                          json_pack("{sI sI}", "evaluations", (json_int_t)evaluations,
                                    "evaluations_per_second", (json_int_t)rate));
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
    front plain = {asked.method == METHOD_GIVEN ? given : greedy, .count = 1};
    outcome result = {&suite, &job, &faults, asked.method, .given = given, .greedy = greedy};
    result.offered = found.count > 0 ? &found : &plain;
    hand_back(&asked, order, svg, &result, report);
    arena_free(&baselines.memory);
    arena_free(&found.memory);
    arena_free(&faults.memory);
    arena_free(&job.coverage.memory);
    coverage_free(&suite);
    return EXIT_SUCCESS;
}

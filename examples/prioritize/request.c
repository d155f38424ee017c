#include "prioritize/request.h"

#include "common/files.h"
#include "prioritize/search/seeds.h"

#include <string.h>

static const char *known_method(const char *name) {
    static const char *const methods[] = {"nsga2", "greedy", "given"};
    for (size_t index = 0; index < sizeof methods / sizeof *methods; index++) {
        if (strcasecmp(name, methods[index]) == 0) {
            return methods[index];
        }
    }
    program_fail(EXIT_BAD_INPUT, "--method: '%s' is not nsga2, greedy or given", name);
}

static void check(request *asked) {
    if (asked->common.operand_count == 0) {
        program_fail(EXIT_BAD_INPUT, "give at least one file of coverage; try --help");
    }
    if (!asked->ctest != !asked->build) {
        program_fail(EXIT_BAD_INPUT, "--ctest and --build go together: the folder to write, and "
                                     "the one that has the tests");
    }
    asked->method = known_method(asked->method);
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

request read_request(int argc, char **argv) {
    request asked = {.method = "nsga2", .search = {.population = 256, .most_points = 12}};
    const program_option options[] = {
        {"times", "the tests' times: a list, CSV, JUnit XML or a folder of that",
         .text = &asked.times.path},
        {"only-covered", "leave out the tests that have a time and no coverage",
         .flag = &asked.times.only_covered},
        {"separator", "what comes after a JUnit class in a test's name, such as '#'",
         .text = &asked.times.separator, .value = "TEXT"},
        {"faults", "the faults that each test reveals, for APFD", .text = &asked.faults},
        {"format", "of the coverage: matrix, lists, csv, lcov or json (default: detected)",
         .text = &asked.format, .value = "NAME"},
        {"faults-format", "the same for the faults", .text = &asked.faults_format, .value = "NAME"},
        {"method", "nsga2, greedy or given (default nsga2)", .text = &asked.method,
         .value = "NAME"},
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

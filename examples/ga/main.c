/* gears-ga: a genetic algorithm, and its fitness function alone. */
#include "common/files.h"
#include "common/gpu.h"
#include "ga/fitness.h"
#include "ga/population.h"
#include "ga/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_POPULATION = 500000000 /* Philox's counter numbers the fours of genes in 32 bits */
};

static const char *const commands[] = {"score", "evolve", NULL};

typedef struct {
    program_settings settings;
    uint64_t population;
    uint64_t genes;
    uint64_t generations;
    table_layout layout;
    const char *module;
    const char *kernel;
} ga_options;

static ga_options read_options(int argc, char **argv) {
    ga_options given = {.population = 1000000, .genes = 10, .generations = 50};
    const program_option options[] = {
        {"population", "individuals (default 1000000)", &given.population, 1, MAX_POPULATION,
         .commands = "evolve"},
        {"genes", "genes of each, up to 20 (default 10)", &given.genes, 1, MAX_GENES,
         .commands = "evolve"},
        {"generations", "generations to breed (default 50)", &given.generations, 0, INT32_MAX,
         .commands = "evolve"},
        {"skip", "lines at the top to leave out", &given.layout.skip, 0, INT32_MAX,
         .commands = "score"},
        {"header", "whether the first row is a header, to leave out (default: no)",
         .choice = &given.layout.header, .choices = yes_or_no, .commands = "score"},
        {"row-names", "the same for a first column of names or row numbers",
         .choice = &given.layout.row_names, .choices = yes_or_no, .commands = "score"},
        {"module", "PTX, cubin or fatbin with your own fitness kernel", .text = &given.module},
        {"kernel", "that kernel's name", .text = &given.kernel, .value = "NAME"},
        {0}};
    const program_description program = {
        "gears-ga",
        "The fitness of G genes is the sum of gene[i]^(G-1-i), in 64 bits.\n"
        "  score FILE  prints it for each line of FILE (up to 1 GiB; - is standard input)\n"
        "  evolve      breeds genes from 0 to 9 for it, and prints the best individual",
        options,
        .has_gpu_path = true,
        .takes_seed = true,
        .operands = "score FILE | evolve",
        .most_operands = 2,
        .commands = commands};
    given.settings = program_start(&program, argc, argv);
    return given;
}

static void require_usage(bool holds, const char *message) {
    if (!holds) {
        program_fail(EXIT_BAD_INPUT, "%s; try --help", message);
    }
}

static void check_module(const ga_options *given) {
    require_usage(given->kernel || !given->module, "--module needs --kernel NAME");
    require_usage(given->module || !given->kernel, "--kernel needs --module FILE");
    if (given->module) {
        require_usage(given->settings.device != DEVICE_CPU,
                      "--module is a GPU's kernel, and cannot run with --device cpu");
        uint64_t size = 0;
        fclose(input_open(given->module, &size));
    }
}

/* A core breeds and scores some 10^8 genes a second, and a GPU takes half a second to start. */
static gears_processor choose_device(const ga_options *given, gears_runtime *runtime,
                                     const char *lack, double genes_to_breed) {
    bool is_long = genes_to_breed > 5e7 * (double)gears_runtime_workers(runtime);
    gears_processor on = program_choose(&given->settings, runtime, lack, given->module || is_long);
    if (given->module && on == GEARS_CPU) {
        program_fail(EXIT_RUN_FAILED, "--module needs a GPU: %s", lack ? lack : gears_last_error());
    }
    return on;
}

static void print_scores(const ga_options *given, json_t *result, const int64_t *scores,
                         size_t count) {
    if (!given->settings.json) {
        json_decref(result);
        for (size_t row = 0; row < count; row++) {
            printf("%" PRId64 "\n", scores[row]);
        }
        program_flush();
        return;
    }
    program_need_memory(48 * (double)count); /* what Jansson takes */
    json_t *list = json_array();
    for (size_t row = 0; row < count; row++) {
        program_append(list, json_integer(scores[row]));
    }
    json_object_set_new(result, "scores", list);
    program_finish(&given->settings, result);
}

static void run_score(const ga_options *given) {
    require_usage(given->settings.operand_count == 2, "score needs a FILE");
    gene_table table = table_read(given->settings.operands[1], given->layout);
    gears_runtime *runtime = program_runtime(&given->settings);
    gears_processor on =
        choose_device(given, runtime, given->module ? NULL : lack_of_kernels(ga_fitness_ptx), 0);
    gears_code *module = given->module ? module_code(given->module, given->kernel) : NULL;
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_gear *scores = score_table(scope, &table, on, module);
    const int64_t *values = program_acquire(scope, gears_read(scores));
    print_scores(given, program_describe(runtime, on), values, table.lines.count);
    program_check(gears_release(scope, scores));
    program_check(gears_runtime_destroy(runtime));
    free(table.lines.items);
    free(table.genes.items);
}

static void print_evolution(const ga_options *given, json_t *result, const evolution *job) {
    json_t *genes = json_array();
    for (size_t place = 0; place < job->now.genes_each; place++) {
        program_append(genes, json_integer(job->best.genes[place]));
    }
    double evaluations = (double)job->now.count * job->generations;
    double ms = milliseconds(job->time);
    json_t *found =
        json_pack("{si si si sI so sf sI}", "population", job->now.count, "genes",
                  job->now.genes_each, "generations", job->generations, "best_score",
                  (json_int_t)job->best.score, "best_genes", genes, "ms", ms,
                  "evaluations_per_second", (json_int_t)(ms > 0 ? 1000 * evaluations / ms : 0));
    program_finish(&given->settings, program_extend(result, found));
}

/* A --module has no twin for the cores to run. */
static void fit_job(const ga_options *given, gears_runtime *runtime, evolution *job) {
    size_t bytes = job->now.count * (2 * sizeof(int32_t) * job->now.genes_each + sizeof(int64_t));
    if (!given->module) {
        job->on = program_fall_back(&given->settings, runtime, job->on,
                                    (gpu_needs){ga_fitness_ptx, .task_bytes = bytes});
    }
    if (job->on == GEARS_CPU) {
        program_need_memory((double)bytes);
    } else if (bytes > program_budget(runtime)) {
        program_fail(EXIT_BAD_INPUT, "the population needs %zu MiB of the GPU, and --budget is %zu",
                     (bytes + (1 << 20) - 1) >> 20, program_budget(runtime) >> 20);
    }
}

static void run_evolve(const ga_options *given) {
    require_usage(given->settings.operand_count == 1, "evolve does not take a FILE");
    generation first = {given->settings.seed, .count = (uint32_t)given->population,
                        .genes_each = (uint32_t)given->genes};
    uint32_t generations = (uint32_t)given->generations;
    gears_runtime *runtime = program_runtime(&given->settings);
    evolution job = {.on = choose_device(given, runtime, lack_of_kernels(ga_fitness_ptx),
                                         (double)first.count * first.genes_each * generations),
                     .fitness = given->module ? module_code(given->module, given->kernel)
                                              : power_sum_code(first.genes_each),
                     .now = first,
                     .generations = generations};
    fit_job(given, runtime, &job);
    evolve(gears_runtime_scope(runtime), &job);
    print_evolution(given, program_describe(runtime, job.on), &job);
    program_check(gears_runtime_destroy(runtime));
}

int main(int argc, char **argv) {
    ga_options given = read_options(argc, argv);
    check_module(&given);
    (strcmp(given.settings.command, "score") == 0 ? run_score : run_evolve)(&given);
    return 0;
}

/* gears-chordal: decomposable graphs, their moves, and the search for the best. See README.md. */
#include "chordal/commands/commands.h"
#include "common/files.h"
#include "common/lines.h"
#include "common/numbers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    void (*run)(const request *, gears_runtime *);
} command;

static const command commands[] = {
    {"check", run_check}, {"moves", run_moves}, {"complete", run_complete}, {"learn", run_learn}};

static request read_options(int argc, char **argv, const char **dot, const char **prior) {
    request asked = {0};
    const program_option options[] = {
        {"dot", "check: draw the junction tree or the cycle; learn: the best model", .text = dot},
        {"count", "moves: only count them", .flag = &asked.counts},
        {"pairs", "moves: answer for these pairs alone, two ids on a line", .text = &asked.pairs},
        {"edge-prior", "learn: the prior chance of an edge, between 0 and 1 (default 0.5)",
         .text = prior, .value = "B"},
        {"top", "learn: the models to print (default 3)", &asked.top, 1, .most = 1000},
        {"chains", "learn: searches that run side by side (default 8)", &asked.chains, 1,
         .most = 1024},
        {"iterations", "learn: moves of each chain (default: by the number of columns)",
         &asked.iterations, 1, .most = UINT32_MAX},
        {0}};
    const program_description program = {
        "gears-chordal",
        "  check FILE      chordal, with its cliques and junction tree; or not, with a cycle\n"
        "  moves FILE      the edges that can go (-) and come (+) so that it stays chordal\n"
        "  complete FILE   a chordal graph that has all its edges, as PACE .gr\n"
        "  learn DATA.csv  the best decomposable Gaussian graphical models\n"
        "FILE is PACE .gr, DIMACS .col, Matrix Market .mtx or a list of edges, of up to 250000\n"
        "vertices; - is standard input.",
        options,
        .has_gpu_path = true,
        .takes_seed = true,
        .operands = "COMMAND FILE",
        .most_operands = 2};
    asked.common = program_start(&program, argc, argv);
    return asked;
}

static const command *find_command(const program_settings *settings) {
    for (size_t index = 0;
         settings->operand_count > 0 && index < sizeof commands / sizeof *commands; index++) {
        if (strcasecmp(settings->operands[0], commands[index].name) != 0) {
            continue;
        }
        if (settings->operand_count < 2) {
            program_fail(EXIT_BAD_INPUT, "%s needs a FILE; try --help", commands[index].name);
        }
        return &commands[index];
    }
    program_fail(EXIT_BAD_INPUT, "the command is check, moves, complete or learn; try --help");
}

static void allow_only(bool is_given, const char *option, const command *chosen,
                       const char *takers) {
    if (is_given && !is_one_of(chosen->name, takers)) {
        program_fail(EXIT_BAD_INPUT, "%s does not take %s; try --help", chosen->name, option);
    }
}

static double read_prior(const char *text) {
    double chance = 0;
    if (number_parse(text, (decimal_marks){0}, &chance) || chance <= 0 || chance >= 1) {
        program_fail(EXIT_BAD_INPUT, "--edge-prior: '%s' is not a number above 0 and below 1",
                     text);
    }
    return chance;
}

int main(int argc, char **argv) {
    const char *dot = NULL;
    const char *prior = NULL;
    request asked = read_options(argc, argv, &dot, &prior);
    const command *chosen = find_command(&asked.common);
    allow_only(dot, "--dot", chosen, "check|learn");
    allow_only(asked.common.device == DEVICE_CUDA, "--device cuda", chosen, "moves|learn");
    allow_only(asked.counts || asked.pairs, "--count or --pairs", chosen, "moves");
    allow_only(prior || asked.top || asked.chains || asked.iterations,
               "--edge-prior, --top, --chains or --iterations", chosen, "learn");
    asked.path = asked.common.operands[1];
    asked.edge_prior = prior ? read_prior(prior) : 0.5;
    asked.top = asked.top ? asked.top : 3;
    asked.chains = asked.chains ? asked.chains : 8;
    if (asked.pairs && strcmp(asked.pairs, "-") == 0 && strcmp(asked.path, "-") == 0) {
        program_fail(EXIT_BAD_INPUT, "the graph and the pairs cannot both be standard input");
    }
    output_keep_apart(dot, asked.path);
    asked.dot = dot ? output_open(dot) : NULL;

    gears_runtime *runtime = program_runtime(&asked.common);
    chosen->run(&asked, runtime);
    if (asked.dot) {
        output_commit(asked.dot);
    }
    program_flush();
    program_check(gears_runtime_destroy(runtime));
    return EXIT_SUCCESS;
}

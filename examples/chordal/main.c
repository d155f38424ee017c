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

/* The options that are text until they are checked. */
typedef struct {
    const char *dot;
    const char *prior;
} option_texts;

static const char summary[] =
    "  check FILE      chordal, with its cliques and junction tree; or not, with a cycle\n"
    "  moves FILE      the edges that can go (-) and come (+) so that it stays chordal\n"
    "  complete FILE   a chordal graph that has all its edges, as PACE .gr\n"
    "  learn DATA.csv  the best decomposable Gaussian graphical models\n"
    "FILE is PACE .gr, DIMACS .col, Matrix Market .mtx or a list of edges, of up to 250000\n"
    "vertices; - is standard input.";

static request read_options(int argc, char **argv, option_texts *texts) {
    request asked = {0};
    const program_option options[] = {
        {"dot", "check: draw the junction tree or the cycle; learn: the best model",
         .text = &texts->dot},
        {"count", "moves: only count them", .flag = &asked.counts},
        {"pairs", "moves: answer for these pairs alone, two vertices on a line",
         .text = &asked.pairs},
        {"edge-prior", "learn: the prior chance of an edge, between 0 and 1 (default 0.5)",
         .text = &texts->prior, .value = "B"},
        {"top", "learn: the models to print (default 3)", &asked.top, 1, .most = 1000},
        {"chains", "learn: searches that run side by side and pool their gains (default 8)",
         &asked.chains, 1, .most = 1024},
        {"iterations", "learn: moves of each chain (default: by the size of the problem)",
         &asked.iterations, 1, .most = UINT32_MAX},
        {"header", "whether the first row has the columns' names (default: as it looks)",
         .answer = &asked.layout.has_header},
        {"row-names", "whether the first column has the rows' names (likewise)",
         .answer = &asked.layout.has_row_names},
        {"names", "whether a list's vertices are names, and not ids (default: as it looks)",
         .answer = &asked.layout.has_names},
        {"columns", "the two columns of an edge, or the variables: headings, numbers or 2-5",
         .text = &asked.layout.columns, .value = "A,B"},
        {"exclude", "learn: columns to leave out", .text = &asked.layout.excluded, .value = "A,B"},
        {"drop-incomplete", "learn: leave out the rows that lack a variable's value",
         .flag = &asked.layout.drops_incomplete},
        {0}};
    const program_description program = {"gears-chordal",
                                         summary,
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

static void settle_options(request *asked, const option_texts *texts, const command *chosen) {
    allow_only(texts->prior || asked->top, "--edge-prior or --top", chosen, "learn");
    allow_only(asked->chains || asked->iterations, "--chains or --iterations", chosen, "learn");
    allow_only(asked->layout.excluded || asked->layout.drops_incomplete,
               "--exclude or --drop-incomplete", chosen, "learn");
    allow_only(asked->layout.has_names, "--names", chosen, "check|moves|complete");
    asked->edge_prior = texts->prior ? read_prior(texts->prior) : 0.5;
    asked->top = asked->top ? asked->top : 3;
    asked->chains = asked->chains ? asked->chains : 8;
}

int main(int argc, char **argv) {
    option_texts texts = {0};
    request asked = read_options(argc, argv, &texts);
    const command *chosen = find_command(&asked.common);
    allow_only(texts.dot, "--dot", chosen, "check|learn");
    allow_only(asked.common.device == DEVICE_CUDA, "--device cuda", chosen, "moves|learn");
    allow_only(asked.counts || asked.pairs, "--count or --pairs", chosen, "moves");
    settle_options(&asked, &texts, chosen);
    asked.path = asked.common.operands[1];
    if (asked.pairs && strcmp(asked.pairs, "-") == 0 && strcmp(asked.path, "-") == 0) {
        program_fail(EXIT_BAD_INPUT, "the graph and the pairs cannot both be standard input");
    }
    output_keep_apart(texts.dot, asked.path);
    asked.dot = texts.dot ? output_open(texts.dot) : NULL;

    gears_runtime *runtime = program_runtime(&asked.common);
    chosen->run(&asked, runtime);
    if (asked.dot) {
        output_commit(asked.dot);
    }
    program_flush();
    program_check(gears_runtime_destroy(runtime));
    return EXIT_SUCCESS;
}

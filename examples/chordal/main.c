/* gears-chordal: decomposable graphs, their moves, and the search for the best. See README.md. */
#include "chordal/commands/commands.h"
#include "common/files.h"
#include "common/lines.h"

#include <stdlib.h>
#include <string.h>

static const char *const commands[] = {"check", "moves", "complete", "learn", NULL};

static const char summary[] =
    "  check FILE      chordal, with its cliques and junction tree; or not, with a cycle\n"
    "  moves FILE      the edges that can go (-) and come (+) so that it stays chordal\n"
    "  complete FILE   a chordal graph that has all its edges, as PACE .gr\n"
    "  learn DATA.csv  the best decomposable Gaussian graphical models\n"
    "FILE is PACE .gr, DIMACS .col, Matrix Market .mtx or a list of edges, of up to 250000\n"
    "vertices; - is standard input.";

static request read_options(int argc, char **argv) {
    request asked = {.edge_prior = "0.5", .search = {.top = 3, .chains = 8}};
    const program_option options[] = {
        {"dot", "draw the junction tree or the cycle, or learn's best model",
         .text = &asked.dot_path, .commands = "check|learn"},
        {"count", "only count them", .flag = &asked.counts, .commands = "moves"},
        {"pairs", "answer for these pairs alone, two vertices on a line", .text = &asked.pairs,
         .commands = "moves"},
        {"edge-prior", "the prior chance of an edge, between 0 and 1 (default 0.5)",
         .text = &asked.edge_prior, .value = "B", .commands = "learn"},
        {"top", "the models to print (default 3)", &asked.search.top, 1, 1000, .commands = "learn"},
        {"chains", "searches that run side by side and pool their gains (default 8)",
         &asked.search.chains, 1, 1024, .commands = "learn"},
        {"iterations", "moves of each chain (default: by the size of the problem)",
         &asked.search.iterations, 1, UINT32_MAX, .commands = "learn"},
        {"header", "whether the first row has the columns' names (default: as it looks)",
         .choice = &asked.layout.has_header, .choices = yes_or_no},
        {"row-names", "whether the first column has the rows' names (likewise)",
         .choice = &asked.layout.has_row_names, .choices = yes_or_no},
        {"names", "whether vertices are names, and not ids (likewise)",
         .choice = &asked.layout.has_names, .choices = yes_or_no,
         .commands = "check|moves|complete"},
        {"columns", "the two columns of an edge, or the variables: headings, numbers or 2-5",
         .text = &asked.layout.columns, .value = "A,B"},
        {"exclude", "columns to leave out", .text = &asked.layout.excluded, .value = "A,B",
         .commands = "learn"},
        {"drop-incomplete", "leave out the rows that lack a variable's value",
         .flag = &asked.layout.drops_incomplete, .commands = "learn"},
        {0}};
    const program_description program = {"gears-chordal",
                                         summary,
                                         options,
                                         .has_gpu_path = true,
                                         .takes_seed = true,
                                         .operands = "COMMAND FILE",
                                         .most_operands = 2,
                                         .commands = commands};
    asked.common = program_start(&program, argc, argv);
    asked.path = asked.common.operands[1];
    return asked;
}

int main(int argc, char **argv) {
    request asked = read_options(argc, argv);
    const char *command = asked.common.command;
    if (!asked.path) {
        program_fail(EXIT_BAD_INPUT, "%s needs a FILE; try --help", command);
    }
    if (asked.common.device == DEVICE_CUDA && !is_one_of(command, "moves|learn")) {
        program_fail(EXIT_BAD_INPUT, "%s does not take --device cuda; try --help", command);
    }
    if (asked.pairs && strcmp(asked.pairs, "-") == 0 && strcmp(asked.path, "-") == 0) {
        program_fail(EXIT_BAD_INPUT, "the graph and the pairs cannot both be standard input");
    }
    output_keep_apart(asked.dot_path, asked.path);
    asked.dot = asked.dot_path ? output_open(asked.dot_path) : NULL;
    asked.runtime = program_runtime(&asked.common);
    asked.scope = gears_runtime_scope(asked.runtime);
    if (strcmp(command, "learn") == 0) {
        run_learn(&asked);
    } else if (strcmp(command, "check") == 0) {
        run_on_graph(&asked, run_check);
    } else {
        run_on_graph(&asked, strcmp(command, "moves") == 0 ? run_moves : run_complete);
    }
    if (asked.dot) {
        output_commit(asked.dot);
    }
    program_flush();
    program_check(gears_runtime_destroy(asked.runtime));
    return EXIT_SUCCESS;
}

#include "chordal/commands/commands.h"
#include "common/gpu.h"
#include "common/numbers.h"

#include <stdlib.h>

static void print_text(const observations *data, const ranking *best) {
    printf("%u variables, %zu rows\n", data->variables, data->rows);
    for (size_t rank = 0; rank < best->count; rank++) {
        const model *next = &best->items[rank];
        printf("\nmodel %zu: log score %.6f, %zu edge%s\n", rank + 1, next->score,
               next->edges.count, next->edges.count == 1 ? "" : "s");
        EACH_ITEM (const edge, pair, next->edges) {
            char *one = quote_name(data->names[pair->one], " ");
            char *other = quote_name(data->names[pair->other], " ");
            printf("  %s -- %s\n", one, other);
            free(one);
            free(other);
        }
    }
}

static void print_json(json_t *result, const observations *data, const ranking *best,
                       uint64_t iterations) {
    json_t *models = json_array();
    EACH_ITEM (const model, next, *best) {
        json_t *edges = json_array();
        EACH_ITEM (const edge, pair, next->edges) {
            program_append(edges,
                           json_pack("[ss]", data->names[pair->one], data->names[pair->other]));
        }
        program_append(models, json_pack("{sf so}", "log_score", next->score, "edges", edges));
    }
    json_t *found = json_pack("{sI si sI so}", "iterations", (json_int_t)iterations, "variables",
                              data->variables, "rows", (json_int_t)data->rows, "models", models);
    program_print_json(program_extend(result, found), 15);
}

static void write_dot(FILE *dot, const observations *data, const model *best) {
    fprintf(dot, "graph model {\n    label=\"log score %.6f\";\n", best->score);
    for (uint32_t variable = 0; variable < data->variables; variable++) {
        fprintf(dot, "    %u", variable);
        write_label(dot, data->names, "", &variable, 1);
    }
    EACH_ITEM (const edge, pair, best->edges) {
        fprintf(dot, "    %u -- %u;\n", pair->one, pair->other);
    }
    fputs("}\n", dot);
}

/* A move leaves so few gains to be worked out that a trip to a GPU costs more than they do. */
void run_learn(const request *asked) {
    double prior = 0;
    if (number_parse(asked->edge_prior, (decimal_marks){0}, &prior) || prior <= 0 || prior >= 1) {
        program_fail(EXIT_BAD_INPUT, "--edge-prior: '%s' is not a number above 0 and below 1",
                     asked->edge_prior);
    }
    observations data = read_observations(asked->path, asked->layout);
    search_settings settings = asked->search;
    settings.seed = asked->common.seed;
    settings.on =
        program_choose(&asked->common, asked->runtime, lack_of_kernels(chordal_gain_ptx), false);
    scorer judge = scorer_make(asked->scope, &data, prior);
    ranking best = search_models(asked->scope, &judge, &settings);
    if (asked->dot) {
        write_dot(asked->dot, &data, best.items);
    }
    if (asked->common.json) {
        print_json(program_describe(asked->runtime, settings.on), &data, &best,
                   settings.iterations);
    } else {
        print_text(&data, &best);
    }
    ranking_free(&best);
    arena_free(&judge.memory);
    arena_free(&data.memory);
}

#include "chordal/commands/report.h"
#include "chordal/learn/search.h"
#include "chordal/learn/survey.h"
#include "common/gpu.h"

#include <stdlib.h>

static void print_text(const observations *data, const ranking *best) {
    printf("%u variables, %zu rows\n", data->variables, data->rows);
    for (size_t rank = 0; rank < best->count; rank++) {
        const model *next = &best->models[rank];
        printf("\nmodel %zu: log score %.6f, %zu edge%s\n", rank + 1, next->score, next->count,
               next->count == 1 ? "" : "s");
        for (const edge *pair = next->edges; pair < next->edges + next->count; pair++) {
            char *one = quote_name(data->names[pair->one], " ");
            char *other = quote_name(data->names[pair->other], " ");
            printf("  %s -- %s\n", one, other);
            free(one);
            free(other);
        }
    }
}

static void print_json(json_t *result, const observations *data, const ranking *best) {
    json_t *models = json_array();
    for (const model *next = best->models; next < best->models + best->count; next++) {
        json_t *edges = json_array();
        for (const edge *pair = next->edges; pair < next->edges + next->count; pair++) {
            program_append(edges,
                           json_pack("[ss]", data->names[pair->one], data->names[pair->other]));
        }
        program_append(models, json_pack("{sf so}", "log_score", next->score, "edges", edges));
    }
    json_object_update_new(result, json_pack("{si sI so}", "variables", data->variables, "rows",
                                             (json_int_t)data->rows, "models", models));
    program_print_json(result, 15);
}

static void write_dot(FILE *dot, const observations *data, const model *best) {
    fprintf(dot, "graph model {\n    label=\"log score %.6f\";\n", best->score);
    for (uint32_t variable = 0; variable < data->variables; variable++) {
        fprintf(dot, "    %u [label=\"", variable);
        write_dot_text(dot, data->names[variable]);
        fputs("\"];\n", dot);
    }
    for (const edge *pair = best->edges; pair < best->edges + best->count; pair++) {
        fprintf(dot, "    %u -- %u;\n", pair->one, pair->other);
    }
    fputs("}\n", dot);
}

/* A move leaves so few gains to be worked out that a trip to a GPU costs more than they do. */
void run_learn(const request *asked, gears_runtime *runtime) {
    gears_scope *scope = gears_runtime_scope(runtime);
    observations data = read_observations(asked->path, asked->layout);
    search_settings settings = {
        asked->chains, asked->iterations, asked->top, asked->common.seed,
        program_choose(&asked->common, runtime, lack_of_kernels(chordal_gain_ptx), false)};
    scorer judge = scorer_make(scope, &data, asked->edge_prior);
    ranking best = search_models(scope, &judge, &settings);
    if (asked->dot) {
        write_dot(asked->dot, &data, &best.models[0]);
    }
    if (asked->common.json) {
        json_t *result = program_describe(runtime, settings.on);
        json_object_set_new(result, "iterations", json_integer((json_int_t)settings.iterations));
        print_json(result, &data, &best);
    } else {
        print_text(&data, &best);
    }
    ranking_free(&best);
    scorer_free(&judge);
    observations_free(&data);
}

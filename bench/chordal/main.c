/* Counts all the moves of a generated chordal graph: in a plain serial loop, as gears-chordal does
 * on the cores, and on the GPU. The sides take turns, and their counts must agree. A test of
 * chordality for each pair is timed on a sample, and scaled. */
#include "chordal/generate.h"
#include "chordal/moves.h"
#include "chordal/numbering.h"
#include "common/files.h"
#include "common/gpu.h"
#include "common/random.h"
#include "measure.h"

#include <stdlib.h>

typedef enum {
    SERIAL_NUMBER,
    SERIAL_COUNT,
    CPU_NUMBER,
    CPU_COUNT,
    GPU_COUNT,
    STAGES
} stage;

static const char *const stage_keys[STAGES] = {"serial_number_ms", "serial_count_ms",
                                               "cpu_number_ms", "cpu_count_ms", "gpu_count_ms"};

typedef struct {
    gears_scope *scope;
    graph input;
    timings runs[STAGES];
    uint64_t deletable; /* by the serial loop */
    uint64_t addable;
    bool agrees;
} bench_state;

static gears_time started(void) {
    gears_time time = {0};
    gears_time_start(&time);
    return time;
}

static void stop(timings *runs, gears_time time) {
    gears_time_stop(&time);
    timings_add(runs, time);
}

static bool number_serially(const graph *input, numbering *order) {
    *order = numbering_make(input);
    numbering_pack(order, 0, input->vertices);
    return numbering_find_flaw(order, 0, input->vertices) == NO_VERTEX;
}

static void run_serially(bench_state *bench) {
    gears_time time = started();
    numbering order;
    bench->agrees &= number_serially(&bench->input, &order);
    stop(&bench->runs[SERIAL_NUMBER], time);
    time = started();
    uint64_t deletable = 0;
    uint64_t addable = 0;
    for (uint32_t position = 0; position < bench->input.vertices; position++) {
        deletable += find_deletable(&order.tables, position, (row_share){0, 1}, NULL);
    }
    for (uint32_t number = 0; number < order.clique_count; number++) {
        const clique *home = &order.tables.cliques[number];
        uint64_t each =
            home->component + find_addable(&order.tables, number, (row_share){0, 1}, NULL);
        addable += each * (home[1].first - home->first);
    }
    stop(&bench->runs[SERIAL_COUNT], time);
    bench->deletable = deletable;
    bench->addable = addable;
    arena_free(&order.memory);
}

/* On the GPU this has the copies both ways. */
static void count_on(bench_state *bench, const numbering *order, gears_processor on) {
    gears_time time = started();
    move_set moves = count_moves(bench->scope, order, on);
    stop(&bench->runs[on == GEARS_CPU ? CPU_COUNT : GPU_COUNT], time);
    bench->agrees &= moves.kinds[DELETIONS].moves == bench->deletable &&
                     moves.kinds[ADDITIONS].moves == bench->addable;
    arena_free(&moves.memory);
}

static void run_on_gears(bench_state *bench, gears_processor on) {
    gears_time time = started();
    analysis found = analyse(bench->scope, &bench->input);
    stop(&bench->runs[CPU_NUMBER], time);
    count_on(bench, &found.order, GEARS_CPU);
    if (on == GEARS_CUDA) {
        count_on(bench, &found.order, GEARS_CUDA);
    }
    arena_free(&found.order.memory);
}

static graph toggled(const graph *input, edge pair) {
    edge *edges = program_allocate(input->edges + 1, sizeof *edges);
    size_t count = 0;
    for (uint32_t vertex = 0; vertex < input->vertices; vertex++) {
        for (uint32_t index = input->starts[vertex]; index < input->starts[vertex + 1]; index++) {
            uint32_t other = input->neighbours[index];
            if (vertex < other && (vertex != pair.one || other != pair.other)) {
                edges[count++] = (edge){vertex, other};
            }
        }
    }
    edges[count] = pair;
    graph result = graph_make(input->vertices, edges, count + (count == input->edges));
    free(edges);
    return result;
}

/* Returns the seconds that all pairs would take. Only the tests are timed, and not the making of
 * their graphs. The pairs are two steps apart or fewer, since nearly no others are legal. */
static double test_each_pair(bench_state *bench, uint64_t seed) {
    const graph *input = &bench->input;
    analysis found = analyse(bench->scope, input);
    timings runs = {0};
    while (runs.count < 9) {
        uint32_t one = (uint32_t)(random_next(&seed) % input->vertices);
        uint32_t other = one;
        for (uint64_t steps = 1 + runs.count % 2; steps > 0; steps--) {
            other = input->neighbours[input->starts[other] +
                                      random_next(&seed) % graph_degree(input, other)];
        }
        if (one == other) {
            continue;
        }
        pair_question pair = question_for(&found.order, (edge){one, other});
        answer_pair(&found.order.tables, &pair);
        graph changed = toggled(input, edge_in_order(one, other));
        gears_time time = started();
        numbering order;
        bench->agrees &= number_serially(&changed, &order) == pair.is_legal;
        stop(&runs, time);
        arena_free(&order.memory);
        graph_free(&changed);
    }
    arena_free(&found.order.memory);
    return timings_median(&runs) / 1e3 * input->vertices * (input->vertices - 1) / 2;
}

static void write_graph(const graph *input, const char *path) {
    FILE *stream = output_open(path);
    graph_print(stream, input);
    output_commit(stream);
}

/* The first round, which loads the kernels, is not counted. */
static json_t *compare(bench_state *bench, gears_processor on, uint64_t repeats, uint64_t seed) {
    for (uint64_t repeat = 0; repeat <= repeats; repeat++) {
        run_serially(bench);
        run_on_gears(bench, on);
        for (size_t index = 0; repeat == 0 && index < STAGES; index++) {
            bench->runs[index].count = 0;
        }
    }
    json_t *result =
        json_pack("{si si sI sI}", "vertices", bench->input.vertices, "edges", bench->input.edges,
                  "deletable", (json_int_t)bench->deletable, "addable", (json_int_t)bench->addable);
    for (size_t index = 0; index < STAGES && bench->runs[index].count > 0; index++) {
        json_object_set_new(result, stage_keys[index],
                            json_real(timings_median(&bench->runs[index])));
    }
    json_object_set_new(result, "test_each_pair_s", json_real(test_each_pair(bench, seed)));
    json_object_set_new(result, "verified", json_boolean(bench->agrees));
    return result;
}

int main(int argc, char **argv) {
    uint64_t vertices = 20000;
    uint64_t width = 8;
    uint64_t hubs = MAX_VERTICES;
    uint64_t repeats = 7;
    const char *output = NULL;
    const program_option options[] = {
        {"vertices", "vertices (default 20000)", &vertices, 3, .most = MAX_VERTICES},
        {"width", "the most that a new vertex is joined to (default 8)", &width, 1, .most = 4096},
        {"hubs", "the first vertices, at which new ones are attached (default: all)", &hubs, 1,
         .most = MAX_VERTICES},
        {"repeats", "runs of each side (default 7)", &repeats, 1, .most = MAX_REPEATS},
        {"output", "also write the graph, as PACE .gr", .text = &output},
        {0}};
    const program_description program = {"gears-bench-chordal", "Times the counting of moves.",
                                         options, .has_gpu_path = true, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime *runtime = program_runtime(&settings);
    gears_processor on =
        program_choose(&settings, runtime, lack_of_kernels(chordal_moves_ptx), true);
    on = program_fall_back(&settings, runtime, on, (gpu_needs){.ptx = chordal_moves_ptx});
    bench_state bench = {
        gears_runtime_scope(runtime),
        generate_chordal((uint32_t)vertices, (uint32_t)width, (uint32_t)hubs, settings.seed),
        .agrees = true};
    if (output) {
        write_graph(&bench.input, output);
    }
    json_t *figures = compare(&bench, on, repeats, settings.seed);
    json_t *result = program_describe(runtime, on);
    json_object_update_new(result, figures);
    program_check(gears_runtime_destroy(runtime));
    graph_free(&bench.input);
    return program_finish(&settings, result);
}

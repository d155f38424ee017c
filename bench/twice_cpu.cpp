/* twice on the cores: Gears beside oneTBB's parallel_for, in turns, with the same body, memory,
 * number of pieces and number of threads. */
#include "measure.h"
#include "twice/body.h"
#include "twice/graph.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <chrono>
#include <thread>

namespace {

/* With a grain of 1 the simple partitioner makes exactly one task for each piece. */
void run_tbb(uint32_t *values, size_t length, size_t pieces) {
    tbb::parallel_for(
        size_t{0}, pieces,
        [=](size_t piece) {
            size_t begin = piece * length / pieces;
            twice_vectorised(values + begin, (piece + 1) * length / pieces - begin);
        },
        tbb::simple_partitioner());
}

/* Each run starts from fresh values, with the threads of both sides asleep. The array is on the
 * host and no task is pending, so it needs no acquiring. */
template <typename Run>
bool measure(timings *runs, uint32_t *values, size_t length, Run run) {
    fill_values(values, length);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    gears_time time = {};
    gears_time_start(&time);
    run();
    gears_time_stop(&time);
    timings_add(runs, time);
    return values_are_doubled(values, length, 1);
}

uint32_t *make_array(twice_graph *graph, size_t length) {
    gears_data data = {};
    data.kind = GEARS_ARRAY;
    data.array = {nullptr, sizeof(uint32_t), 1, length, 0, GEARS_HOST};
    program_check(gears_create(graph->scope, &data, &graph->array));
    program_check(gears_acquire(graph->scope, gears_write(graph->array), GEARS_FOREVER, nullptr));
    program_check(gears_release(graph->scope, graph->array));
    program_check(twice_slice(graph));
    return static_cast<uint32_t *>(gears_data_of(graph->array)->array.pointer);
}

} // namespace

int main(int argc, char **argv) {
    uint64_t length = 1 << 27;
    uint64_t tasks = 2048;
    uint64_t repeats = 21;
    const program_option options[] = {
        {"length", "elements (default 2^27)", &length, 1, INT32_MAX, nullptr},
        {"tasks", "pieces (default 2048)", &tasks, 1, 1 << 20, nullptr},
        {"repeats", "runs of each side (default 21)", &repeats, 1, MAX_REPEATS, nullptr},
        {}};
    const program_description program = {"gears-bench-twice-cpu", "Times twice beside oneTBB.",
                                         options, false, false};
    program_settings settings = program_start(&program, argc, argv);
    check_array_size(length, tasks);
    gears_runtime *runtime = program_runtime(&settings);
    size_t workers = gears_runtime_workers(runtime);
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers);
    twice_graph graph = {gears_runtime_scope(runtime), nullptr, tasks, GEARS_CPU};
    uint32_t *values = make_array(&graph, length);

    timings gears = {};
    timings peer = {};
    bool verified = true;
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        verified &=
            measure(&gears, values, length, [&] { program_check(twice_run(&graph, 1, true)); });
        verified &= measure(&peer, values, length, [&] { run_tbb(values, length, tasks); });
    }
    gears_runtime_destroy(runtime);

    json_t *result =
        json_pack("{sI sI sI sb}", "workers", static_cast<json_int_t>(workers), "length",
                  static_cast<json_int_t>(length), "tasks", static_cast<json_int_t>(tasks),
                  "verified", static_cast<int>(verified));
    double bytes = 2.0 * sizeof(uint32_t) * static_cast<double>(length);
    double gears_ms = timings_report(result, "gears", &gears, bytes);
    double peer_ms = timings_report(result, "tbb", &peer, bytes);
    json_object_set_new(result, "ratio", json_real(peer_ms / gears_ms));
    return program_finish(&settings, result);
}

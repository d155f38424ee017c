/* twice in 2,048 tasks a round, with the data on the GPU throughout: submitted, beside launches by
 * hand on four streams; and recorded, beside the fastest of several shapes of CUDA graph. Kernels
 * set the array to ones before every run, and afterwards count the elements that are right. */
#include "gpu/hand.h"
#include "twice/graph.h"

extern const char bench_ptx[];

enum {
    SLICES = 2048,
    MOST_ROUNDS = 30, /* below 32, an element tells how often it was doubled */
    BLOCK = 256,
    ELEMENTS_PER_BLOCK = 4 * BLOCK,
    COUNTING_BLOCKS = 256,
    STREAMS = 4,
    SHORTEST_GRAPH = 64,
    MOST_LANES = 16
};

static uint64_t rounds = MOST_ROUNDS;

/* A round is cut into graphs of so many nodes. A *lane* is a chain of needless edges, without which
 * the driver runs a wide graph several times more slowly. */
typedef struct {
    size_t nodes;
    size_t lanes;
} graph_shape;

static const graph_shape shapes[] = {
    {SHORTEST_GRAPH, 4}, {256, 4}, {256, MOST_LANES}, {512, 8}, {SLICES, 8}, {SLICES, MOST_LANES}};

enum {
    SHAPES = sizeof shapes / sizeof *shapes
};

/* ---- By hand. */

typedef struct {
    CUfunction twice;
    CUfunction fill;
    CUfunction count;
    CUstream streams[STREAMS];
    CUdeviceptr values;
    CUdeviceptr total;
    size_t slice_length;
    CUgraphExec graphs[SHAPES][SLICES / SHORTEST_GRAPH];
    size_t shape; /* that is being timed */
} by_hand;

static unsigned blocks_for(size_t length, size_t per_block) {
    return (unsigned)((length + per_block - 1) / per_block);
}

static CUdeviceptr address_of(const by_hand *hand, size_t slice) {
    return hand->values + slice * hand->slice_length * sizeof(uint32_t);
}

static hand_launch twice_launch(const by_hand *hand, void **parameters) {
    return (hand_launch){hand->twice, blocks_for(hand->slice_length, ELEMENTS_PER_BLOCK), BLOCK,
                         parameters};
}

static void wait_for_streams(const by_hand *hand) {
    for (size_t stream = 0; stream < STREAMS; stream++) {
        check(driver.cuStreamSynchronize(hand->streams[stream]));
    }
}

/* A slice keeps to one stream, which orders its rounds. */
static void streams_by_hand(void *state) {
    by_hand *hand = state;
    CUdeviceptr address = 0;
    void *parameters[] = {&address, &hand->slice_length};
    const hand_launch launch = twice_launch(hand, parameters);
    for (size_t index = 0; index < rounds * SLICES; index++) {
        address = address_of(hand, index % SLICES);
        hand_send(&launch, hand->streams[index % STREAMS]);
    }
    wait_for_streams(hand);
}

static CUgraphExec build_graph(by_hand *hand, graph_shape shape, size_t first_slice) {
    CUdeviceptr address = 0;
    void *parameters[] = {&address, &hand->slice_length};
    const hand_launch launch = twice_launch(hand, parameters);
    CUgraphNode lane_ends[MOST_LANES] = {NULL};
    CUgraph graph = hand_graph_begin();
    for (size_t node = 0; node < shape.nodes; node++) {
        CUgraphNode *end = &lane_ends[node % shape.lanes];
        address = address_of(hand, first_slice + node);
        *end = hand_graph_add(graph, &launch, end, *end ? 1 : 0);
    }
    return hand_graph_end(graph);
}

static void graphs_by_hand(void *state) {
    const by_hand *hand = state;
    for (size_t round = 0; round < rounds; round++) {
        for (size_t index = 0; index < SLICES / shapes[hand->shape].nodes; index++) {
            check(driver.cuGraphLaunch(hand->graphs[hand->shape][index],
                                       hand->streams[index % STREAMS]));
        }
    }
    wait_for_streams(hand);
}

static void prepare_hand(by_hand *hand, size_t slice_length) {
    *hand = (by_hand){.twice = hand_kernel(twice_ptx, "twice"),
                      .fill = hand_kernel(bench_ptx, "fill_with_ones"),
                      .count = hand_kernel(bench_ptx, "count_equal"),
                      .values = hand_allocate(NULL, SLICES * slice_length * sizeof(uint32_t)),
                      .total = hand_allocate(NULL, sizeof(uint32_t)),
                      .slice_length = slice_length};
    for (size_t stream = 0; stream < STREAMS; stream++) {
        hand->streams[stream] = hand_stream();
    }
    for (size_t shape = 0; shape < SHAPES; shape++) {
        for (size_t index = 0; index < SLICES / shapes[shape].nodes; index++) {
            hand->graphs[shape][index] =
                build_graph(hand, shapes[shape], index * shapes[shape].nodes);
        }
    }
}

/* Returns whether the result is right. */
static bool time_by_hand(timings *runs, by_hand *hand, contest_job *job) {
    size_t length = SLICES * hand->slice_length;
    uint32_t total = 0;
    hand_upload(hand->total, &total, sizeof total);
    hand_send(&(hand_launch){hand->fill, blocks_for(length, BLOCK), BLOCK,
                             (void *[]){&hand->values, &length}},
              hand->streams[0]);
    wait_for_streams(hand);
    time_job(runs, hand, job);
    void *parameters[] = {&hand->total, &hand->values, &length, &(uint32_t){1U << rounds}};
    hand_send(&(hand_launch){hand->count, COUNTING_BLOCKS, BLOCK, parameters}, hand->streams[0]);
    wait_for_streams(hand);
    check(driver.cuMemcpyDtoH(&total, hand->total, sizeof total));
    return total == length;
}

/* ---- On Gears. */

typedef struct {
    twice_graph graph;
    gears_gear *slices[SLICES];
    gears_gear *total;
    gears_graph *round;
} on_gears;

static const gears_cuda_task twice_on_gpu = {
    .kernel = "twice", .image = twice_ptx, .elements_per_thread = ELEMENTS_PER_BLOCK / BLOCK};
static gears_code twice_code = {.name = "twice", .cuda = &twice_on_gpu};

static const gears_cuda_task fill_on_gpu = {.kernel = "fill_with_ones", .image = bench_ptx};
static gears_code fill_code = {.name = "fill", .cuda = &fill_on_gpu};

static const gears_cuda_task count_on_gpu = {.kernel = "count_equal",
                                             .image = bench_ptx,
                                             .grid = {COUNTING_BLOCKS},
                                             PARAMETERS(FROM_SLOT(POINTER, 0),
                                                        FROM_SLOT(POINTER, 1), FROM_SLOT(LENGTH, 1),
                                                        {GEARS_CUDA_FRAME, 0, sizeof(uint32_t)})};
static gears_code count_code = {
    .name = "count", .cuda = &count_on_gpu, .frame_size = sizeof(uint32_t)};

static void submit_round(gears_scope *scope, const on_gears *job, gears_code *code, unsigned mode) {
    for (size_t slice = 0; slice < SLICES; slice++) {
        gears_task task = {
            .code = code, .on = GEARS_CUDA, GEARS_USES(gears_use(job->slices[slice], mode))};
        program_check(gears_submit(scope, &task));
    }
}

/* The example's own code, which names each slice by its key. */
static void submit_by_key(void *state) {
    const on_gears *job = state;
    program_check(twice_run(&job->graph, rounds, false));
}

static void submit_by_handle(void *state) {
    const on_gears *job = state;
    for (size_t round = 0; round < rounds; round++) {
        submit_round(job->graph.scope, job, &twice_code, GEARS_UPDATE);
    }
    program_check(gears_wait(job->graph.scope, GEARS_FOREVER));
}

static void replay_rounds(void *state) {
    const on_gears *job = state;
    for (size_t round = 0; round < rounds; round++) {
        program_check(gears_replay(job->graph.scope, job->round));
    }
    program_check(gears_wait(job->graph.scope, GEARS_FOREVER));
}

static void prepare_gears(on_gears *job, gears_runtime *runtime, size_t length) {
    gears_scope *scope = gears_runtime_scope(runtime);
    job->graph = (twice_graph){.scope = scope, .slices = SLICES, .on = GEARS_CUDA};
    program_check(gears_create(scope, GEARS_VECTOR(uint32_t, NULL, length), &job->graph.array));
    program_check(gears_create(scope, GEARS_VECTOR(uint32_t, &(uint32_t){0}, 1), &job->total));
    program_check(twice_slice(&job->graph));
    for (size_t key = 0; key < SLICES; key++) {
        program_check(gears_find(scope, key, &job->slices[key]));
    }
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(runtime, &recorder));
    submit_round(recorder, job, &twice_code, GEARS_UPDATE);
    program_check(gears_record_end(recorder, &job->round));
}

/* Returns whether the result is right. */
static bool time_on_gears(timings *runs, on_gears *job, contest_job *form) {
    gears_scope *scope = job->graph.scope;
    submit_round(scope, job, &fill_code, GEARS_WRITE);
    program_check(gears_wait(scope, GEARS_FOREVER));
    time_job(runs, job, form);
    program_run(scope,
                &(gears_task){&count_code, &(uint32_t){1U << rounds}, .on = GEARS_CUDA,
                              GEARS_USES(gears_update(job->total), gears_read(job->graph.array))});
    uint32_t *total = program_acquire(scope, gears_update(job->total));
    bool is_right = *total == gears_data_of(job->graph.array)->array.columns;
    *total = 0;
    program_check(gears_release(scope, job->total));
    return is_right;
}

/* ---- Both. */

typedef struct {
    timings by_key;
    timings by_handle;
    timings recorded;
    timings streams;
    timings graphs[SHAPES];
} all_timings;

static bool take_turns(all_timings *runs, on_gears *job, by_hand *hand) {
    bool verified = time_on_gears(&runs->by_key, job, submit_by_key);
    verified &= time_by_hand(&runs->streams, hand, streams_by_hand);
    verified &= time_on_gears(&runs->by_handle, job, submit_by_handle);
    verified &= time_on_gears(&runs->recorded, job, replay_rounds);
    for (hand->shape = 0; hand->shape < SHAPES; hand->shape++) {
        verified &= time_by_hand(&runs->graphs[hand->shape], hand, graphs_by_hand);
    }
    return verified;
}

static json_t *report(all_timings *runs) {
    const double divisor = (double)rounds * SLICES / 1000.0;
    size_t best = fastest_of(runs->graphs, SHAPES);
    json_t *result = json_object();
    contest_report(result, "submitted", &(contest){runs->by_key, runs->streams}, "us", divisor);
    contest_report(result, "submitted_by_handle", &(contest){runs->by_handle, runs->streams}, "us",
                   divisor);
    contest_report(result, "recorded", &(contest){runs->recorded, runs->graphs[best]}, "us",
                   divisor);
    json_object_set_new(
        result, "best_graph",
        json_sprintf("%zu nodes in %zu lanes", shapes[best].nodes, shapes[best].lanes));
    return result;
}

int main(int argc, char **argv) {
    uint64_t slice_length = 1 << 16;
    uint64_t repeats = 11;
    const program_option options[] = {
        {"slice", "elements of a slice (default 2^16)", &slice_length, 1, .most = 1 << 20},
        {"rounds", "in each run (default 30)", &rounds, 1, .most = MOST_ROUNDS},
        {"repeats", "runs of each side (default 11)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-slices", "Times twice in 2,048 tasks beside hand-written streams and graphs.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime *runtime = hand_start(&settings);
    by_hand hand;
    on_gears job;
    prepare_hand(&hand, slice_length);
    prepare_gears(&job, runtime, SLICES * slice_length);
    all_timings runs = {0};
    bool verified = true;
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        verified &= take_turns(&runs, &job, &hand);
    }
    return hand_finish(&settings, runtime, report(&runs), verified);
}

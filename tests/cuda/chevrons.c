/* A <<<>>> call of the CUDA runtime inside a recorded CUDA graph. It needs a real GPU. */
#include "cuda/graphs/recording.h"

#include "chevrons.h"

static int append_two(gears_context *ctx, const gears_cuda_call *call) {
    runs++;
    int error = append_with_chevrons(call->arrays[0].pointer, 2, call->stream);
    return error ? gears_fail(ctx, "the CUDA runtime's error %d", error) : gears_exit(ctx);
}

/* A replay appends 2, adds 1, and appends 4. The contribution's finisher is first needed in the
 * CUDA graph, so its module is loaded during the capture. */
TEST(a_call_with_chevrons_is_captured_once_and_replayed) {
    static const gears_cuda_task launch = {.function = append_two, .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code with_chevrons = {.name = "with_chevrons", .cuda = &launch};
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &with_chevrons, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_reduce(number, GEARS_SUM(int64_t))));
    RECORD(recorder, GPU_DIGIT(4, 0), GEARS_USES(gears_update(number)));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 1);
    replay_and_wait(graph, 3);
    REQUIRE(runs == 2 && gpu_info(0).graphs == 3);
    ck_assert_int_eq(read_number(number, 0), 34343434);
    finish_runtime();
}

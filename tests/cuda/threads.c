/* The double runs a kernel's source as a GPU would, and shows up its mistakes. */
#include "gpu.h"

#include "double/double.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCK = 256,
    LENGTH = 2 * BLOCK + 88
};

/* What the last launch made of 0, 1, 2 and so on. */
static int64_t values[LENGTH];

/* The frame of a task that launches. */
typedef struct {
    gears_cuda_task launch;
    int32_t factor;
    int64_t numbers[8];
} launch_frame;

static void run_launch(launch_frame frame) {
    for (int64_t index = 0; index < LENGTH; index++) {
        values[index] = index;
    }
    frame.launch.image = kernels_ptx;
    start_runtime(1);
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, values, LENGTH), NULL, NULL, &gear));
    SUBMIT(.code = &launch_and_exit, .arguments = &frame, .argument_size = sizeof frame,
           GEARS_USES(gears_update(gear)));
    REQUIRE_OK(gears_destroy(scope, gear));
    finish_runtime();
}

static void run_kernel(const char *kernel, uint32_t blocks, uint32_t threads) {
    run_launch((launch_frame){.launch = {kernel, .grid = {blocks}, .block = {threads}}});
}

static size_t count_unreversed(void) {
    size_t count = 0;
    for (int64_t index = 0; index < LENGTH; index++) {
        int64_t first = index / BLOCK * BLOCK;
        int64_t end = first + BLOCK < LENGTH ? first + BLOCK : LENGTH;
        count += values[index] != end - 1 - (index - first);
    }
    return count;
}

TEST_EACH(a_barrier_waits_for_every_thread_that_has_not_ended, 3) {
    double_seed((uint64_t)_i);
    run_kernel("reverse", 3, BLOCK);
    ck_assert_uint_eq(count_unreversed(), 0);
}

TEST_EACH(a_missing_barrier_gives_a_wrong_result, 3) {
    double_seed((uint64_t)_i);
    run_kernel("reverse_without_barrier", 3, BLOCK);
    ck_assert_uint_ge(count_unreversed(), LENGTH / 4);
}

#if !SHARED_IS_GUARDED
TEST(each_block_finds_garbage_in_shared_memory) {
    run_kernel("peek_at_shared", 2, BLOCK);
    for (int index = 0; index < 2 * BLOCK; index++) {
        REQUIRE(values[index] < 0);
    }
}
#endif

TEST(lanes_shuffle_and_vote_within_their_warp_and_mask) {
    run_kernel("use_warps", 1, 62);
    for (int64_t own = 0; own < 62; own += own == 29 ? 3 : 1) {
        const int64_t expected[] = {
            (own / 8 * 8 + 3) << 32, own % 32 < 2 ? own : own - 2, own | 1, own ^ 1,
            own % 2 ? 0xaa : 0x55,   own % 2 ? 0x55 : 0xaa};
        REQUIRE(memcmp(&values[6 * own], expected, sizeof expected) == 0);
    }
}

TEST(atomics_take_in_every_thread) {
    run_kernel("use_atomics", 2, 64);
    const int64_t expected[] = {INT64_C(64) * 63, -6, 6, (INT64_C(1) << 40) - 1};
    REQUIRE(memcmp(values, expected, sizeof expected) == 0);
}

TEST(a_struct_is_passed_by_value) {
    const gears_cuda_parameter parameters[] = {GEARS_CUDA_MEMBER(launch_frame, factor),
                                               GEARS_CUDA_MEMBER(launch_frame, numbers),
                                               {.source = GEARS_CUDA_POINTER}};
    run_launch((launch_frame){{"take_struct", .parameters = parameters, .parameter_count = 3},
                              -2,
                              {1, 2, 3, 4, 5, 6, 7, 8}});
    const int64_t expected[] = {-2, -4, -6, -8, -10, -12, -14, -16, 8};
    REQUIRE(memcmp(values, expected, sizeof expected) == 0);
}

static void require_abort(const char *kernel, const char *words) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        run_kernel(kernel, 1, BLOCK);
        _exit(0);
    }
    close(ends[1]);
    int status = 0;
    waitpid(child, &status, 0);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    char message[256] = "";
    REQUIRE(read(ends[0], message, sizeof message - 1) > 0);
    ck_assert_msg(strstr(message, kernel) && strstr(message, words), "%s", message);
}

TEST(a_barrier_that_some_threads_miss_aborts) {
    require_abort("part_at_barriers", "different barriers, on lines");
    require_abort("wait_for_each_other", "a barrier that others never reach");
}

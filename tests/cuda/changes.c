/* What the check finds in a launch's description and in its module. */
#include "factor.h"
#include "support/capture.h"

#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static char kernel_name[32];
static gears_cuda_parameter parameters[2];
static gears_cuda_task launch;
static gears_code multiply = {.name = "multiply", .cuda = &launch};
static factor_ptx ptx;
static gears_gear *number;

static void start(uint64_t flags) {
    start_runtime_with((gears_runtime_options){.workers = 2, .flags = flags});
    capture_begin();
    number = make_number(1);
    ptx = ptx_with_factor(2);
    snprintf(kernel_name, sizeof kernel_name, "multiply_by_factor");
    parameters[0] = (gears_cuda_parameter){.source = GEARS_CUDA_POINTER};
    parameters[1] = (gears_cuda_parameter){.source = GEARS_CUDA_LENGTH};
    launch = (gears_cuda_task){
        .kernel = kernel_name, .image = ptx.text, .parameters = parameters, .parameter_count = 2};
}

static int outcome_of_multiply(void) {
    SUBMIT(.code = &multiply, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    return gears_wait(scope, GEARS_FOREVER);
}

/* Requires that just one finding was printed, and that it has these words. */
static void finish_with_finding(const char *words) {
    finish_runtime();
    const char *printed = capture_end();
    REQUIRE(strstr(printed, "gears: check: task 'multiply' launches ") == printed);
    REQUIRE(strstr(printed, words) && strchr(printed, '\n')[1] == '\0');
}

static void finish_with_no_finding(void) {
    finish_runtime();
    ck_assert_str_eq(capture_end(), "");
}

/* ---- Descriptions. */

enum {
    KINDS_OF_CHANGE = 4
};

/* After each of these the kernel can still be launched. */
static void change_description(int kind) {
    if (kind == 0) {
        launch.grid[0] = 3;
    } else if (kind == 1) {
        parameters[1].source = GEARS_CUDA_COLUMNS;
    } else if (kind == 2) {
        launch.parameters = NULL;
        launch.parameter_count = 0;
    } else {
        launch.image = NULL;
        launch.module = module_with_factor(3);
    }
}

static void submit_behind_an_acquire(gears_processor on) {
    REQUIRE_OK(gears_acquire(scope, gears_update(number), GEARS_FOREVER, NULL));
    SUBMIT(.code = &multiply, .on = on, GEARS_USES(gears_update(number)));
    SUBMIT(.code = &multiply, .on = on, GEARS_USES(gears_update(number)));
}

TEST_EACH(a_description_that_changes_while_its_task_is_queued_is_found, 2 * KINDS_OF_CHANGE) {
    start(GEARS_RUNTIME_CHECK);
    submit_behind_an_acquire(_i % 2 ? GEARS_EITHER : GEARS_CUDA);
    change_description(_i / 2);
    REQUIRE_OK(gears_release(scope, number));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "task 'multiply' launches kernel 'multiply_by_factor' from a gears_cuda_task "
                  "that changed after the task was submitted");
    finish_with_finding("gears_cuda_launch");
}

TEST(a_name_that_is_overwritten_in_its_buffer_is_found) {
    start(GEARS_RUNTIME_CHECK);
    submit_behind_an_acquire(GEARS_CUDA);
    snprintf(kernel_name, sizeof kernel_name, "absent");
    REQUIRE_OK(gears_release(scope, number));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_DEVICE);
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_INVALID, "kernel 'absent' from a");
    REQUIRE(strstr(capture_end(), "changed after the task was submitted"));
}

TEST_EACH(a_description_that_changes_after_it_was_recorded_is_found, 2) {
    start(GEARS_RUNTIME_CHECK);
    gears_graph *graph = record_launches(&multiply, number, 1 + _i);
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    launch.grid[0] = 3;
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "the task was recorded");
    finish_with_finding("gears_cuda_launch");
}

TEST(a_description_that_changes_and_changes_back_during_a_recording_is_found) {
    start(GEARS_RUNTIME_CHECK);
    gears_scope *recorder = begin_recording();
    for (uint32_t task = 0; task < 3; task++) {
        launch.grid[0] = 1 + task % 2;
        RECORD(recorder, .code = &multiply, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "the task was recorded");
    finish_with_finding("gears_cuda_launch");
}

TEST(a_change_after_a_wait_or_to_a_description_that_is_copied_is_no_finding) {
    start(GEARS_RUNTIME_CHECK);
    for (int kind = 0; kind < KINDS_OF_CHANGE; kind++) {
        change_description(kind);
        REQUIRE_OK(outcome_of_multiply());
    }
    for (launch.grid[0] = 1; launch.grid[0] <= 2; launch.grid[0]++) {
        SUBMIT(.code = &launch_and_exit, .arguments = &launch, GEARS_USES(gears_update(number)));
    }
    ck_assert_int_eq(read_number(number, 0), 2L * 2 * 2 * 3 * 3 * 3);
    finish_with_no_finding();
}

/* ---- Images and files. */

TEST_EACH(other_bytes_at_an_image_s_address_run_the_old_kernel_and_the_check_says_so, 2) {
    start(_i ? GEARS_RUNTIME_CHECK : 0);
    REQUIRE_OK(outcome_of_multiply());
    REQUIRE_OK(outcome_of_multiply());
    ptx = ptx_with_factor(3);
    int status = outcome_of_multiply();
    ck_assert_int_eq(read_number(number, 0), 8);
    if (_i == 0) {
        REQUIRE_OK(status);
        finish_with_no_finding();
        return;
    }
    REQUIRE_ERROR(status, GEARS_ERROR_INVALID,
                  "an old kernel 'multiply_by_factor', since the image");
    finish_with_finding("gears_cuda_module_create");
}

enum {
    SHORT_IMAGE = 128 /* bytes */
};

static void write_short_image(char *image, int kind) {
    const char text[] = ".version 7.0";
    const Elf64_Ehdr cubin = {.e_ident = ELFMAG,
                              .e_shoff = sizeof cubin,
                              .e_shnum = 1,
                              .e_shentsize = SHORT_IMAGE - sizeof cubin};
    const unsigned char fatbin[16] = {0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0, SHORT_IMAGE - 16};
    if (kind == 0) {
        memcpy(image, text, sizeof text);
    } else if (kind == 1) {
        memcpy(image, &cubin, sizeof cubin);
    } else {
        memcpy(image, fatbin, sizeof fatbin);
    }
}

/* The first image crosses into a second page, which cannot be read once the short one is there. */
TEST_EACH(a_shorter_image_at_the_address_is_not_read_beyond_its_end, 3) {
    start(GEARS_RUNTIME_CHECK);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    char *image = pages + page - SHORT_IMAGE;
    launch.image = memcpy(image, &ptx, sizeof ptx);
    REQUIRE_OK(outcome_of_multiply());
    write_short_image(image, _i);
    REQUIRE(mprotect(pages + page, page, PROT_NONE) == 0);
    REQUIRE_ERROR(outcome_of_multiply(), GEARS_ERROR_INVALID, "changed after it was loaded");
    finish_with_finding("the image at its address");
    munmap(pages, 2 * page);
}

static void write_file(const char *path, unsigned factor) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(ptx_with_factor(factor).text, file) >= 0 && fclose(file) == 0);
}

TEST(a_file_is_a_finding_when_its_bytes_change_and_not_when_it_is_rewritten_or_removed) {
    start(GEARS_RUNTIME_CHECK);
    char path[] = "/tmp/gears-XXXXXX";
    close(mkstemp(path));
    launch.image = NULL;
    launch.file = path;
    for (int round = 0; round < 2; round++) {
        write_file(path, 2);
        REQUIRE_OK(outcome_of_multiply());
    }
    write_file(path, 3);
    int status = outcome_of_multiply();
    unlink(path);
    REQUIRE_ERROR(status, GEARS_ERROR_INVALID, path);
    REQUIRE_OK(outcome_of_multiply());
    finish_with_finding("gears_cuda_module_create");
}

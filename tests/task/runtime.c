/* Creating and destroying runtimes: several at once, with too few threads, after a fork, and in a
 * plugin. */
#include "support/tasks.h"
#include "support/watch.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(runtimes_in_one_process_are_apart) {
    start_runtime(1);
    gears_runtime *other = NULL;
    REQUIRE_OK(gears_runtime_create(&(gears_runtime_options){.workers = 3}, &other));
    gears_scope *there = gears_runtime_scope(other);
    REQUIRE(gears_runtime_of(there) == other && gears_runtime_workers(other) == 3);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &wait_at_gate);
    keep_number(1, 0);
    REQUIRE_OK(gears_keep(there, 1, NULL, 0));
    REQUIRE_ERROR(gears_acquire(there, gears_read(number), 0, NULL), GEARS_ERROR_INVALID,
                  "another runtime");
    REQUIRE_OK(gears_submit(there, &(gears_task){.code = &count_run}));
    REQUIRE_OK(gears_wait(there, GEARS_FOREVER));
    REQUIRE_OK(gears_runtime_destroy(other));
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

GEARS_CODE(finish_slowly, gears_no_frame, frame) {
    at_gate = 1;
    test_sleep_ms(30);
    SUBMIT(.code = &count_run);
    gate = 1;
    return gears_exit(ctx);
}

TEST(destroying_waits_for_a_running_segment_and_ends_acquisitions) {
    start_runtime(1);
    gears_gear *held = make_number(0);
    REQUIRE_OK(gears_acquire(scope, gears_write(held), GEARS_FOREVER, NULL));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(held)));
    SUBMIT(.code = &finish_slowly);
    test_await(&at_gate, 1);
    stop_runtime();
    ck_assert_int_eq(gate, 1);
}

TEST_EACH(a_thread_that_cannot_be_created_is_an_error_and_none_is_left, 4) {
    watch_fail_threads(_i);
    REQUIRE_ERROR(gears_runtime_create(&(gears_runtime_options){.workers = 4}, &runtime),
                  GEARS_ERROR_SYSTEM, "cannot start a gears-worker thread");
    REQUIRE(!runtime && watch_live_threads() == 0);
}

TEST(blocking_tasks_make_do_with_the_threads_that_they_can_have) {
    start_runtime(1);
    gears_task task = {.code = &count_run, .flags = GEARS_BLOCKING};
    watch_fail_threads(0);
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_SYSTEM, "gears-blocking");
    watch_fail_threads(1);
    for (int index = 0; index < 100; index++) {
        REQUIRE_OK(gears_submit(scope, &task));
    }
    finish_runtime();
    ck_assert_int_eq(runs, 100);
}

TEST(too_many_workers_are_refused) {
    REQUIRE_ERROR(gears_runtime_create(&(gears_runtime_options){.workers = SIZE_MAX}, &runtime),
                  GEARS_ERROR_LIMIT, "4096");
}

TEST(the_runtimes_own_scope_cannot_be_closed) {
    start_runtime(1);
    REQUIRE_ERROR(gears_scope_close(scope), GEARS_ERROR_INVALID, "closed by destroying it");
    SUBMIT(.code = &count_run);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_task_from_a_newer_program_is_refused_if_it_sets_what_is_new) {
    start_runtime(1);
    struct {
        gears_task known;
        size_t newer;
    } task = {{.code = &count_run}, 0};
    REQUIRE_OK(gears_submit_sized(scope, &task.known, sizeof task));
    task.newer = 1;
    REQUIRE_ERROR(gears_submit_sized(scope, &task.known, sizeof task), GEARS_ERROR_INVALID,
                  "does not know");
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

static gears_token *token;

GEARS_CODE(wait_for_token, gears_no_frame, frame) {
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &token));
    return gears_suspend(ctx, &count_run);
}

static bool inherited_runtime_refuses(gears_gear *number, gears_scope *recorder) {
    return gears_submit(scope, &(gears_task){.code = &count_run}) == GEARS_ERROR_FORKED &&
           gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_FORKED &&
           gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL) == GEARS_ERROR_FORKED &&
           gears_keep(scope, 1, NULL, 0) == GEARS_ERROR_FORKED &&
           gears_record_end(recorder, &(gears_graph *){NULL}) == GEARS_ERROR_FORKED &&
           gears_resume(token, NULL) == GEARS_ERROR_FORKED &&
           gears_runtime_destroy(runtime) == GEARS_ERROR_FORKED;
}

static bool new_runtime_works(void) {
    gears_runtime *own = NULL;
    return gears_runtime_create(NULL, &own) == GEARS_OK &&
           gears_submit(gears_runtime_scope(own), &(gears_task){.code = &count_run}) == GEARS_OK &&
           gears_wait(gears_runtime_scope(own), GEARS_FOREVER) == GEARS_OK && runs == 1 &&
           gears_runtime_destroy(own) == GEARS_OK;
}

/* ThreadSanitizer itself cannot start a thread after a fork from several. */
TEST(after_a_fork_the_old_runtime_refuses_and_a_new_one_works) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    SUBMIT(.code = &wait_for_token);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    pid_t child = fork();
    if (child == 0) {
        bool refuses = inherited_runtime_refuses(number, recorder);
        exit(refuses && (THREAD_SANITIZED || new_runtime_works()) ? 0 : 1);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    ck_assert_int_eq(status, 0);
    REQUIRE_OK(gears_resume(token, NULL));
    gate = 1;
    finish_runtime();
}

TEST(a_plugin_that_holds_the_library_is_loaded_run_and_unloaded_200_times) {
    for (int round = 0; round < 200; round++) {
        void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
        REQUIRE(plugin);
        int (*run)(void) = NULL;
        void *symbol = dlsym(plugin, "plugin_run");
        memcpy(&run, &symbol, sizeof run);
        REQUIRE(run && run() == 100);
        REQUIRE(dlclose(plugin) == 0 && !dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD));
    }
    pid_t child = fork(); /* it would crash in a handler that the plugin left behind */
    if (child == 0) {
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

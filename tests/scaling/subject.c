/* Jobs whose instructions costs.py counts under Callgrind, from each begin_count to the next
 * end_count. Each is done amid few unrelated things, and then amid many. */
#include <gears/gears.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEW = 300,
    MANY = 10 * FEW,
    ROUNDS = 50,
    THINGS_PER_THREAD = 10
};

static gears_runtime *runtime;
static gears_scope *scope;
static gears_gear *gears[MANY];
static int values[MANY];

static void expect(int status, int expected) {
    if (status != expected) {
        fprintf(stderr, "expected %d, and got %d: %s\n", expected, status, gears_last_error());
        exit(1);
    }
}

static void check(int status) {
    expect(status, GEARS_OK);
}

/* They print, so that they are calls which the compiler keeps apart. */
__attribute__((noinline)) static void begin_count(const char *job, size_t things) {
    printf("%s %zu", job, things);
}

__attribute__((noinline)) static void end_count(void) {
    putchar('\n');
}

GEARS_CODE(nothing, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(sleep_for_long, gears_no_frame, frame) {
    return gears_sleep(ctx, INT32_MAX, &nothing);
}

GEARS_CODE(have_sleeper, gears_no_frame, frame) {
    gears_spawn(ctx, &sleep_for_long, NULL);
    gears_submit(gears_scope_of(ctx), &(gears_task){.code = &nothing, GEARS_USES(gears_needs(0))});
    return gears_exit(ctx);
}

GEARS_CODE(have_sleepers, size_t, count) {
    for (size_t index = 0; index < *count; index++) {
        gears_spawn(ctx, &have_sleeper, NULL);
    }
    return gears_exit(ctx);
}

GEARS_CODE(cancel_children, gears_no_frame, frame) {
    check(gears_cancel_children(gears_scope_of(ctx)));
    return gears_exit(ctx);
}

GEARS_CODE(start_and_cancel, gears_no_frame, frame) {
    gears_spawn(ctx, &have_sleeper, NULL);
    return gears_suspend(ctx, &cancel_children);
}

static gears_scope *open_with(gears_task task) {
    gears_scope *opened = NULL;
    check(gears_scope_open(runtime, &opened));
    check(gears_submit(opened, &task));
    return opened;
}

static void ignore_release(void *unused) {
    (void)unused;
}

/* ---- The unrelated things. */

static void make_scopes_and_gears(size_t things) {
    for (size_t index = 0; index < things; index++) {
        open_with((gears_task){.code = &nothing, GEARS_USES(gears_needs(index % 2 ? index : 0))});
        check(gears_borrow(scope, GEARS_VALUE(int, &values[index]), ignore_release, NULL,
                           &gears[index]));
        check(gears_acquire(scope, gears_update(gears[index]), GEARS_FOREVER, NULL));
        expect(gears_acquire(scope, gears_read(gears[index]), 0, NULL), GEARS_ERROR_TIMEOUT);
    }
}

static _Atomic size_t threads_waiting;

static void *wait_for_last_promise(void *unused) {
    gears_scope *own = open_with((gears_task){.code = &nothing, GEARS_USES(gears_needs(2))});
    threads_waiting++;
    check(gears_wait(own, INT64_MAX));
    return unused;
}

/* ---- The jobs. */

static void close_a_scope(void) {
    check(gears_scope_close(open_with((gears_task){.code = &nothing})));
}

static void cancel_a_waiter(void) {
    gears_scope *own = open_with((gears_task){.code = &nothing, GEARS_USES(gears_needs(0))});
    check(gears_cancel(own));
    expect(gears_scope_close(own), GEARS_ERROR_CANCELLED);
}

static void time_out_and_stall(void) {
    gears_scope *own = open_with((gears_task){.code = &nothing, GEARS_USES(gears_needs(0))});
    expect(gears_wait(own, 0), GEARS_ERROR_TIMEOUT);
    expect(gears_wait(own, GEARS_FOREVER), GEARS_ERROR_STALLED);
    expect(gears_acquire(own, gears_needs(0), 0, NULL), GEARS_ERROR_TIMEOUT);
}

static void acquire_and_release(void) {
    gears_gear *gear = NULL;
    check(gears_create(scope, GEARS_VALUE(int, &(int){0}), &gear));
    check(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL));
    check(gears_release(scope, gear));
    check(gears_destroy(scope, gear));
}

static void report(void) {
    char text[256];
    check(gears_report(runtime, text, sizeof text));
}

static void post(const gears_outcome *outcome, void *semaphore) {
    check(outcome->status);
    sem_post(semaphore);
}

/* Its scope has all the sleepers. */
static void cancel_own_children(void) {
    sem_t done;
    sem_init(&done, 0, 0);
    check(gears_submit(scope, &(gears_task){&start_and_cancel, .on_outcome = post, .user = &done}));
    sem_wait(&done);
    sem_destroy(&done);
}

static void repeat(void (*job)(void)) {
    for (int round = 0; round < ROUNDS; round++) {
        job();
    }
}

/* The first rounds may still pay for what came before. */
static void count(const char *name, void (*job)(void), size_t things) {
    repeat(job);
    begin_count(name, things);
    repeat(job);
    end_count();
}

static void count_jobs(size_t things) {
    check(gears_runtime_create(&(gears_runtime_options){.workers = 1}, &runtime));
    scope = gears_runtime_scope(runtime);
    make_scopes_and_gears(things);
    pthread_t threads[MANY / THINGS_PER_THREAD];
    threads_waiting = 0;
    for (size_t index = 0; index < things / THINGS_PER_THREAD; index++) {
        check(pthread_create(&threads[index], NULL, wait_for_last_promise, NULL));
    }
    while (threads_waiting < things / THINGS_PER_THREAD) {
        sched_yield();
    }
    count("close", close_a_scope, things);
    count("cancel", cancel_a_waiter, things);
    count("stall", time_out_and_stall, things);
    count("acquire", acquire_and_release, things);
    count("report", report, things);
    check(gears_submit(scope, &(gears_task){.code = &have_sleepers, .arguments = &things}));
    count("children", cancel_own_children, things);
    check(gears_keep(scope, 2, NULL, 0));
    for (size_t index = 0; index < things / THINGS_PER_THREAD; index++) {
        check(pthread_join(threads[index], NULL));
    }
    begin_count("teardown", things);
    check(gears_runtime_destroy(runtime));
    end_count();
}

int main(void) {
    count_jobs(FEW);
    count_jobs(MANY);
    return 0;
}

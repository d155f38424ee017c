/* Small programs for tools.py to run under the tools. The argument names one. */
#include <gears/gears.h>
#include <gears/inspect.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 2
};

static gears_runtime *runtime;
static gears_scope *scope;

static void check(int status) {
    if (status != GEARS_OK) {
        fprintf(stderr, "subject: %s\n", gears_last_error());
        exit(1);
    }
}

static void start(void) {
    check(gears_runtime_create(&(gears_runtime_options){.workers = WORKERS}, &runtime));
    scope = gears_runtime_scope(runtime);
}

static void finish(void) {
    check(gears_wait(scope, GEARS_FOREVER));
    check(gears_runtime_destroy(runtime));
}

#define SUBMIT(...) check(gears_submit(scope, &(gears_task){__VA_ARGS__}))

static gears_gear *make(const char *name) {
    gears_gear *gear = NULL;
    check(gears_create(scope, gears_named(name, GEARS_VECTOR(int, (int[2]){0}, 2)), &gear));
    return gear;
}

static int nap(gears_context *ctx, void *frame) {
    (void)frame;
    usleep(2000);
    return gears_exit(ctx);
}

/* A segment that naps, under any name. */
static gears_code *named(const char *name) {
    static gears_code codes[256];
    static size_t count;
    codes[count] = (gears_code){.name = name, .run = nap};
    return &codes[count++];
}

GEARS_CODE(keeper, gears_no_frame, frame) {
    check(gears_keep(gears_scope_of(ctx), 7, NULL, 0));
    return gears_exit(ctx);
}

GEARS_CODE(after_join, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(parent, gears_no_frame, frame) {
    gears_spawn(ctx, named("child"), NULL);
    return gears_join(ctx, &after_join);
}

/* Each kind of dependency once, in a line but for `left` and `right`. */
static void run_diamond(void) {
    start();
    gears_gear *whole = make("whole");
    gears_gear *halves[2];
    gears_gear *result = make("result");
    SUBMIT(.code = named("top"), GEARS_USES(gears_write(whole)));
    check(gears_split(scope, whole, 2, halves));
    SUBMIT(.code = named("left"), GEARS_USES(gears_update(halves[0])));
    SUBMIT(.code = named("right"), GEARS_USES(gears_update(halves[1])));
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    check(gears_record_begin(runtime, &recorder));
    check(gears_submit(recorder, &(gears_task){.code = named("bottom"),
                                               GEARS_USES(gears_read(whole), gears_read(result))}));
    check(gears_record_end(recorder, &graph));
    check(gears_replay(scope, graph));
    SUBMIT(.code = &keeper, GEARS_USES(gears_write(result), gears_keeps(7)));
    SUBMIT(.code = &parent, GEARS_USES(gears_needs(7)));
    check(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = named("after_wait"));
    finish();
}

static void run_accesses(void) {
    start();
    gears_gear *total = make("total");
    gears_gear *cells = make("cells");
    gears_gear *view = NULL;
    check(gears_view(scope, cells, &(gears_region){0, 1, 1, 1}, &view));
    for (int task = 0; task < 2; task++) {
        SUBMIT(.code = named("adder"), GEARS_USES(gears_reduce(total, GEARS_SUM(int))));
        SUBMIT(.code = named("mixer"), GEARS_USES(gears_commute(cells), gears_scratch(64)));
    }
    SUBMIT(.code = named("reader"), GEARS_USES(gears_read(total), gears_read(view)));
    finish();
}

GEARS_CODE(resumer, gears_token *, token) {
    check(gears_resume(*token, NULL));
    return gears_exit(ctx);
}

GEARS_CODE(sleeper, gears_token *, token) {
    check(gears_token_create(ctx, NULL, 0, token));
    gears_spawn(ctx, &resumer, token);
    return gears_suspend(ctx, named("woken"));
}

static void run_token(void) {
    start();
    SUBMIT(.code = &sleeper);
    finish();
}

/* A task for each argument, which is the name of its segment and of its gear. */
static void run_names(char **names) {
    start();
    for (; *names; names++) {
        SUBMIT(.code = named(*names), GEARS_USES(gears_update(make(*names))));
    }
    finish();
}

GEARS_CODE(spoil, gears_no_frame, frame) {
    return gears_fail(ctx, "on purpose");
}

static pthread_barrier_t meeting;

GEARS_CODE(stand_still, gears_no_frame, frame) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return gears_exit(ctx);
}

/* Every worker stands still meanwhile. AddressSanitizer does not guard its allocator against a
 * fork, so a child could inherit that locked, and hang in the leak check. */
static void fork_a_child_that_exits(void) {
    pthread_barrier_init(&meeting, NULL, WORKERS + 1);
    for (int worker = 0; worker < WORKERS; worker++) {
        SUBMIT(.code = &stand_still);
    }
    pthread_barrier_wait(&meeting);
    if (fork() == 0) {
        exit(0);
    }
    wait(NULL);
    pthread_barrier_wait(&meeting);
}

static atomic_ulong hops;

GEARS_DECLARE(endless, gears_no_frame);
GEARS_DEFINE(endless, gears_no_frame, frame) {
    hops++;
    return gears_goto(ctx, &endless);
}

/* It exits with the runtime alive and at work, and so does a child of it. */
static void run_unfinished(void) {
    start();
    gears_gear *gear = make("spoilt");
    SUBMIT(.code = &spoil, GEARS_USES(gears_write(gear)));
    SUBMIT(.code = named("skipped"), GEARS_USES(gears_read(gear)));
    gears_wait(scope, GEARS_FOREVER);
    fork_a_child_that_exits();
    SUBMIT(.code = &endless);
    /* The first hop has been recorded once a second begins. */
    while (hops < 2) {
        usleep(1000);
    }
}

/* It says when its files are open and its tasks done, and writes them once its input ends. */
static void run_held(const char *name, long count) {
    start();
    gears_code code = {.name = name, .run = after_join.run};
    for (long task = 0; task < count; task++) {
        SUBMIT(.code = &code);
    }
    check(gears_wait(scope, GEARS_FOREVER));
    puts("ready");
    fflush(stdout);
    getchar();
    finish();
}

static bool is_ready;

GEARS_CODE(prepare, gears_no_frame, frame) {
    is_ready = true;
    return gears_exit(ctx);
}

GEARS_CODE(insist, const char *, ending) {
    if (!is_ready && strcmp(*ending, "abort") == 0) {
        abort();
    }
    if (!is_ready && strcmp(*ending, "divide") == 0) {
        raise(SIGFPE);
    }
    if (!is_ready) {
        exit(3);
    }
    return gears_exit(ctx);
}

static int insist_too_soon(gears_runtime *given, void *ending, uint64_t *result) {
    scope = gears_runtime_scope(given);
    is_ready = false;
    SUBMIT(.code = &prepare);
    SUBMIT(.code = &insist, .arguments = &ending);
    *result = 0;
    return gears_wait(scope, GEARS_FOREVER);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "diamond") == 0) {
        run_diamond();
    } else if (strcmp(name, "accesses") == 0) {
        run_accesses();
    } else if (strcmp(name, "token") == 0) {
        run_token();
    } else if (strcmp(name, "names") == 0) {
        run_names(argv + 2);
    } else if (strcmp(name, "two_runtimes") == 0) {
        run_names((char *[]){"first", NULL});
        run_names((char *[]){"second", NULL});
    } else if (strcmp(name, "held") == 0 && argc == 4) {
        run_held(argv[2], strtol(argv[3], NULL, 10));
    } else if (strcmp(name, "unfinished") == 0) {
        run_unfinished();
    } else {
        check(gears_explore(
            &(gears_exploration){insist_too_soon, argv[1], .strategy = GEARS_EXPLORE_EXHAUSTIVE},
            NULL));
    }
    return 0;
}

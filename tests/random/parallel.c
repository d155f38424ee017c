#include "random/program.h"

#include <pthread.h>
#include <semaphore.h>

enum {
    SCRATCH_BYTES = 20
};

static struct {
    const program *spec;
    outcome *result;
    gears_runtime *runtime;
    const distribution *distributed; /* or NULL */
    gears_gear *gears[MAX_REGIONS];
    sem_t turns[MAX_STEPS + 1];
    atomic_int threads_done;
    atomic_int graphs_alive;
} run;

static void run_pass(gears_context *ctx, const task_frame *frame) {
    const task_spec *task = &run.spec->tasks[frame->number];
    gears_array views[MAX_USES];
    for (int use = 0; use < task->use_count; use++) {
        views[use] = gears_slot(ctx, (size_t)use)->array;
    }
    /* A task that combines has no hash, and may be a loop whose pieces run together. */
    uint32_t *hash = task->kind == COMBINES ? &(uint32_t){0} : &run.result->hashes[frame->number];
    *hash = run_body(task, *frame, views, *hash);
}

/* A task knows the gears that it declared by its slots, as it must under MPI. `ctx` may be NULL. */
static gears_gear *gear_for(gears_context *ctx, int parent, int area) {
    for (int use = 0; ctx && use < run.spec->tasks[parent].use_count; use++) {
        if (run.spec->tasks[parent].uses[use].region == area) {
            return gears_slot_gear(ctx, (size_t)use);
        }
    }
    return run.gears[area];
}

static void split(gears_scope *scope, gears_context *ctx, int parent, split_spec cut) {
    if (cut.whole != NONE) {
        REQUIRE_OK(gears_cut(scope, gear_for(ctx, parent, cut.whole), (size_t)cut.down,
                             cut.is_even ? NULL : cut.rows, (size_t)cut.across,
                             cut.is_even ? NULL : cut.columns, &run.gears[cut.first_part]));
    }
}

static void make_view(gears_scope *scope, gears_context *ctx, int parent, int area) {
    const region *view = &run.spec->regions[area];
    const region *viewed = &run.spec->regions[view->viewed];
    gears_region within = {(size_t)(view->row - viewed->row),
                           (size_t)(view->column - viewed->column), (size_t)view->rows,
                           (size_t)view->columns};
    REQUIRE_OK(gears_view(scope, gear_for(ctx, parent, view->viewed), &within, &run.gears[area]));
}

static char *scratch_of(gears_context *ctx, const task_spec *task) {
    size_t slot = (size_t)task->use_count + (task->needs != NONE) + task->keeps;
    return task->has_scratch ? gears_slot(ctx, slot)->array.pointer : NULL;
}

GEARS_CODE(after_launch, task_frame, f) {
    return gears_exit(ctx);
}

GEARS_CODE(combine_once, task_frame, f) {
    if (run.spec->tasks[f->number].launches) {
        return gears_cuda_launch(ctx, combine_once.cuda, f->number % 2 ? &after_launch : NULL);
    }
    run_pass(ctx, f);
    return gears_exit(ctx);
}

gears_code combine_by_function = {.name = "combine_by_function", .frame_size = sizeof(task_frame)};

/* As the kernel of COMBINES does, with slot 0 for both its arrays. */
GEARS_CODE(count_down, task_frame, f) {
    *(uint32_t *)gears_slot(ctx, 0)->array.pointer += (uint32_t)f->number;
    return gears_exit(ctx);
}

GEARS_CODE(after_children, task_frame, f) {
    const task_spec *task = &run.spec->tasks[f->number];
    REQUIRE(!task->has_scratch || scratch_of(ctx, task)[SCRATCH_BYTES - 1] == (char)f->number);
    if (task->handling != JOINS) {
        uint32_t *hash = &run.result->hashes[f->number];
        *hash = hash_status(task, f->outcome.status, *hash);
    }
    if (task->fails) {
        return gears_fail(ctx, "task %d", f->number);
    }
    if ((task->handling == JOINS || f->outcome.status == GEARS_OK) && !task->may_meet_poison) {
        run_pass(ctx, f);
    }
    if (task->keeps) {
        REQUIRE_OK(gears_keep(gears_scope_of(ctx), (uint64_t)f->number,
                              &run.result->hashes[f->number], sizeof(uint32_t)));
    }
    return gears_exit(ctx);
}

static int join(gears_context *ctx, task_frame *f) {
    if (run.spec->tasks[f->number].handling == JOINS) {
        return gears_join(ctx, &after_children);
    }
    return gears_try_join(ctx, f->number % 2 ? safe_timeout_ms(ctx) : GEARS_FOREVER, &f->outcome,
                          &after_children);
}

GEARS_CODE(after_await, task_frame, f) {
    uint32_t *hash = &run.result->hashes[f->number];
    if (run.spec->tasks[f->number].handling == JOINS || f->outcome.status == GEARS_OK) {
        *hash = hash_view(&gears_slot(ctx, 0)->array, *hash);
    }
    return join(ctx, f);
}

GEARS_CODE(await_or_join, task_frame, f) {
    const task_spec *task = &run.spec->tasks[f->number];
    if (!task->awaits) {
        return join(ctx, f);
    }
    gears_access access = gears_read(gears_slot_gear(ctx, 0));
    if (task->handling == JOINS) {
        return gears_await(ctx, access, NULL, &after_await);
    }
    return gears_try_await(ctx, access, f->number % 3 ? safe_timeout_ms(ctx) : GEARS_FOREVER, NULL,
                           &f->outcome, &after_await);
}

GEARS_CODE(detour, task_frame, f) {
    return take_detour(ctx, run.spec->tasks[f->number].detour, &f->outcome, &await_or_join);
}

GEARS_CODE(resume_parent, gears_token *, token) {
    REQUIRE_OK(gears_resume(*token, NULL));
    return gears_exit(ctx);
}

GEARS_CODE(suspend, task_frame, f) {
    gears_token *token = NULL;
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &token));
    gears_spawn(ctx, &resume_parent, &token);
    return gears_suspend(ctx, &detour);
}

static void submit_from(gears_scope *scope, gears_context *ctx, int parent, int number);

GEARS_CODE(before_children, task_frame, f) {
    const task_spec *task = &run.spec->tasks[f->number];
    if (task->needs != NONE) {
        f->promised = *(uint32_t *)gears_slot(ctx, (size_t)task->use_count)->user.pointer;
    }
    if (task->has_scratch) {
        memset(scratch_of(ctx, task), f->number, SCRATCH_BYTES);
    }
    run_pass(ctx, f);
    if (task->handling == CANCELS) {
        REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
    }
    for (int index = 0; index < MAX_SPLITS; index++) {
        split(gears_scope_of(ctx), ctx, f->number, task->splits[index]);
    }
    for (int index = 0; index < task->child_count; index++) {
        submit_from(gears_scope_of(ctx), ctx, f->number, task->children[index]);
    }
    for (int index = MAX_SPLITS; index-- > 0;) {
        if (task->splits[index].is_undone) {
            REQUIRE_OK(gears_unsplit(gears_scope_of(ctx),
                                     gear_for(ctx, f->number, task->splits[index].whole)));
        }
    }
    return gears_goto(ctx, task->suspends ? &suspend : &detour);
}

static void make_views(gears_scope *scope, gears_context *ctx, int parent, const task_spec *task) {
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        if (use->makes_view) {
            make_view(scope, ctx, parent, use->region);
        }
    }
}

static gears_code *code_for(const task_spec *task, int number) {
    if (task->kind != COMBINES) {
        return &before_children;
    }
    bool by_function = task->on == GEARS_CUDA && number % 3 == 0 && combine_by_function.cuda;
    return by_function ? &combine_by_function : &combine_once;
}

/* A non-blocking `scope` refuses a call until there is room. It is slow to give way to a backlog
 * that is stuck, so after many refusals it is made to block. */
#define REQUIRE_ACCEPTED(call)                                                                     \
    for (int tries = 0, result = (call); result != GEARS_OK; result = (call)) {                    \
        REQUIRE_ERROR(result, GEARS_ERROR_BUSY, NULL);                                             \
        REQUIRE_OK(gears_scope_set_nonblocking(scope, ++tries < 50));                              \
        sched_yield();                                                                             \
    }

static void count_outcome(const gears_outcome *told, void *counts) {
    ((int *)counts)[told->status != GEARS_OK]++;
}

/* `scope` may be a recorder. The task's views have been made. */
static void submit_task(gears_scope *scope, gears_context *ctx, int parent, int number) {
    const task_spec *task = &run.spec->tasks[number];
    gears_access accesses[MAX_USES + 3];
    size_t count = 0;
    for (int use = 0; use < task->use_count; use++) {
        gears_gear *gear = gear_for(ctx, parent, task->uses[use].region);
        accesses[count++] = task->uses[use].mode == GEARS_REDUCE
                                ? gears_reduce(gear, GEARS_SUM(uint32_t))
                                : gears_use(gear, task->uses[use].mode);
    }
    if (task->needs != NONE) {
        accesses[count++] = gears_needs((uint64_t)task->needs);
    }
    if (task->keeps) {
        accesses[count++] = gears_keeps((uint64_t)number);
    }
    if (task->has_scratch) {
        accesses[count++] = gears_scratch(SCRATCH_BYTES);
    }
    task_frame frame = frame_for(run.spec, number);
    gears_task submitted = {.code = code_for(task, number),
                            .arguments = &frame,
                            .accesses = accesses,
                            .access_count = count,
                            .on = task->on,
                            .device = task->device,
                            .priority = task->priority,
                            .precedence = task->precedence,
                            .flags = (task->is_blocking ? GEARS_BLOCKING : 0) |
                                     (task->is_loop ? GEARS_LOOP : 0),
                            .on_outcome = task->has_callback ? count_outcome : NULL,
                            .user = run.result->callbacks[number]};
    REQUIRE_ACCEPTED(gears_submit(scope, &submitted))
}

/* A hint just before a task that reads the gear changes no result: if the hint is skipped, so is
 * the task. */
static void prefetch_for(gears_scope *scope, gears_context *ctx, int parent, int number) {
    const task_spec *task = &run.spec->tasks[number];
    const use_spec *use = &task->uses[number % task->use_count];
    if (use->mode == GEARS_READ || use->mode == GEARS_UPDATE) {
        REQUIRE_ACCEPTED(gears_prefetch(scope, gear_for(ctx, parent, use->region),
                                        number % 2 ? GEARS_CUDA : GEARS_CPU, task->device))
    }
}

/* Every other task's views are destroyed at once, and the rest are left to their owner. */
static void submit_from(gears_scope *scope, gears_context *ctx, int parent, int number) {
    const task_spec *task = &run.spec->tasks[number];
    make_views(scope, ctx, parent, task);
    if (combine_once.cuda && task->use_count > 0 && number % 5 == 0) {
        prefetch_for(scope, ctx, parent, number);
    }
    submit_task(scope, ctx, parent, number);
    for (const use_spec *use = task->uses; use < task->uses + task->use_count; use++) {
        if (use->makes_view && number % 2 == 0) {
            REQUIRE_OK(gears_destroy(scope, run.gears[use->region]));
        }
    }
}

static void submit(gears_scope *scope, int number) {
    submit_from(scope, NULL, NONE, number);
}

/* Either the count or the most ends the loop. */
static void loop(gears_scope *scope, gears_scope *recorder, const step_spec *step) {
    bool ends_by_count = step->recorded_count % 2 == 0;
    uint32_t start = (uint32_t)step->replays + !ends_by_count;
    gears_gear *count = NULL;
    gears_graph *graph = NULL;
    const gears_data *data = GEARS_VECTOR(uint32_t, &start, 1);
    if (run.distributed) {
        count = run.distributed->create(data);
    } else {
        REQUIRE_OK(gears_create(scope, data, &count));
    }
    bool is_on_gpu = step->counting_device != NONE;
    REQUIRE_OK(gears_submit(recorder,
                            &(gears_task){.code = &count_down,
                                          .arguments = &(task_frame){.number = -1},
                                          .on = is_on_gpu ? GEARS_CUDA : GEARS_CPU,
                                          .device = is_on_gpu ? (size_t)step->counting_device : 0,
                                          GEARS_USES(gears_update(count), gears_read(count))}));
    REQUIRE_OK(gears_record_end(recorder, &graph));
    REQUIRE_ACCEPTED(
        gears_replay_while(scope, graph, count, (uint64_t)step->replays + ends_by_count))
    gears_graph_destroy(graph);
    REQUIRE_OK(gears_destroy(scope, count));
}

static void note_end_of_graph(void *unused) {
    (void)unused;
    run.graphs_alive--;
}

static void record_and_replay(gears_scope *scope, const step_spec *step) {
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    REQUIRE_OK(gears_record_begin(run.runtime, &recorder));
    run.graphs_alive++;
    REQUIRE_OK(gears_record_defer(recorder, note_end_of_graph, NULL));
    for (int index = 0; index < step->recorded_count; index++) {
        make_views(scope, NULL, NONE, &run.spec->tasks[step->recorded[index]]);
        submit_task(recorder, NULL, NONE, step->recorded[index]);
    }
    if (step->loops) {
        loop(scope, recorder, step);
        return;
    }
    REQUIRE_OK(gears_record_end(recorder, &graph));
    for (int replay = 0; replay < step->replays; replay++) {
        REQUIRE_ACCEPTED(gears_replay(scope, graph))
    }
    gears_graph_destroy(graph);
}

static void take_step(gears_scope *scope, const step_spec *step) {
    if (step->task != NONE) {
        submit(scope, step->task);
    } else if (step->replays > 0) {
        record_and_replay(scope, step);
    } else if (step->split.is_undone) {
        REQUIRE_OK(gears_unsplit(scope, run.gears[step->split.whole]));
    } else if (run.distributed) {
        run.distributed->cut(run.gears[step->split.whole], &step->split,
                             &run.gears[step->split.first_part]);
    } else {
        split(scope, NULL, NONE, step->split);
    }
}

static void take_turn(gears_scope *scope, int index) {
    if (run.spec->takes_turns) {
        sem_wait(&run.turns[index]);
    }
    take_step(scope, &run.spec->steps[index]);
    if (run.spec->takes_turns) {
        sem_post(&run.turns[index + 1]);
    }
}

static void note_verdict(int status, verdict *result) {
    result->status = status;
    REQUIRE(result->status != GEARS_ERROR_TIMEOUT && result->status != GEARS_ERROR_STALLED);
    if (result->status == GEARS_ERROR_FAILED) {
        result->culprit = (int)strtol(strrchr(gears_last_error(), ' '), NULL, 10);
    }
}

static void *submit_steps(void *argument) {
    int thread = (int)test_number(argument);
    gears_scope *scope = NULL;
    bool has_event_loop = thread == 1 && !has_virtual_time(run.runtime);
    REQUIRE_OK(gears_scope_open(run.runtime, &scope));
    REQUIRE_OK(gears_scope_set_nonblocking(scope, has_event_loop));
    for (int index = 0; index < run.spec->step_count; index++) {
        if (run.spec->steps[index].thread == thread) {
            take_turn(scope, index);
        }
    }
    /* For the last to get here no help can come, so its wait also checks for a false stall. */
    bool is_last = ++run.threads_done == THREADS;
    if (is_last) {
        REQUIRE_OK(gears_keep(scope, LATE_PROMISE, &(uint32_t){LATE_PROMISE}, sizeof(uint32_t)));
    }
    note_verdict(has_event_loop ? wait_as_event_loop(scope, !is_last)
                                : gears_wait(scope, is_last ? GEARS_FOREVER : PATIENCE_MS),
                 &run.result->scopes[thread]);
    REQUIRE_OK(gears_scope_close(scope));
    return NULL;
}

static void run_threads(void) {
    run.threads_done = 0;
    for (int index = 0; index <= MAX_STEPS; index++) {
        sem_init(&run.turns[index], 0, index == 0);
    }
    pthread_t threads[THREADS];
    for (size_t thread = 1; thread < THREADS; thread++) {
        REQUIRE(pthread_create(&threads[thread], NULL, submit_steps, test_item(thread)) == 0);
    }
    submit_steps(test_item(0));
    for (size_t thread = 1; thread < THREADS; thread++) {
        pthread_join(threads[thread], NULL);
    }
    for (int index = 0; index <= MAX_STEPS; index++) {
        sem_destroy(&run.turns[index]);
    }
}

static void collect(gears_scope *scope) {
    for (int array = 0; array < ARRAYS; array++) {
        int status = gears_acquire(scope, gears_read(run.gears[array]), GEARS_FOREVER, NULL);
        run.result->array_is_poisoned[array] = status == GEARS_ERROR_SKIPPED;
        if (status != GEARS_ERROR_SKIPPED) {
            REQUIRE_OK(gears_release(scope, run.gears[array]));
        }
        REQUIRE_OK(gears_destroy(scope, run.gears[array]));
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    for (int number = 0; number < run.spec->task_count; number++) {
        if (run.spec->tasks[number].keeps) {
            REQUIRE_OK(gears_unbind(scope, (uint64_t)number));
        }
    }
    REQUIRE_OK(gears_unbind(scope, LATE_PROMISE));
    REQUIRE(run.graphs_alive == 0);
}

void run_on_gears(const program *spec, gears_runtime *on, const gears_cuda_task *combine,
                  outcome *result) {
    run.spec = spec;
    run.result = result;
    run.runtime = on;
    run.distributed = NULL;
    combine_once.cuda = combine;
    count_down.cuda = combine;
    gears_scope *scope = gears_runtime_scope(on);
    for (int array = 0; array < ARRAYS; array++) {
        REQUIRE_OK(gears_borrow(scope, GEARS_MATRIX(uint32_t, result->values[array], SIDE, SIDE),
                                NULL, NULL, &run.gears[array]));
    }
    run_threads();
    collect(scope);
}

void run_on_scope(const program *spec, gears_scope *to, gears_gear *const *arrays,
                  const distribution *calls, const gears_cuda_task *combine, outcome *result) {
    run.spec = spec;
    run.result = result;
    run.runtime = gears_runtime_of(to);
    run.distributed = calls;
    combine_once.cuda = combine;
    count_down.cuda = combine;
    memcpy(run.gears, arrays, ARRAYS * sizeof *arrays);
    for (int index = 0; index < spec->step_count; index++) {
        take_step(to, &spec->steps[index]);
    }
    note_verdict(gears_wait(to, GEARS_FOREVER), &result->scopes[0]);
    REQUIRE(run.graphs_alive == 0);
}

/* The general path of running a task, from the moment that it is ready until it completes. It
 * handles every case; run/worker.c has a fast path for the common ones.
 *
 * gears_task_run drives the task through its phases (task.h). It checks the inputs for poison, has
 * them fetched to the host, and runs segments until the chain exits or fails. Then it joins the
 * children, and `complete` releases the claims, passes any failure to the parent's scope, and frees
 * the task.
 *
 * Whenever the task must wait, for children, a token or the engine, gears_task_run returns, and
 * whoever ends the wait queues the task again. The steps below that may give the task away return
 * false if they did: another thread may own the task by then, so the caller must not touch it. */
#include "task/run/run.h"

#include "codegear/dispatch.h"
#include "context/token.h"
#include "task/cancel/join.h"
#include "task/data/domain.h"
#include "task/data/exclusion.h"
#include "task/data/partition.h"
#include "task/data/residency.h"
#include "task/data/store.h"
#include "task/loop/pieces.h"
#include "task/meta.h"
#include "task/reduce/reduction.h"
#include "task/reduce/temporary.h"
#include "task/wait/throttle.h"

/* Either flag skips the task's next fetch, and is then cleared. */
enum {
    NO_FETCH_FLAGS = TASK_SKIPS_FETCH | TASK_COPY_FAILED
};

int gears_do_nothing(gears_context *context, void *frame) {
    (void)frame;
    return gears_exit(context);
}

void gears_task_note_error(task_record *task, int status) {
    failure *cause = gears_failure_make_with(status, context_take_attachment(&task->context));
    gears_promises_give_up(task, cause); /* now, since a child that we will join may need one */
    gears_scope_note_failure(&task->scope, cause, (uint64_t)task->spawned);
}

void gears_task_clear_poison(task_record *task) {
    claim *claims = task_claims(task);
    for (size_t index = 0; index < task->claim_count; index++) {
        if (mode_writes_all(claims[index].mode) && claims[index].queue->gear->poison) {
            gears_gear_set_poison(claims[index].queue->gear, NULL);
        }
    }
}

/* Skips the task if an input is poisoned. Otherwise any poison is on gears that the task
 * overwrites, and is cleared; but not yet for an acquisition, which may still be abandoned. */
static void check_inputs(task_record *task) {
    claim *claims = task_claims(task);
    bool overwrites_poison = false;
    for (size_t index = 0; index < task->claim_count; index++) {
        /* A claim on a promise is not granted if this task is to keep the promise, or if the claim
         * was withdrawn, as by a cancellation. The scope's flag does not tell, since a wait
         * may have cleared it by now. Relaxed: the count that made the task ready has published
         * `granted`. */
        if (!atomic_load_explicit(&claims[index].granted, memory_order_relaxed)) {
            if (mode_reads(claims[index].mode)) {
                gears_scope_note_failure(&task->scope, gears_failure_cancelled(), RANK_CANCELLED);
                return;
            }
            continue;
        }
        failure *poison = claims[index].queue->gear->poison;
        if (poison && mode_reads(claims[index].mode)) {
            gears_scope_note_failure(&task->scope, gears_failure_retain(poison), RANK_SKIPPED);
            return;
        }
        overwrites_poison |= poison != NULL;
    }
    if (overwrites_poison && !(task->flags & TASK_ACQUIRES)) {
        gears_task_clear_poison(task);
    }
}

/* Returns false if the task has gone to the engine, which will queue it again. */
static bool have_data_on_host(task_record *task) {
    if (task->flags & NO_FETCH_FLAGS) {
        task->flags &= ~(uint32_t)NO_FETCH_FLAGS;
        return true;
    }
    bool has_data = task->claim_count > 0 || task->domain || (task->flags & TASK_HAS_TEMPORARIES);
    return !has_data || !runtime_engine(task_runtime(task)) || gears_task_fetch(task);
}

static bool must_stop(const task_record *task) {
    return task->scope.cause && !(task->flags & TASK_ALWAYS);
}

/* After a join: closes the reductions of the task's children, and joins their folds. */
static bool join_folds(task_record *task) {
    return !task->domain || !gears_reductions_close_all(&task->scope) || task_join(task);
}

static SLOW_PATH void begin_temporaries(task_record *task) {
    int status = must_stop(task) ? GEARS_OK : gears_temporaries_begin(task);
    if (status != GEARS_OK) {
        gears_task_note_error(task, status);
    }
}

/* Does what the task's phase asks, and moves it to PHASE_RUNNING or PHASE_ENDING. */
static ALWAYS_INLINE bool prepare(task_record *task) {
    if (task->context.phase == PHASE_RESUMED) {
        task->context.phase = PHASE_RUNNING;
        gears_token_collect(&task->context); /* for an await, the result is the phase */
        return true;
    }
    if (task->context.phase == PHASE_NEW && task->claim_count > 0 &&
        !(task->flags & (TASK_DESTROYS | TASK_LEAVES_POISON))) {
        check_inputs(task);
    }
    if (!join_folds(task)) {
        return false;
    }
    if (task->context.phase == PHASE_JOINED && UNLIKELY(join_may_be_handled(task))) {
        gears_join_end(task);
    }
    if (!must_stop(task) && !have_data_on_host(task)) {
        return false;
    }
    if (UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) && task->context.phase == PHASE_NEW) {
        begin_temporaries(task);
    }
    task->context.phase = must_stop(task) ? PHASE_ENDING : PHASE_RUNNING;
    return true;
}

/* Fairness: a long chain goes to the back of the shared queue now and then, if anything else wants
 * to run. */
static bool take_turn(task_record *task) {
    if (++task->context.turns % TURNS_PER_YIELD != 0 || !gears_task_should_yield(task)) {
        return true;
    }
    gears_schedule_shared(task);
    return false;
}

/* A segment that gears_is_cancelled has told to stop may say so by its result. */
static bool has_stopped_as_told(const task_record *task, int step) {
    return step == GEARS_ERROR_CANCELLED &&
           ((scope_marks(&task->scope) & MARK_IS_CANCELLED) || task_is_stopped_piece(task));
}

static SLOW_PATH bool take_rare_step(task_record *task, int step) {
    if (step == STEP_SUSPEND) {
        return gears_task_suspend(task);
    }
    if (step == STEP_HAND_OFF) {
        (*(task_hand_off **)task->context.frame)(task);
        return false;
    }
    if (!has_stopped_as_told(task, step)) {
        gears_task_note_error(task,
                              gears_explain_failure(gears_current_code(&task->context), step));
    }
    task->context.phase = PHASE_ENDING;
    return true;
}

/* A loop joins as on the fast path, so that it goes on where its worker's own share ends. */
static bool join(task_record *task) {
    worker *runner = task->runner;
    if (!(task->flags & TASK_IS_LOOP) || !runner || runner->has_no_deque ||
        task_is_inspected(task)) {
        return task_join(task);
    }
    task_record *next = worker_join(runner, task);
    if (next && next != task) {
        schedule_next(runner, next);
    }
    return next == task;
}

static bool act_on_step(task_record *task, int step) {
    if (step == STEP_EXIT) {
        task->context.phase = PHASE_ENDING;
        return true;
    }
    if (step == STEP_JOIN) {
        task->context.phase = PHASE_JOINED;
        return join(task);
    }
    return step == STEP_CONTINUE || take_rare_step(task, step);
}

/* Acts on `step`, which is what the chain returned: see codegear/dispatch.h. A task that could run
 * on gives way to one of high priority. It does so only here, after a step, so that a stream of
 * those cannot starve it. */
static bool follow_step(task_record *task, int step) {
    if (!act_on_step(task, step)) {
        return false;
    }
    if (task->context.phase != PHASE_ENDING && task_is_outranked(task)) {
        schedule(task->runner, task);
        return false;
    }
    return true;
}

/* Whether a cancellation leaves no failure on the task. That is so for a task that destroys a gear,
 * since cleaning up must not look as if it had failed, and for a system task with no gears. */
static bool is_immune_to_cancellation(const task_record *task) {
    return (task->flags & (TASK_DESTROYS | TASK_ENDS_PARTITIONS)) ||
           ((task->flags & TASK_ALWAYS) && task->claim_count == 0);
}

/* A piece of a stopped loop is prepared all the same, so that its accumulators are the identity. A
 * share still spawns its few nodes, since each has a place in the loop's reduction. */
static SLOW_PATH bool heed_cancellations(task_record *task) {
    if (gears_task_is_cancelled(task) && !is_immune_to_cancellation(task)) {
        task_note_cancellation(task);
        task->context.phase = task->flags & TASK_ALWAYS ? task->context.phase : PHASE_ENDING;
    } else if (task->context.phase == PHASE_NEW && task_is_stopped_piece(task) &&
               !gears_is_group_share(task)) {
        if (!prepare(task)) {
            return false;
        }
        task->context.phase = PHASE_ENDING;
    }
    return true;
}

/* Runs one segment under the tools. In a serial run a task is queued again after every segment,
 * whether or not others wait. */
static SLOW_PATH bool take_inspected_step(task_record *task) {
    worker *runner = task->runner;
    if (task_runtime(task)->meta.is_serial && runner && !runner->has_no_deque) {
        if (runner->has_stepped) {
            gears_schedule_shared(task);
            return false;
        }
        runner->has_stepped = true;
    } else if (!task_runtime(task)->meta.is_serial && !take_turn(task)) {
        return false;
    }
    return follow_step(task, gears_meta_step(task));
}

static bool advance(task_record *task) {
    if (UNLIKELY(outer_has_cancellations(task->scope.outer)) && !heed_cancellations(task)) {
        return false;
    }
    if (task->context.phase < PHASE_RUNNING && !prepare(task)) {
        return false;
    }
    if (task->context.phase == PHASE_ENDING) {
        return true;
    }
    if (UNLIKELY(task->flags & TASK_HAS_TICKET)) {
        return take_turn(task) && follow_step(task, gears_device_run_placed(task));
    }
    if (task_is_inspected(task)) {
        return take_inspected_step(task);
    }
    return take_turn(task) && follow_step(task, task_run_chain(task, SHORT_BUDGET));
}

/* If the task has failed, poisons the gears that it writes. */
static void spread_poison(task_record *task) {
    if ((task->flags & (TASK_ACQUIRES | TASK_LEAVES_POISON)) || !task->scope.cause) {
        return;
    }
    for (claim *held = task_claims(task); held < task_claims(task) + task->claim_count; held++) {
        if (mode_writes_gear(held->mode)) {
            gears_gear_set_poison(held->queue->gear, gears_failure_retain(task->scope.cause));
        }
    }
}

/* A node of a graph is released before it completes, as a launch is, and its successors may start.
 * A replay waits only for its sinks, and those may now end before this node does. So, unless it is
 * a sink already, the node adds itself to the replay's `join_count`. Relaxed: a sink behind the
 * node is still in the count, and releasing that sink publishes our addition. */
static task_record *release_node(task_record *task) {
    task_record *replay = task_of_scope(task->parent);
    task->flags &= ~(uint32_t)TASK_IS_NODE;
    if (replay_node_is_sink(replay, task->sequence)) {
        return gears_replay_release_sink(replay);
    }
    atomic_fetch_add_explicit(&replay->join_count, 1, memory_order_relaxed);
    return gears_replay_advance(gears_this_worker, replay, (uint32_t)task->sequence);
}

/* Poisons what a failed task writes, and gives up what it holds besides its claims. Returns the
 * tasks that this makes ready, in a stack. */
static task_record *let_go(task_record *task) {
    spread_poison(task);
    task_record *ready = NULL;
    if (UNLIKELY(task->flags & TASK_HAS_EXCLUSION)) {
        ready = gears_exclusion_give(task, ready);
    }
    return UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) ? gears_temporaries_end(task, ready)
                                                        : ready;
}

task_record *gears_task_release(task_record *task) {
    task_record *ready = let_go(task);
    claim *end = task_claims(task) + task->claim_count;
    task->claim_count = 0;
    if (task->flags & TASK_IS_NODE) {
        task_record *successors = release_node(task);
        while (ready) {
            task_push(&successors, task_pop(&ready));
        }
        return successors;
    }
    for (claim *held = task_claims(task); held < end; held++) {
        if (mode_is_for_promise(held->mode)) {
            gears_promise_leave(held, &ready);
        } else {
            ready = gears_deps_release(held, 1, ready);
        }
    }
    return ready;
}

/* For a task that is about to complete. A callback is the user's code, which the engine's thread
 * does not run, so such a task goes on to a worker. */
static SLOW_PATH bool leave_place(task_record *task) {
    if (task->flags & TASK_HAS_TICKET) {
        gears_device_end_placed(task);
    }
    bool calls_back = (task->flags & TASK_HAS_CALLBACK) ||
                      ((task->flags & TASK_HOLDS_GRAPH) && frame_of_replay(task)->calls_back);
    if (!calls_back || task->context.route != ROUTE_DEVICE) {
        return true;
    }
    GEARS_ASSERT(!(task->flags & TASK_HAS_TICKET));
    task->context.route = ROUTE_NORMAL;
    gears_schedule_shared(task);
    return false;
}

static SLOW_PATH void tell_outcome(task_record *task) {
    failure *cause = task->scope.cause;
    gears_outcome outcome = gears_failure_outcome(cause, cause ? task->scope.rank : 0);
    GEARS_ASSERT(gears_this_worker); /* so a blocking call is refused */
    task_callback(task)->call(&outcome, task_callback(task)->user);
}

/* An acquisition reports to its thread. Nobody waits for its scope, which would keep the failure
 * and its attachment for good. */
static SLOW_PATH void pass_failure_on(task_record *task) {
    if (task->flags & TASK_ACQUIRES) {
        gears_failure_release(task->scope.cause);
        return;
    }
    uint64_t rank = (task->scope.rank & RANK_KIND_BITS) | task->sequence;
    gears_scope_note_failure(task->parent, task->scope.cause, rank);
}

static void complete(worker *runner, task_record *task) {
    if (UNLIKELY(task->flags & (TASK_HAS_TICKET | TASK_HAS_CALLBACK | TASK_HOLDS_GRAPH)) &&
        !leave_place(task)) {
        return;
    }
    if (task_is_inspected(task)) {
        gears_meta_end(task);
    } else {
        gears_context_end(&task->context);
    }
    if (task->domain) {
        gears_child_domain_end(task);
    } else if (task->claim_count > 0) {
        affinity_note_writes(runner, task); /* with a domain, its children wrote the gears */
    }
    if (UNLIKELY(task->flags & TASK_HAS_MORE_PIECES) && !task->scope.cause &&
        gears_piece_renew(task)) {
        schedule_next(runner, task);
        return;
    }
    task_record *ready = task->flags & TASK_IS_NODE ? let_go(task) : gears_task_release(task);
    queue_released(runner, task, affinity_keep_own(runner, ready));
    if (UNLIKELY(task->flags & TASK_HAS_CALLBACK)) {
        tell_outcome(task);
    }
    if (task->flags & TASK_ENDS_PARTITIONS) {
        gears_partitions_end(task_runtime(task), ending_partitions(task));
    }
    if (task->flags & TASK_DESTROYS) {
        gears_root_retire(*(gear_root **)(void *)task->frame);
    }
    if (task->flags & TASK_HOLDS_GRAPH) {
        frame_of_replay(task)->release_graph(task);
    }
    if (task->scope.cause) {
        pass_failure_on(task);
    }
    if (task_weight(task) > 0) {
        gears_throttle_shed(task);
    }
    task_record *next = task_finish(runner, task);
    if (next) {
        schedule_next(runner, next);
    }
}

/* Some gears and parts end with the task, and the engine must first drop their directory entries,
 * which track their GPU copies. */
static SLOW_PATH bool settle_copies(task_record *task) {
    if ((task->flags & TASK_HAS_SETTLED) || !runtime_engine(task_runtime(task))) {
        return true;
    }
    task->flags = (task->flags | TASK_HAS_SETTLED) & ~(uint32_t)NO_FETCH_FLAGS;
    return gears_task_fetch(task);
}

/* A task may succeed although a descendant has not. That one's poison then outlasts the task's
 * splits. And if it is on an accumulator, the task has nothing to contribute. */
static SLOW_PATH void pass_poison_on(task_record *task) {
    gears_task_join_poison(task);
    failure *poison = task->flags & TASK_HAS_TEMPORARIES ? gears_accumulators_poison(task) : NULL;
    if (poison) {
        gears_scope_note_failure(&task->scope, gears_failure_retain(poison), RANK_SKIPPED);
    }
}

void gears_task_run(worker *runner, task_record *task) {
    GEARS_ASSERT(task->context.phase != PHASE_NEW || PEEK(task->unmet_claims) == 0);
    task->runner = runner;
    if (UNLIKELY(task->flags & TASK_NEEDS_EXCLUSION) && !gears_exclusion_take(task)) {
        return;
    }
    while (task->context.phase != PHASE_ENDING) {
        if (!advance(task)) {
            return;
        }
    }
    if (!task_join(task) || !join_folds(task)) {
        return;
    }
    if (UNLIKELY(join_may_be_handled(task))) {
        gears_join_end(task);
    }
    if (task->domain && !task->scope.cause && runtime_has_had_poison(task_runtime(task))) {
        pass_poison_on(task);
    }
    bool ends_gears = task->domain || (task->flags & (TASK_DESTROYS | TASK_UNSPLITS));
    if (!ends_gears || settle_copies(task)) {
        complete(runner, task);
    }
}

void gears_task_finish_step(worker *runner, task_record *task, int step) {
    if (follow_step(task, step)) {
        gears_task_run(runner, task);
    }
}

/* An outside thread may run a release callback here, which a pthread_cancel must not cut short. */
void gears_task_run_off_worker(worker *runner, task_record *task) {
    gears_runtime *runtime = task_runtime(task); /* first: the task may be freed */
    int cancel_state = thread_disable_cancel();
    gears_task_run(runner, task);
    gears_off_worker_end(runtime);
    thread_restore_cancel(cancel_state);
}

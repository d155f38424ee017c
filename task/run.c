/* The life of a task, from the moment that it is ready until it completes. */
#include "task/task.h"

#include "codegear/dispatch.h"
#include "context/token.h"
#include "task/device.h"
#include "task/family.h"
#include "task/store.h"
#include "task/worker.h"

enum {
    TURNS_PER_YIELD = 64
};

int gears_do_nothing(gears_context *context, void *frame) {
    (void)frame;
    return gears_exit(context);
}

void gears_task_note_error(task_record *task, int status) {
    failure *cause = gears_failure_make(status);
    gears_promises_give_up(task, cause); /* now, since the join may be waiting for one of them */
    gears_scope_record(&task->scope, cause, (uint64_t)task->spawned);
}

static bool writes_a_gear(const claim *access) {
    return (access->mode & (GEARS_WRITE | GEARS_PROMISE)) == GEARS_WRITE;
}

void gears_task_clear_poison(task_record *task) {
    claim *claims = task_claims(task);
    for (size_t index = 0; index < task->claim_count; index++) {
        if (writes_a_gear(&claims[index]) && claims[index].node->gear->poison) {
            gear_set_poison(claims[index].node->gear, NULL);
        }
    }
}

/* Skips the task if an input is poisoned. Otherwise any poison is on what it overwrites. */
static void check_inputs(task_record *task) {
    claim *claims = task_claims(task);
    bool overwrites_poison = false;
    for (size_t index = 0; index < task->claim_count; index++) {
        /* A claim on a promise is not granted if it is the keeper's, or was withdrawn. The scope
         * may have been cancelled and waited for since, so its flag does not tell. */
        if (!atomic_load_explicit(&claims[index].granted, memory_order_relaxed)) {
            if (claims[index].mode & GEARS_READ) {
                gears_scope_record(&task->scope, gears_failure_cancelled(), RANK_CANCELLED);
                return;
            }
            continue;
        }
        failure *poison = claims[index].node->gear->poison;
        if (poison && (claims[index].mode & GEARS_READ)) {
            gears_scope_record(&task->scope, gears_failure_retain(poison), RANK_SKIPPED);
            return;
        }
        overwrites_poison |= poison != NULL;
    }
    if (overwrites_poison && !(task->flags & TASK_ACQUIRES)) {
        gears_task_clear_poison(task);
    }
}

/* Returns false if the task has gone to the GPUs' thread, which will queue it again. */
static bool have_data_on_host(task_record *task) {
    if (task->flags & TASK_SKIPS_FETCH) {
        task->flags &= (uint8_t)~TASK_SKIPS_FETCH;
        return true;
    }
    return (task->claim_count == 0 && !task->family) || !runtime_hub(task_runtime(task)) ||
           gears_task_fetch(task);
}

static bool must_stop(const task_record *task) {
    return task->scope.cause && !(task->flags & TASK_ALWAYS);
}

/* Does what the phase asks, and leaves it PHASE_RUNNING or PHASE_ENDING. Here and below, false
 * means that another thread owns the task now. */
static bool prepare(task_record *task) {
    if (task->phase == PHASE_RESUMED) {
        task->phase = PHASE_RUNNING;
        gears_token_collect(&task->context); /* for an await, the result is the phase */
        return true;
    }
    if (task->phase == PHASE_NEW && task->claim_count > 0 && !(task->flags & TASK_DESTROYS)) {
        check_inputs(task);
    }
    if (!must_stop(task) && !have_data_on_host(task)) {
        return false;
    }
    task->phase = must_stop(task) ? PHASE_ENDING : PHASE_RUNNING;
    return true;
}

static bool join(task_record *task) {
    int32_t spawned = task->spawned;
    if (spawned == 0) {
        return true;
    }
    task->spawned = 0;
    /* The release publishes the task to the last child; the acquire takes in the children's work.
     * Both pair with the subtraction in tell_parent. */
    return atomic_fetch_add_explicit(&task->awaited, spawned, memory_order_acq_rel) == -spawned;
}

/* An endless chain goes to the back of the queue now and then, if anything else wants to run. */
static bool take_turn(task_record *task) {
    if (++task->context.turns % TURNS_PER_YIELD != 0 || !task->runner ||
        !gears_worker_has_rivals(task->runner)) {
        return true;
    }
    gears_schedule_shared(task);
    return false;
}

static SLOW_PATH void stop_for_cancellation(task_record *task) {
    gears_scope_record(&task->scope, gears_failure_cancelled(), RANK_CANCELLED);
    if (!(task->flags & TASK_ALWAYS)) {
        task->phase = PHASE_ENDING;
    }
}

static SLOW_PATH bool take_rare_step(task_record *task, int step) {
    if (step == STEP_SUSPEND) {
        return gears_task_suspend(task);
    }
    if (step == STEP_HAND_OFF) {
        (*(task_hand_off **)task->context.frame)(task);
        return false;
    }
    gears_task_note_error(task, gears_explain_failure(gears_current_code(&task->context), step));
    task->phase = PHASE_ENDING;
    return true;
}

static bool run_chain(task_record *task) {
    if (!take_turn(task)) {
        return false;
    }
    int step = context_step(&task->context);
    if (step == STEP_EXIT) {
        task->phase = PHASE_ENDING;
        return true;
    }
    if (step == STEP_JOIN) {
        task->phase = PHASE_JOINED;
        return join(task);
    }
    return step == STEP_CONTINUE || take_rare_step(task, step);
}

/* What cleans up must not look as if it had failed. A chore is the runtime's own, and has no gears.
 */
static bool is_immune(const task_record *task) {
    return (task->flags & TASK_DESTROYS) || ((task->flags & TASK_ALWAYS) && task->claim_count == 0);
}

static bool advance(task_record *task) {
    if (UNLIKELY(scope_is_cancelled(&task->scope)) && !is_immune(task)) {
        stop_for_cancellation(task);
    }
    if (task->phase < PHASE_RUNNING && !prepare(task)) {
        return false;
    }
    return task->phase == PHASE_ENDING || run_chain(task);
}

task_record *gears_task_release(task_record *task) {
    task_record *ready = NULL;
    claim *claims = task_claims(task);
    failure *poison = task->flags & TASK_ACQUIRES ? NULL : task->scope.cause;
    for (size_t index = 0; index < task->claim_count; index++) {
        claim *held = &claims[index];
        if (held->mode & GEARS_PROMISE) {
            gears_promise_leave(held, &ready);
            continue;
        }
        if (poison && writes_a_gear(held)) {
            gear_set_poison(held->node->gear, gears_failure_retain(poison));
        }
        gears_order_release(held, &ready);
    }
    task->claim_count = 0;
    return ready;
}

static SLOW_PATH void pass_failure_up(task_record *task) {
    uint64_t rank = (task->scope.rank & RANK_MARKS) | task->sequence;
    gears_scope_record(task->parent, task->scope.cause, rank);
}

static void tell_parent(worker *runner, task_record *parent) {
    /* Pairs with the addition in join. */
    if (atomic_fetch_sub_explicit(&parent->awaited, 1, memory_order_acq_rel) == 1) {
        schedule_next(runner, parent);
    }
}

static void complete(worker *runner, task_record *task) {
    if (task->context.extras) {
        gears_context_end(&task->context);
    }
    if (task->family) {
        gears_family_end(task);
    }
    if (task->claim_count > 0) {
        gears_schedule_successors(runner, gears_task_release(task));
    }
    if (UNLIKELY(task->flags & TASK_DESTROYS)) {
        gears_root_retire(*(gear_root **)(void *)task->frame);
    }
    if (UNLIKELY(task->scope.cause)) {
        pass_failure_up(task);
    }
    gears_scope *parent = task->parent;
    outer_scope *outer = task->scope.outer;
    pool_give(runner ? &runner->cache : NULL, task, task->size_class);
    if (parent == &outer->scope) {
        worker_credit(runner, outer);
    } else {
        tell_parent(runner, task_of_scope(parent));
    }
}

/* The record of their copies goes with the gears and parts that end with the task. */
static SLOW_PATH bool settle_copies(task_record *task) {
    if ((task->flags & TASK_HAS_SETTLED) || !runtime_hub(task_runtime(task))) {
        return true;
    }
    task->flags = (task->flags | TASK_HAS_SETTLED) & (uint8_t)~TASK_SKIPS_FETCH;
    return gears_task_fetch(task);
}

void gears_task_run(worker *runner, task_record *task) {
    task->runner = runner;
    while (task->phase != PHASE_ENDING) {
        if (!advance(task)) {
            return;
        }
    }
    if (!join(task)) {
        return;
    }
    bool ends_gears = task->family || (task->flags & TASK_DESTROYS);
    if (!ends_gears || settle_copies(task)) {
        complete(runner, task);
    }
}

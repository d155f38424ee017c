/* The public calls that submit, spawn and join, with the fast paths of the first two.
 *
 * Each fast path does the steps of submit/admit.h in one pass, for the common case alone. It tests
 * before it changes anything, and in any other case falls back to the general path, which starts
 * again. So only the general path refuses a task. */
#include "task/submit/submit.h"

#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "task/data/store.h"
#include "task/submit/admit.h"
#include "task/submit/resolve.h"
#include "task/wait/throttle.h"

/* ---- Submission.
 *
 * Fast path: a task for the CPU, of normal priority, with no flags and a small frame, goes to an
 * outer scope while no tool is on. It has a few different gears, which are named by their handles
 * and are not split or being reduced into. If a gear's lock is taken, the segment is new to the
 * table, or no free block is at hand, the task falls back to gears_submit_any too. */

/* A program that was built for release 1.0 has a struct that ends before these members. */
static bool has_no_later_member(const gears_task *task, size_t size) {
    return size == sizeof *task ? (task->precedence | (uintptr_t)task->on_outcome) == 0
                                : size == offsetof(gears_task, precedence);
}

static bool may_take_fast_path(const gears_scope *scope, const gears_task *task, size_t size) {
    return scope && task && has_no_later_member(task, size) && scope_is_outer(scope) &&
           outer_state(scope->outer) == SCOPE_OPEN && !scope_is_inherited(scope) &&
           !scope_runtime(scope)->inspector && task->code && task->access_count <= FEW_ACCESSES &&
           (task->accesses || task->access_count == 0) &&
           (task->argument_size | task->on | task->flags | task->device) == 0 &&
           task->priority == GEARS_NORMAL && task->code->frame_size <= SMALL_FRAME;
}

/* `gears` is a copy, since the user's list of accesses may be gone once a lock is given up, and so
 * may the task. */
static ALWAYS_INLINE void unlock(gears_gear *const *gears, size_t count) {
    for (size_t index = 0; index < count; index++) {
        spin_give(&gears[index]->queue.lock);
    }
}

static bool is_fast_access(const gears_access *access, const gears_runtime *runtime) {
    return access->gear && access->gear->domain == runtime && mode_is_plain(access->mode);
}

/* Locks the dependency queue of every gear and stores the gears, or returns false with none locked.
 * It only tries the locks, so their order does not matter, and a repeated gear makes it fail. */
static ALWAYS_INLINE bool lock_gears(const gears_access *accesses, size_t count,
                                     const gears_runtime *runtime, gears_gear **gears) {
    for (size_t index = 0; index < count; index++) {
        const gears_access *access = &accesses[index];
        gears[index] = access->gear;
        if (UNLIKELY(!is_fast_access(access, runtime) || !spin_try(&access->gear->queue.lock))) {
            unlock(gears, index);
            return false;
        }
        if (UNLIKELY(!leaf_is_plainly_usable(&access->gear->queue, access->mode))) {
            unlock(gears, index + 1);
            return false;
        }
    }
    return true;
}

/* Fills in the slots and claims, enqueues the claims, and returns whether the task is ready.
 * Relaxed: nobody counts `unmet_claims` down before the caller unlocks the queues. */
static ALWAYS_INLINE bool enqueue_claims(task_record *task, const gears_access *accesses,
                                         size_t count) {
    gears_data **slots = task->context.slots;
    claim *claims = (claim *)(void *)(slots + count);
    int32_t unmet = 0;
    for (size_t index = 0; index < count; index++) {
        gears_gear *gear = accesses[index].gear;
        slots[index] = &gear->data;
        claim_init(&claims[index], task, &gear->queue, (unsigned)accesses[index].mode);
        gear->queue.has_contents = true;
    }
    for (size_t index = 0; index < count; index++) {
        unmet += !dep_enqueue(&claims[index]);
    }
    atomic_store_explicit(&task->unmet_claims, unmet, memory_order_relaxed);
    return unmet == 0;
}

/* Within an admission: makes and enqueues the task, or returns false to fall back. It stores the
 * task in `ready` if that has no dependency to wait for. */
static ALWAYS_INLINE bool enqueue(outer_scope *outer, worker *runner, const task_desc *desc,
                                  const gears_access *accesses, task_record **ready) {
    admission entry = {&outer->scope, runner};
    gears_runtime *runtime = outer->runtime;
    gears_gear *gears[FEW_ACCESSES];
    pool_cache *cache = admission_cache(entry);
    size_t count = desc->slot_count;
    size_t size = task_size(desc);
    if (UNLIKELY(!pool_has(cache, size) || !lock_gears(accesses, count, runtime, gears))) {
        return false;
    }
    task_record *task = pool_pop(cache, size);
    task->prefetch_hint = runner ? NULL : pool_look_ahead(cache, pool_class_of(size));
    task_init(task, &outer->scope, runtime->table, desc, size);
    frame_fill_small(task->frame, desc->frame.arguments, desc->frame.frame_size);
    task->sequence = admission_sequence(entry);
    *ready = enqueue_claims(task, accesses, count) ? task : NULL;
    unlock(gears, count);
    return true;
}

/* Finishes the admission that the caller began, and returns false to fall back. `count` is the
 * number of accesses, and `runner` is the admission's: NULL if the scope is locked. */
static ALWAYS_INLINE bool admit(outer_scope *outer, worker *runner, const gears_task *given,
                                size_t count) {
    uint16_t id = 0;
    bool is_known = table_knows(outer->runtime->table, given->code, &id);
    task_desc desc = {.code = given->code,
                      .first = id,
                      .frame = whole_frame(given->code, given->arguments),
                      .slot_count = count,
                      .claim_count = count};
    task_record *ready = NULL;
    bool is_admitted = LIKELY(is_known) && enqueue(outer, runner, &desc, given->accesses, &ready);
    admission_end((admission){&outer->scope, runner}, ready);
    return is_admitted;
}

/* Makes the count a constant for no gear and for one, which saves half of the instructions. */
static ALWAYS_INLINE bool admit_by_count(outer_scope *outer, worker *runner,
                                         const gears_task *task) {
    switch (task->access_count) {
    case 0:
        return admit(outer, runner, task, 0);
    case 1:
        return admit(outer, runner, task, 1);
    default:
        return admit(outer, runner, task, task->access_count);
    }
}

int gears_submit_sized(gears_scope *scope, const gears_task *task, size_t size) {
    if (UNLIKELY(!may_take_fast_path(scope, task, size))) {
        return gears_submit_any(scope, task, size);
    }
    outer_scope *outer = CONTAINER_OF(scope, outer_scope, scope);
    worker *runner = admission_to_outer(outer).runner;
    if (UNLIKELY(runner ? !admit_by_count(outer, runner, task)
                        : !admit_by_count(outer, NULL, task))) {
        return gears_submit_any(scope, task, size);
    }
    if (!runner) {
        scope_apply_backpressure(outer);
    }
    return GEARS_OK;
}

/* ---- Launches and loops. They take the same path once they are described, and may name gears by
 * key. */

/* Copies the accesses, with a handle for each key that is bound. Returns whether it has locked the
 * store, which then keeps those gears alive. */
static bool look_up_keys(gears_runtime *runtime, const gears_task *task, gears_access *accesses) {
    bool holds_store = false;
    for (size_t index = 0; index < task->access_count; index++) {
        gears_access *access = &accesses[index];
        *access = task->accesses[index];
        if (!access->gear) {
            if (!holds_store) {
                pthread_mutex_lock(&runtime->store.lock);
            }
            holds_store = true;
            gears_gear *found = NULL;
            access->gear =
                gears_store_find(runtime, access->key, &found) == GEARS_OK ? found : NULL;
        }
    }
    return holds_store;
}

/* Launches queue up behind the driver, so the pool often runs dry. That is no reason to fall back.
 */
static void stock_block(pool_cache *cache, size_t size) {
    void *block = LIKELY(pool_has(cache, size)) ? NULL : gears_pool_take_slowly(cache, size);
    if (block) {
        pool_give(cache, block, pool_class_of(size));
    }
}

/* So that a task that reduces, or has a split gear or a view, falls back before it has done much.
 */
static bool uses_plain_leaves(const gears_task *task) {
    for (size_t index = 0; index < task->access_count; index++) {
        gears_gear *gear = task->accesses[index].gear;
        if (!mode_is_plain(task->accesses[index].mode) || (gear && dep_first_part(&gear->queue))) {
            return false;
        }
    }
    return true;
}

bool gears_admit_described(gears_scope *scope, const gears_task *task, const task_desc *desc) {
    gears_runtime *runtime = scope_runtime(scope);
    if (runtime->inspector || task->access_count > FEW_ACCESSES ||
        (task->argument_size | task->precedence) != 0 || desc->frame.frame_size > SMALL_FRAME ||
        !uses_plain_leaves(task)) {
        return false;
    }
    /* A copy whose other members the compiler knows to be 0. */
    const task_desc plain = {.code = desc->code,
                             .first = desc->first,
                             .frame = desc->frame,
                             .slot_count = task->access_count,
                             .claim_count = task->access_count,
                             .route = desc->route,
                             .flags = desc->flags,
                             .device = desc->device};
    GEARS_ASSERT(room_before_slots(desc) == 0 && desc->extra_size == 0);
    gears_access accesses[FEW_ACCESSES];
    task_record *ready = NULL;
    admission entry = admission_to_outer(scope->outer);
    stock_block(admission_cache(entry), task_size(&plain));
    bool holds_store = look_up_keys(runtime, task, accesses);
    bool is_admitted = enqueue(scope->outer, entry.runner, &plain, accesses, &ready);
    if (holds_store) {
        pthread_mutex_unlock(&runtime->store.lock);
    }
    admission_end_any(entry, ready);
    return is_admitted;
}

/* ---- Children that declare no gears: spawn and join. */

/* The general path of gears_spawn. */
static SLOW_PATH int spawn_any(gears_context *context, gears_code *code, const void *frame) {
    if (!context->is_task) {
        return gears_refuse_alone(context, "gears_spawn");
    }
    task_record *parent = task_of_context(context);
    task_record *child = NULL;
    task_desc desc;
    int status = task_desc_for(context->table, code, frame, 0, &desc);
    if (status == GEARS_OK) {
        status = gears_task_make(admission_of_child(parent), &desc, &child);
    }
    if (status != GEARS_OK) {
        return gears_refuse_task(&parent->scope, code, status);
    }
    task_count_child(parent, child);
    schedule(parent->runner, child);
    return GEARS_OK;
}

/* Fast path: a child with a known segment takes a free block of `size` bytes from the worker's
 * cache, and a free place on its deque. Any other child falls back to spawn_any. For a small frame
 * the tests rule out all that could need a call, except to wake a sleeping worker. */
static ALWAYS_INLINE int spawn_in_block(task_record *parent, gears_code *code, const void *frame,
                                        size_t size, bool is_small) {
    worker *runner = parent->runner;
    gears_table *table = parent->context.table;
    frame_source source = whole_frame(code, frame);
    uint16_t id = 0;
    if (UNLIKELY(!table_knows(table, code, &id) || !may_spawn_fast(parent) ||
                 !pool_has(&runner->cache, size) || !deque_has_room(&runner->deque))) {
        return spawn_any(&parent->context, code, frame);
    }
    task_desc desc = {.code = code, .first = id, .frame = source};
    task_record *child = pool_pop(&runner->cache, size);
    task_init(child, &parent->scope, table, &desc, size);
    task_count_child(parent, child);
    if (is_small) {
        frame_fill_small(child->frame, frame, desc.frame.frame_size);
        task_guard_frame(child, desc.frame.frame_size);
    } else {
        frame_fill_whole(child->frame, frame, desc.frame.frame_size);
    }
    deque_push_in_room(&runner->deque, child);
    sleep_notify(&runner->runtime->sched.sleep);
    return GEARS_OK;
}

static SLOW_PATH int spawn_larger(gears_context *context, gears_code *code, const void *frame) {
    if (UNLIKELY(code->frame_size > GEARS_MAX_FRAME)) {
        return spawn_any(context, code, frame);
    }
    return spawn_in_block(task_of_context(context), code, frame,
                          sizeof(task_record) + code->frame_size, false);
}

int gears_spawn(gears_context *ctx, gears_code *code, const void *frame) {
    if (UNLIKELY(!ctx->is_task || !code)) {
        return spawn_any(ctx, code, frame);
    }
    if (code->frame_size > SMALL_FRAME) {
        return spawn_larger(ctx, code, frame);
    }
    return spawn_in_block(task_of_context(ctx), code, frame, SMALL_TASK, true);
}

int gears_join(gears_context *ctx, gears_code *next) {
    ctx->has_children = false;
    return context_aim(ctx, next, STEP_JOIN);
}

/* The usual submission, in one pass: a task for a core, in an outer scope, on a few different gears
 * that are named by their handles and are not split. Whatever else turns up, nothing has been
 * changed, and submit.c starts again. So every refusal is made there. */
#include "task/submit.h"

#include "task/admit.h"
#include "task/plan.h"

static bool is_usual(const gears_scope *scope, const gears_task *task, size_t size) {
    return scope && task && size == sizeof *task && scope_is_outer(scope) &&
           scope_is_usable(scope) && task->code && task->access_count <= FEW_ACCESSES &&
           (task->accesses || task->access_count == 0) &&
           (task->argument_size | task->on | task->flags | task->device) == 0 &&
           task->priority == GEARS_NORMAL && task->code->frame_size <= GEARS_MAX_FRAME;
}

static void unlock(const gears_access *accesses, size_t count) {
    for (size_t index = 0; index < count; index++) {
        spin_give(&accesses[index].gear->node.lock);
    }
}

static bool is_usual_access(const gears_access *access, const gears_runtime *runtime) {
    return access->gear && access->gear->home == runtime && (access->mode & GEARS_UPDATE) &&
           access->mode < GEARS_PROMISE;
}

static bool allows(order_node *node, uint64_t mode) {
    return !node->is_destroyed && !node_first_part(node) &&
           (node->has_contents || !(mode & GEARS_READ));
}

/* It only tries the locks, so their order does not matter, and a gear that is repeated shows. */
static bool lock_gears(const gears_access *accesses, size_t count, const gears_runtime *runtime) {
    for (size_t index = 0; index < count; index++) {
        const gears_access *access = &accesses[index];
        if (UNLIKELY(!is_usual_access(access, runtime) || !spin_try(&access->gear->node.lock))) {
            unlock(accesses, index);
            return false;
        }
        if (UNLIKELY(!allows(&access->gear->node, access->mode))) {
            unlock(accesses, index + 1);
            return false;
        }
    }
    return true;
}

/* Returns whether the task is ready. Relaxed: nobody counts it down before we unlock. */
static bool enrol(task_record *task, const gears_access *accesses, size_t count) {
    gears_data **slots = task->context.slots;
    claim *claims = (claim *)(void *)(slots + count);
    int32_t awaited = 0;
    for (size_t index = 0; index < count; index++) {
        gears_gear *gear = accesses[index].gear;
        slots[index] = &gear->data;
        claim_init(&claims[index], task, &gear->node, (unsigned)accesses[index].mode);
        gear->node.has_contents = true;
        awaited += !order_enrol(&claims[index]);
    }
    atomic_store_explicit(&task->awaited, awaited, memory_order_relaxed);
    return awaited == 0;
}

static bool try_usual(gears_scope *scope, const gears_task *given) {
    gears_runtime *runtime = scope_runtime(scope);
    const gears_access *accesses = given->accesses;
    size_t count = given->access_count;
    task_recipe recipe = {.code = given->code,
                          .first = table_known_id(runtime->table, given->code),
                          .frame = whole_frame(given->code, given->arguments),
                          .slot_count = count,
                          .claim_count = count};
    if (UNLIKELY(recipe.first == 0)) {
        return false;
    }
    admission entry = admission_to_outer(scope->outer);
    if (UNLIKELY(!lock_gears(accesses, count, runtime))) {
        admission_end(entry, NULL);
        return false;
    }
    task_record *task = task_take(admission_cache(entry), scope, &recipe);
    bool is_ready = false;
    if (task) {
        task->sequence = admission_ticket(entry);
        is_ready = enrol(task, accesses, count);
    }
    unlock(accesses, count);
    admission_end(entry, is_ready ? task : NULL);
    if (!entry.runner) {
        scope_pace(scope->outer);
    }
    return task != NULL;
}

int gears_submit_sized(gears_scope *scope, const gears_task *task, size_t size) {
    bool is_done = is_usual(scope, task, size) && try_usual(scope, task);
    return UNLIKELY(!is_done) ? gears_submit_any(scope, task, size) : GEARS_OK;
}

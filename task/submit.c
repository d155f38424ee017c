/* Submission: checking a task, and enrolling it on all its gears or on none. */
#include "task/submit.h"

#include "base/options.h"
#include "task/admit.h"
#include "task/place.h"
#include "task/plan.h"
#include "task/store.h"

enum {
    SPLIT_MEANWHILE = 1 /* beside the statuses: plan again */
};

static int check_members(const gears_task *task) {
    if (!task->code) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has no code");
    }
    if (task->access_count > GEARS_MAX_SLOTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has at most %d accesses", GEARS_MAX_SLOTS);
    }
    if (task->access_count > 0 && !task->accesses) {
        return REFUSE(GEARS_ERROR_INVALID, "the list of accesses is NULL");
    }
    if ((unsigned)task->on > GEARS_EITHER || task->device >= GEARS_MAX_DEVICES ||
        task->priority < GEARS_LOW || task->priority > GEARS_HIGH ||
        (task->flags & ~(uint64_t)(GEARS_BLOCKING | GEARS_LOOP))) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the task has an unknown processor, device, priority or flag");
    }
    return GEARS_OK;
}

static int place_on_cpu(gears_runtime *runtime, const gears_task *task, task_recipe *recipe) {
    int status = table_enter(runtime->table, task->code);
    if (status == GEARS_OK && (task->flags & GEARS_LOOP)) {
        if (recipe->frame.frame_size < sizeof(gears_range)) {
            return REFUSE(GEARS_ERROR_INVALID, "a loop's frame must start with a gears_range");
        }
        recipe->first = gears_loop_code();
    }
    if (status == GEARS_OK && (task->flags & GEARS_BLOCKING)) {
        recipe->route = ROUTE_BLOCKING;
        status = gears_blocking_prepare(runtime);
    }
    return status;
}

static int write_recipe(gears_runtime *runtime, const gears_task *task, unsigned flags,
                        task_recipe *recipe) {
    static const task_route routes[] = {ROUTE_LOW, ROUTE_NORMAL, ROUTE_HIGH};
    int status = check_members(task);
    if (status != GEARS_OK) {
        return status;
    }
    recipe->code = task->code;
    recipe->first = task->code;
    recipe->slot_count = task->access_count;
    recipe->claim_count = 0;
    recipe->route = routes[task->priority - GEARS_LOW];
    recipe->flags = flags;
    recipe->device = task->device;
    status = frame_plan_make(task->code, task->arguments, task->argument_size, &recipe->frame);
    if (status == GEARS_OK) {
        bool is_for_cpu = task->on == GEARS_CPU || (task->on == GEARS_EITHER && !task->code->cuda);
        status = is_for_cpu ? place_on_cpu(runtime, task, recipe)
                            : gears_recipe_place(runtime, task, recipe);
    }
    bool has_other_first = status == GEARS_OK && recipe->first != task->code;
    return has_other_first ? table_enter(runtime->table, recipe->first) : status;
}

static int refuse_gear(const order_node *node, const char *reason) {
    return REFUSE(GEARS_ERROR_INVALID, "%s %s", gears_gear_label(node->gear).text, reason);
}

static int check_wish(const leaf_wish *wish) {
    order_node *node = wish->node;
    if (wish->mode & GEARS_PROMISE) {
        return gears_promise_check(node->gear, wish->mode);
    }
    if (node->is_destroyed) {
        return refuse_gear(node, "has been destroyed");
    }
    if (node_first_part(node)) {
        return SPLIT_MEANWHILE;
    }
    if ((wish->mode & GEARS_WRITE) && !node->is_writable) {
        return refuse_gear(node, "is only read by the parent, so a child cannot write it");
    }
    if ((wish->mode & GEARS_READ) && !node->has_contents) {
        return refuse_gear(node, "is read, but has no contents and no writer was submitted");
    }
    return GEARS_OK;
}

/* All the nodes are locked at once, in one global order. So any two tasks queue in the same order
 * on every gear that they share, and no cycle can form. */
static int lock_and_check(const access_plan *plan) {
    int status = GEARS_OK;
    for (size_t index = 0; index < plan->wish_count; index++) {
        spin_take(&plan->wishes[index].node->lock);
        if (status == GEARS_OK) {
            status = check_wish(&plan->wishes[index]);
        }
    }
    return status;
}

static void unlock(const access_plan *plan) {
    for (size_t index = 0; index < plan->wish_count; index++) {
        spin_give(&plan->wishes[index].node->lock);
    }
}

static void apply_plan(const access_plan *plan, task_record *task) {
    for (size_t index = 0; index < task->context.slot_count; index++) {
        task->context.slots[index] = plan->slots[index];
    }
    for (size_t index = 0; index < plan->wish_count; index++) {
        const leaf_wish *wish = &plan->wishes[index];
        task_set_claim(task, index, wish->node, wish->mode);
        if (!(wish->mode & GEARS_PROMISE)) {
            wish->node->has_contents = true;
            wish->node->is_destroyed = (task->flags & TASK_DESTROYS) != 0;
        }
    }
}

/* The task that destroys a root takes it over from its domain. */
static void disown(gear_root *root) {
    pthread_mutex_lock(&root->runtime->gear_lock);
    list_remove(&root->link);
    pthread_mutex_unlock(&root->runtime->gear_lock);
}

static int enrol_plan(admission entry, const access_plan *plan, task_recipe *recipe,
                      own_task *submitted, task_record **ready) {
    task_record *task = NULL;
    recipe->claim_count = plan->wish_count;
    int status = lock_and_check(plan);
    if (status == GEARS_OK) {
        status = task_make(entry, recipe, &task);
    }
    if (status == GEARS_OK) {
        apply_plan(plan, task);
        gears_task_accept(entry, task);
        if (submitted) {
            submitted->task = task;
            submitted->gear = gear_of_data(plan->slots[0]);
            task->code = submitted->shown_as ? submitted->shown_as : task->code;
        }
        if (recipe->flags & TASK_DESTROYS) {
            disown(gear_of_data(plan->slots[0])->root);
        }
        *ready = gears_task_enrol(task) ? task : NULL;
    }
    unlock(plan);
    return status;
}

static SLOW_PATH void forget_new_promises(gears_runtime *runtime, const gears_task *task) {
    for (size_t index = 0; index < task->access_count; index++) {
        if (task->accesses[index].mode & GEARS_PROMISE) {
            gears_promise_forget_if_unused(runtime, task->accesses[index].key);
        }
    }
}

static int enrol(admission entry, const gears_task *task, task_recipe *recipe, own_task *submitted,
                 task_record **ready) {
    int status = GEARS_OK;
    do {
        access_plan plan;
        status = gears_plan_make(&plan, entry.scope, task->accesses, task->access_count);
        if (status == GEARS_OK) {
            status = enrol_plan(entry, &plan, recipe, submitted, ready);
        }
        if (status < 0 && plan.holds_store) {
            forget_new_promises(scope_runtime(entry.scope), task);
        }
        gears_plan_clear(&plan);
    } while (status == SPLIT_MEANWHILE);
    return status;
}

/* `own_flags` is 0 for a user's task. */
static int submit(gears_scope *scope, const gears_task *task, unsigned own_flags,
                  own_task *submitted) {
    task_recipe recipe;
    int status = write_recipe(scope_runtime(scope), task, own_flags, &recipe);
    if (status != GEARS_OK) {
        return status;
    }
    task_record *ready = NULL;
    admission entry = gears_admission_begin(scope);
    status = enrol(entry, task, &recipe, submitted, &ready);
    if (own_flags) {
        gears_admission_end_here(entry, ready);
    } else {
        admission_end(entry, ready);
    }
    return status;
}

int gears_submit_own(gears_scope *scope, const gears_task *task, unsigned flags,
                     own_task *submitted) {
    return submit(scope, task, flags | TASK_ALWAYS, submitted);
}

int gears_submit_chore(gears_runtime *runtime, gears_code *code, const void *frame) {
    task_recipe recipe = {.code = code,
                          .first = code,
                          .frame = whole_frame(code, frame),
                          .route = ROUTE_HIGH,
                          .flags = TASK_ALWAYS};
    int status = table_enter(runtime->table, code);
    if (status != GEARS_OK) {
        return status;
    }
    task_record *task = NULL;
    admission entry = gears_admission_begin(&runtime->own_scope->scope);
    status = task_make(entry, &recipe, &task);
    if (status == GEARS_OK) {
        gears_task_accept(entry, task);
    }
    admission_end(entry, task);
    return status;
}

static SLOW_PATH int submit_other_version(gears_scope *scope, const gears_task *task, size_t size) {
    gears_task ours;
    int status = gears_options_copy(&ours, sizeof ours, task, size);
    return status == GEARS_OK ? submit(scope, &ours, 0, NULL) : status;
}

int gears_refuse_task(gears_scope *scope, const gears_code *code, int status) {
    gears_error_format(status, "task '%s' was refused: %s", code ? code_name(code) : "unnamed",
                       gears_last_error());
    task_record *parent = scope_is_outer(scope) ? NULL : task_of_scope(scope);
    if (parent && !(parent->flags & TASK_REFUSED)) {
        gears_task_note_error(parent, status);
        parent->flags |= TASK_REFUSED;
        parent->context.has_children = true; /* so that a sub-chain's exit joins */
    }
    return status;
}

int gears_submit_sized(gears_scope *scope, const gears_task *task, size_t size) {
    int status = gears_scope_check(scope);
    if (status != GEARS_OK) {
        return status;
    }
    bool is_ours = task && size == sizeof *task;
    status = is_ours ? submit(scope, task, 0, NULL) : submit_other_version(scope, task, size);
    if (status != GEARS_OK) {
        return gears_refuse_task(scope, is_ours ? task->code : NULL, status);
    }
    outer_scope *outer = scope->outer;
    if (!scope_is_outer(scope)) {
        task_of_scope(scope)->context.has_children = true;
    } else if (gears_thread_may_block() &&
               atomic_load_explicit(&outer->submitted, memory_order_relaxed) >=
                   atomic_load_explicit(&outer->slow_at, memory_order_relaxed)) {
        gears_scope_throttle(outer);
    }
    return GEARS_OK;
}

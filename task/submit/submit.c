/* Submission: checking a task, and enrolling it on all its gears or on none. */
#include "task/submit/submit.h"

#include "base/options.h"
#include "task/data/store.h"
#include "task/graph/graph.h"
#include "task/host/distributed.h"
#include "task/submit/admit.h"
#include "task/submit/describe.h"
#include "task/wait/throttle.h"

enum {
    SPLIT_MEANWHILE = 1 /* beside the statuses: plan again */
};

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
        claim_init(&task_claims(task)[index], task, wish->node, wish->mode);
        task_claims(task)[index].is_first_write =
            !(wish->mode & GEARS_PROMISE) && !wish->node->has_contents;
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

static size_t room_for_promise_waits(const access_plan *plan) {
    size_t count = 0;
    for (size_t index = 0; index < plan->wish_count; index++) {
        count += needs_a_promise(plan->wishes[index].mode);
    }
    return count * sizeof(promise_wait);
}

static int enrol_plan(admission entry, const access_plan *plan, task_recipe *recipe,
                      own_task *submitted, task_record **ready) {
    task_record *task = NULL;
    recipe->claim_count = plan->wish_count;
    recipe->extra_size = plan->holds_store ? room_for_promise_waits(plan) : 0;
    int status = lock_and_check(plan);
    if (status == GEARS_OK) {
        status = gears_task_make(entry, recipe, &task);
    }
    if (status == GEARS_OK) {
        apply_plan(plan, task);
        gears_task_accept(entry, task);
        task->sequence = recipe->rank ? recipe->rank : task->sequence;
        if (!gears_this_worker && scope_is_outer(entry.scope)) {
            throttle_weigh(task, task_size(recipe), recipe->least_weight);
        }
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

static int submit_recipe(gears_scope *scope, const gears_task *task, task_recipe *recipe,
                         own_task *submitted) {
    task_record *ready = NULL;
    admission entry = gears_admission_begin(scope);
    int status = enrol(entry, task, recipe, submitted, &ready);
    if ((recipe->flags & (TASK_ALWAYS | TASK_IS_COURIER)) == TASK_ALWAYS) {
        gears_admission_end_here(entry, ready);
    } else {
        admission_end(entry, ready);
    }
    return status;
}

/* `own_flags` is 0 for a user's task, and `rank` for one whose place in its scope is its rank. */
static int submit(gears_scope *scope, const gears_task *task, unsigned own_flags, uint64_t rank,
                  own_task *submitted) {
    task_recipe recipe;
    int status = gears_recipe_write(scope_runtime(scope), task, own_flags, &recipe);
    recipe.rank = rank;
    return status == GEARS_OK ? submit_recipe(scope, task, &recipe, submitted) : status;
}

int gears_submit_own(gears_scope *scope, const gears_task *task, unsigned flags,
                     own_task *submitted) {
    return submit(scope, task, flags | TASK_ALWAYS, 0, submitted);
}

int gears_submit_courier(gears_scope *scope, const gears_task *task) {
    return submit(scope, task, TASK_ALWAYS | TASK_IS_COURIER, 1, NULL);
}

int gears_submit_ranked(gears_scope *scope, const gears_task *task, uint64_t rank) {
    return gears_submit_end(scope, task->code, submit(scope, task, 0, rank, NULL));
}

int gears_submit_chore(gears_runtime *runtime, gears_code *code, const void *frame) {
    int status = table_enter(runtime->table, code);
    if (status != GEARS_OK) {
        return status;
    }
    task_recipe recipe = {.code = code,
                          .first = code_id(code),
                          .frame = whole_frame(code, frame),
                          .route = ROUTE_HIGH,
                          .flags = TASK_ALWAYS};
    task_record *task = NULL;
    admission entry = gears_admission_begin(&runtime->own_scope->scope);
    status = gears_task_make(entry, &recipe, &task);
    if (status == GEARS_OK) {
        gears_task_accept(entry, task);
    }
    admission_end(entry, task);
    return status;
}

int gears_refuse_split_leaf(const leaf_wish *leaves, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (node_first_part(leaves[index].node)) {
            return refuse_gear(leaves[index].node, "has been split since it was recorded");
        }
    }
    return GEARS_OK;
}

int gears_submit_leaves(gears_scope *scope, task_recipe *recipe, const leaf_wish *leaves,
                        size_t count) {
    access_plan plan;
    int status = gears_plan_of_leaves(&plan, scope, leaves, count);
    if (status == GEARS_OK) {
        task_record *ready = NULL;
        admission entry = gears_admission_begin(scope);
        status = enrol_plan(entry, &plan, recipe, NULL, &ready);
        admission_end(entry, ready);
    }
    status =
        status == SPLIT_MEANWHILE ? gears_refuse_split_leaf(plan.wishes, plan.wish_count) : status;
    gears_plan_clear(&plan);
    return status;
}

int gears_refuse_task(gears_scope *scope, const gears_code *code, int status) {
    gears_error_format(status, "task '%s' was refused: %s", code ? code_name(code) : "unnamed",
                       gears_last_error());
    if (scope->outer->is_recorder) {
        gears_scope_record(scope, gears_failure_make(status), 0);
    }
    task_record *parent = scope_is_outer(scope) ? NULL : task_of_scope(scope);
    if (parent && !(parent->flags & TASK_REFUSED)) {
        gears_task_note_error(parent, status);
        parent->flags |= TASK_REFUSED;
        parent->context.has_children = true; /* so that a sub-chain's exit joins */
    }
    return status;
}

int gears_submit_end(gears_scope *scope, const gears_code *code, int status) {
    if (status != GEARS_OK) {
        return gears_refuse_task(scope, code, status);
    }
    if (!scope_is_outer(scope)) {
        task_of_scope(scope)->context.has_children = true;
    } else if (!gears_this_worker) {
        scope_pace(scope->outer);
    }
    return GEARS_OK;
}

int gears_submit_any(gears_scope *scope, const gears_task *task, size_t size) {
    bool records = scope && scope->outer->is_recorder;
    const scope_relay *relay = relay_of(scope);
    int status = records || relay ? gears_runtime_check(scope_runtime(scope))
                                  : gears_scope_check(scope, "gears_submit");
    if (!scope || status != GEARS_OK) {
        return status;
    }
    gears_task ours;
    if (UNLIKELY(!task || size != sizeof *task)) {
        status = gears_options_copy(&ours, sizeof ours, task, size);
        task = &ours;
    }
    if (status != GEARS_OK) {
        return gears_refuse_task(scope, NULL, status);
    }
    if (relay) {
        return relay->submit(scope, task);
    }
    if (records) {
        status = gears_graph_add(CONTAINER_OF(scope, gears_graph, recorder.scope), task);
        return status == GEARS_OK ? status : gears_refuse_task(scope, task->code, status);
    }
    return gears_submit_end(scope, task->code, submit(scope, task, 0, 0, NULL));
}

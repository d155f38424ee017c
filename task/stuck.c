#include "task/stuck.h"

#include "context/token.h"
#include "task/acquire.h"
#include "task/gear.h"
#include "task/runtime.h"

/* A stuck task is in no list, and nobody else touches its flags, so the walk may use both. */
typedef struct {
    stuck_visitor *visit;
    void *user;
    uint16_t number;
    bool has_ended;
    task_list found;
} stuck_walk;

static void find(stuck_walk *walk, stuck_task stuck) {
    if (!walk->has_ended && !(stuck.task->flags & TASK_FOUND)) {
        stuck.task->flags |= TASK_FOUND;
        task_list_append(&walk->found, stuck.task);
        walk->has_ended = !walk->visit(stuck, walk->user);
    }
}

static void find_waiters(stuck_walk *walk, order_node *node, const task_record *holder) {
    if (node->last_walk == walk->number) {
        return;
    }
    node->last_walk = walk->number;
    claim *waiter = atomic_load(&node->head);
    for (; waiter && !walk->has_ended; waiter = atomic_load(&waiter->next)) {
        find(walk, (stuck_task){waiter->task, node->gear, holder});
    }
}

static void find_causes(stuck_walk *walk, gears_runtime *runtime) {
    LIST_EACH (link, &runtime->acquisitions) {
        find(walk,
             (stuck_task){.task = task_of_acquisition(CONTAINER_OF(link, acquisition, link))});
    }
    LIST_EACH (link, &runtime->awaited_promises) {
        if (walk->has_ended) {
            return;
        }
        find_waiters(walk, &CONTAINER_OF(link, gear_root, link)->gear.node, NULL);
    }
    LIST_EACH (scope, &runtime->open_scopes) {
        LIST_EACH (link, &CONTAINER_OF(scope, outer_scope, link)->parked_tokens) {
            if (walk->has_ended) {
                return;
            }
            gears_context *context = CONTAINER_OF(link, gears_token, link)->context;
            find(walk, (stuck_task){.task = task_of_context(context)});
        }
    }
}

static void find_behind(stuck_walk *walk, const task_record *holder) {
    claim *claims = task_claims(holder);
    for (size_t index = 0; index < holder->claim_count && !walk->has_ended; index++) {
        if (!(claims[index].mode & GEARS_PROMISE) && atomic_load(&claims[index].granted)) {
            find_waiters(walk, claims[index].node, holder);
        }
    }
}

static void find_effects(stuck_walk *walk) {
    const gears_scope *last_parent = NULL; /* siblings come in runs, and need only one climb */
    for (task_record *task = walk->found.first; task && !walk->has_ended; task = task->link) {
        find_behind(walk, task);
        gears_scope *parent = task->parent;
        for (; parent != last_parent && !scope_is_outer(parent);
             parent = task_of_scope(parent)->parent) {
            find_behind(walk, task_of_scope(parent));
        }
        last_parent = task->parent;
    }
}

void gears_visit_stuck(gears_runtime *runtime, stuck_visitor *visit, void *user) {
    /* 0 is for nodes that no walk has met. Once in 65,535 walks a node may be passed over. */
    runtime->walks = (uint16_t)(runtime->walks % UINT16_MAX + 1);
    stuck_walk walk = {.visit = visit, .user = user, .number = runtime->walks};
    pthread_mutex_lock(&runtime->store_lock);
    find_causes(&walk, runtime);
    find_effects(&walk);
    for (task_record *task = walk.found.first; task; task = task->link) {
        task->flags &= (uint16_t)~TASK_FOUND;
    }
    pthread_mutex_unlock(&runtime->store_lock);
}

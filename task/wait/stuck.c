/* The walk that finds stuck tasks, breadth first from causes to effects. wait/stuck.h defines the
 * terms. */
#include "task/wait/stuck.h"

#include "context/token.h"
#include "task/data/store.h"
#include "task/reduce/reduction.h"
#include "task/runtime.h"
#include "task/wait/holders.h"

/* The state of a walk. A stuck task is in no list, and nobody else touches its flags, so the walk
 * may use its `link` for `found` and mark it with TASK_FOUND. */
typedef struct {
    stuck_search search; /* with what is left of the budget */
    uint16_t number;     /* marks the dependency queues that this walk has been through */
    bool has_ended;
    task_list found;
    task_record *last_followed; /* in `found`: the tasks up to here have had their effects found */
    const gears_scope *last_parent; /* siblings come together, so their ancestors are seen once */
    bool is_past_subject;           /* the walk has gone on to causes that are not the subject's */
    stuck_task cause;               /* the latest of those */
} stuck_walk;

static bool is_subject(stuck_subject subject, const task_record *task) {
    if (subject.task) {
        return task == subject.task;
    }
    return !subject.outer || task->scope.outer == subject.outer;
}

/* Adds a task to `found`, once. A task of the subject is visited; any other uses up budget. */
static void find(stuck_walk *walk, stuck_task stuck) {
    stuck_search *search = &walk->search;
    if (walk->has_ended || (stuck.task->flags & TASK_FOUND)) {
        return;
    }
    stuck.task->flags |= TASK_FOUND;
    task_list_append(&walk->found, stuck.task);
    if (is_subject(search->subject, stuck.task)) {
        search->budget = lesser(search->budget, search->budget_once_found);
        walk->has_ended =
            !search->visit(stuck, walk->is_past_subject ? &walk->cause : NULL, search->user);
    } else {
        walk->has_ended = --search->budget == 0;
    }
}

/* ---- Effects. */

static void find_waiters(stuck_walk *walk, dep_queue *queue, const task_record *holder) {
    if (queue->last_walk == walk->number) {
        return;
    }
    queue->last_walk = walk->number;
    claim *waiter = atomic_load(&queue->head);
    for (; waiter && !walk->has_ended; waiter = atomic_load(&waiter->next)) {
        find(walk, (stuck_task){waiter->task, queue->gear, holder});
    }
}

/* They stay parked, since their leaf's holder is stuck. Relaxed: the lock guards the ring. */
static void find_parked(stuck_walk *walk, dep_queue *queue, const task_record *holder) {
    spin_take(&queue->lock);
    claim *parked = queue->last_parked;
    while (parked && !walk->has_ended) {
        parked = atomic_load_explicit(&parked->next, memory_order_relaxed);
        find(walk, (stuck_task){parked->task, queue->gear, holder});
        parked = parked == queue->last_parked ? NULL : parked;
    }
    spin_give(&queue->lock);
}

static void find_behind(stuck_walk *walk, const task_record *holder);

/* Finds the folds that wait for a contribution. A replay may still run, so only what is behind it
 * is stuck. The acquire pairs with the stores in reduce/reduction.c. */
static void find_folds(stuck_walk *walk, const task_record *contributor) {
    TEMPORARY_EACH (own, contributor) {
        task_record *fold = own->place.block ? own->place.block->fold : NULL;
        task_record *holder =
            fold ? atomic_load_explicit(&reduction_of_fold(fold)->holder, memory_order_acquire)
                 : NULL;
        if (holder && holder == fold) {
            find(walk, (stuck_task){fold, reduction_of_fold(fold)->target, contributor});
        } else if (holder) {
            find_behind(walk, holder);
        }
    }
}

/* Finds the tasks that are queued on the gears that `holder` has been granted, or wait for it in
 * another way. */
static void find_behind(stuck_walk *walk, const task_record *holder) {
    uint32_t flags = __atomic_load_n(&holder->flags, __ATOMIC_RELAXED); /* see task_add_flag */
    claim *claims = task_claims(holder);
    for (size_t index = 0; index < holder->claim_count && !walk->has_ended; index++) {
        if (!mode_is_for_promise(claims[index].mode) && atomic_load(&claims[index].granted)) {
            find_waiters(walk, claims[index].queue, holder);
        }
        if (mode_commutes(claims[index].mode) && (flags & TASK_HAS_EXCLUSION)) {
            find_parked(walk, claims[index].queue, holder);
        }
    }
    if (flags & TASK_HAS_TEMPORARIES) {
        find_folds(walk, holder);
    }
}

/* Follows each task in `found` that has not been followed yet, while the list grows. The ancestors
 * of a stuck task cannot end either, so the gears that they hold count too. */
static void find_effects(stuck_walk *walk) {
    task_record *task = walk->last_followed ? walk->last_followed->link : walk->found.first;
    for (; task && !walk->has_ended; task = task->link) {
        find_behind(walk, task);
        gears_scope *parent = task->parent;
        for (; parent != walk->last_parent && !scope_is_outer(parent);
             parent = task_of_scope(parent)->parent) {
            find_behind(walk, task_of_scope(parent));
        }
        walk->last_parent = task->parent;
        walk->last_followed = task;
    }
}

/* ---- Causes. */

/* A cause that is not the subject's is followed at once, so that the visitor can be told which
 * cause each effect has. */
static void find_cause(stuck_walk *walk, stuck_task cause) {
    walk->cause = cause;
    find(walk, cause);
    if (walk->is_past_subject) {
        find_effects(walk);
    }
}

static void find_promise_wait(stuck_walk *walk, const promise_wait *wait) {
    find_cause(walk, (stuck_task){.task = wait->access->task, .gear = wait->access->queue->gear});
}

/* LIST_EACH, until the walk has ended. */
#define WALK_EACH(walk, link, head)                                                                \
    for (list_link *link = (head)->next; link != (head) && !(walk)->has_ended; link = link->next)

static void find_promise_waits(stuck_walk *walk, wait_list *waits) {
    WALK_EACH (walk, link, &waits->members) {
        find_promise_wait(walk, CONTAINER_OF(link, promise_wait, entry.link));
    }
}

static void find_tokens(stuck_walk *walk, wait_list *tokens) {
    WALK_EACH (walk, link, &tokens->members) {
        gears_context *context = CONTAINER_OF(link, gears_token, wait.link)->context;
        find_cause(walk, (stuck_task){.task = task_of_context(context)});
    }
}

static void find_all_causes(stuck_walk *walk, gears_runtime *runtime) {
    WALK_EACH (walk, link, &runtime->wait.acquisitions.held) {
        acquisition *held = CONTAINER_OF(link, acquisition, link);
        find_cause(walk, (stuck_task){.task = task_of_acquisition(held)});
    }
    WALK_EACH (walk, link, &runtime->store.promise_lists) {
        find_promise_waits(walk, CONTAINER_OF(link, wait_list, link));
    }
    WALK_EACH (walk, link, &runtime->wait.token_lists) {
        find_tokens(walk, CONTAINER_OF(link, wait_list, link));
    }
}

/* A subject that is one task is an acquisition, which has one access. */
static void find_own_causes(stuck_walk *walk, gears_runtime *runtime) {
    stuck_subject subject = walk->search.subject;
    if (subject.task) {
        const promise_wait *wait = task_promise_waits(subject.task);
        if (mode_needs_promise(task_claims(subject.task)->mode) && !promise_wait_is_over(wait)) {
            find_promise_wait(walk, wait);
        }
    } else if (subject.outer) {
        find_promise_waits(walk, &subject.outer->promise_waits);
        find_tokens(walk, &subject.outer->parked_tokens);
    } else {
        find_all_causes(walk, runtime);
    }
}

bool gears_visit_stuck(gears_runtime *runtime, const stuck_search *search) {
    /* 0 is for dependency queues that no walk has met. The numbers wrap, so once in 65,535 walks a
     * queue may be passed over. */
    runtime->wait.walks = (uint16_t)(runtime->wait.walks % UINT16_MAX + 1);
    stuck_walk walk = {.search = *search, .number = runtime->wait.walks};
    pthread_mutex_lock(&runtime->store.lock);
    find_own_causes(&walk, runtime);
    find_effects(&walk);
    if (search->subject.outer) {
        walk.is_past_subject = true;
        find_all_causes(&walk, runtime);
    }
    for (task_record *task = walk.found.first; task; task = task->link) {
        task->flags &= ~(uint32_t)TASK_FOUND;
    }
    pthread_mutex_unlock(&runtime->store.lock);
    return walk.search.budget > 0;
}

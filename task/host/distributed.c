/* What mpi/ needs of wait/, with the wait lock taken, and of graph/. See host/distributed.h. */
#include "task/host/distributed.h"

#include "task/meta.h"
#include "task/wait/report.h"
#include "task/wait/waiter.h"

typedef struct {
    thread_waiter base;
    uint64_t allowed;
} drain_waiter;

static bool has_drained(thread_waiter *base) {
    return gears_scope_has_drained(base->outer, CONTAINER_OF(base, drain_waiter, base)->allowed);
}

bool gears_scope_await_room(outer_scope *outer, uint64_t allowed, int64_t timeout_ms) {
    drain_waiter waiter = {{.runtime = outer->runtime, .is_met = has_drained, .outer = outer},
                           allowed};
    wait_lock(outer->runtime);
    int status = gears_wait_until(&waiter.base, timeout_ms);
    wait_unlock(outer->runtime);
    return status == GEARS_OK;
}

bool gears_runtime_is_quiescent(gears_runtime *runtime) {
    wait_lock(runtime);
    bool is_quiescent = gears_is_quiescent(runtime);
    wait_unlock(runtime);
    return is_quiescent;
}

bool gears_runtime_cannot_progress(gears_runtime *runtime, size_t tokens) {
    wait_lock(runtime);
    bool is_stuck = gears_cannot_progress(runtime, tokens);
    wait_unlock(runtime);
    return is_stuck;
}

int gears_scope_refuse_stall(outer_scope *outer) {
    wait_lock(outer->runtime);
    int status = gears_report_wait(outer->runtime, (stuck_subject){.outer = outer},
                                   GEARS_ERROR_STALLED, GEARS_FOREVER);
    wait_unlock(outer->runtime);
    return outer->runtime->inspector ? gears_meta_waited(outer, status) : status;
}

static bool is_implied(const graph_node *node) {
    unsigned flags = node->prototype->flags;
    return (flags & TASK_COMBINES) || (flags & TRANSFER_FLAGS) == TASK_ALWAYS;
}

/* The failure's rank is a node of the whole DAG, in which a kernel group is one node. */
size_t gears_replay_failed_task(task_record *replay) {
    const gears_graph *graph = frame_of_replay(replay)->graph;
    size_t failed = replay->scope.rank & ~(RANK_KIND_BITS | RANK_MARK_BITS);
    size_t end = failed;
    for (const task_dag *group = graph->kernel_groups; group; group = group->next_group) {
        end += group != &graph->whole && group->index_in_whole < failed ? group->node_count - 1 : 0;
    }
    size_t count = 0;
    for (size_t index = 0; index < lesser(end, graph->task_count); index++) {
        count += !is_implied(&graph->tasks[index]);
    }
    return count;
}

/* Proxy scopes: outer scopes that run no tasks of their own, and pass their calls on to a table of
 * functions. A graph's recorder is a proxy, and so is a distributed scope. A proxy's `state` stays
 * closed, so the fast paths turn it away with no test of their own. */
#ifndef GEARS_TASK_PROXY_H
#define GEARS_TASK_PROXY_H

#include <gears/graph.h>

#include "task/runtime.h"

struct scope_ops {
    /* Each replaces the public call of its name. All but `submit` may be NULL. */
    int (*submit)(gears_scope *scope, const gears_task *task);
    int (*wait)(gears_scope *scope, int64_t timeout_ms);
    int (*cancel)(gears_scope *scope);
    int (*close)(gears_scope *scope);
    int (*acquire)(gears_scope *scope, gears_access access, int64_t timeout_ms, gears_gear **gear);
    int (*release)(gears_scope *scope, gears_gear *gear);
    int (*destroy)(gears_scope *scope, gears_gear *gear);
    int (*view)(gears_scope *scope, gears_gear *array, const gears_region *region,
                gears_gear **view);
    int (*replay)(gears_scope *scope, gears_graph *graph);
    int (*replay_while)(gears_scope *scope, gears_graph *graph, gears_gear *goes_on, uint64_t most);

    /* A recorder passes its tasks on to a distributed scope, from the first that names a gear of
     * that scope. The second call takes the place of gears_graph_build. */
    int (*record)(gears_scope *scope, gears_graph *graph, const gears_task *task);
    int (*end_recording)(gears_scope *scope, gears_graph *graph);

    const char *refusal;          /* the error text of any other call, after that call's name */
    const char *callback_refusal; /* likewise, of a task with on_outcome */
    bool keeps_refusals;          /* the first refused call or task stays as the scope's failure */
};

/* Returns NULL if the scope is not a proxy, or was inherited through a fork. */
static inline const scope_ops *proxy_ops_of(const gears_scope *scope) {
    return scope && !scope_is_inherited(scope) ? scope->outer->ops : NULL;
}

/* Whether the scope is a proxy that has `call`, which is a member of scope_ops. */
#define PROXY_HAS(scope, call) (proxy_ops_of(scope) && proxy_ops_of(scope)->call)

/* Makes a proxy of a zeroed scope. */
static inline void proxy_init(outer_scope *outer, gears_runtime *runtime, const scope_ops *ops) {
    outer->scope.outer = outer;
    outer->runtime = runtime;
    outer->ops = ops;
}

/* Call this after refusing a call on any scope. A proxy that keeps refusals takes this thread's
 * error text as its failure. */
static inline void proxy_note_refusal(gears_scope *scope, int status) {
    if (scope->outer->ops && scope->outer->ops->keeps_refusals) {
        gears_scope_note_failure(scope, gears_failure_make(status), 0);
    }
}

#endif

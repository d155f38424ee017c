/* The workloads that fork and join, on Gears. */
#include "cpu/bodies.h"
#include "cpu/trees.h"
#include "sides/gears/methods.h"

typedef struct {
    uint64_t n;
    uint64_t *out;
    uint64_t results[2];
} fib_frame;

GEARS_CODE(fib_sum, fib_frame, f) {
    *f->out = f->results[0] + f->results[1];
    return gears_exit(ctx);
}

GEARS_CODE(fib, fib_frame, f) {
    if (f->n < 2) {
        *f->out = f->n;
        return gears_exit(ctx);
    }
    gears_spawn(ctx, &fib, &(fib_frame){.n = f->n - 1, .out = &f->results[0]});
    gears_spawn(ctx, &fib, &(fib_frame){.n = f->n - 2, .out = &f->results[1]});
    return gears_join(ctx, &fib_sum);
}

void run_fib(const bench_job *job) {
    uint64_t result = 0;
    SUBMIT(scope, .code = &fib, .arguments = &(fib_frame){.n = job->size, .out = &result});
    wait_for_all();
    tally(result);
}

GEARS_CODE(fib_join, fib_frame, f) {
    return gears_join(ctx, &fib_sum);
}

GEARS_CODE(fib_call, fib_frame, f) {
    if (f->n < 2) {
        *f->out = f->n;
        return gears_exit(ctx);
    }
    gears_spawn(ctx, &fib_call, &(fib_frame){.n = f->n - 1, .out = &f->results[0]});
    return gears_call(ctx, &fib_call, &(fib_frame){.n = f->n - 2, .out = &f->results[1]},
                      &fib_join);
}

void run_fib_call(const bench_job *job) {
    uint64_t result = 0;
    SUBMIT(scope, .code = &fib_call, .arguments = &(fib_frame){.n = job->size, .out = &result});
    wait_for_all();
    tally(result);
}

GEARS_DECLARE(visit_node, uint64_t);

/* An exit joins the children. */
static int search_below(gears_context *ctx, search_children children) {
    for (uint64_t index = 0; index < children.count; index++) {
        gears_spawn(ctx, &visit_node, &(uint64_t){children.first + index});
    }
    return gears_exit(ctx);
}

GEARS_DEFINE(visit_node, uint64_t, node) {
    return search_below(ctx, search_body(*node));
}

GEARS_CODE(search_roots, search_children, roots) {
    return search_below(ctx, *roots);
}

void run_search(const bench_job *job) {
    search_children roots = {job->seed, job->search_roots};
    SUBMIT(scope, .code = &search_roots, .arguments = &roots);
    wait_for_all();
}

/* Most nodes are leaves, so only a node with children takes a frame with room for their results. */
typedef struct {
    skynet_node node;
    uint64_t *out;
} skynet_frame;

typedef struct {
    skynet_frame own;
    uint64_t results[SKYNET_FANOUT];
} skynet_parent_frame;

GEARS_DECLARE(skynet, skynet_frame);

GEARS_CODE(finish, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(skynet_sum, skynet_parent_frame, f) {
    *f->own.out = sum_of(f->results, SKYNET_FANOUT);
    return gears_exit(ctx);
}

GEARS_CODE(skynet_fork, skynet_parent_frame, f) {
    for (size_t index = 0; index < SKYNET_FANOUT; index++) {
        skynet_frame child = {skynet_child(f->own.node, index), &f->results[index]};
        gears_spawn(ctx, &skynet, &child);
    }
    return gears_join(ctx, &skynet_sum);
}

GEARS_DEFINE(skynet, skynet_frame, f) {
    if (f->node.leaves == 1) {
        *f->out = f->node.first;
        return gears_exit(ctx);
    }
    return gears_call(ctx, &skynet_fork, &(skynet_parent_frame){.own = *f}, &finish);
}

void run_skynet(const bench_job *job) {
    uint64_t result = 0;
    skynet_frame root = {.node = skynet_root(job), .out = &result};
    SUBMIT(scope, .code = &skynet, .arguments = &root);
    wait_for_all();
    tally(result);
}

typedef struct {
    queens_board board;
    uint64_t *out;
    size_t child_count;
    uint64_t results[MOST_QUEENS];
} queens_frame;

GEARS_CODE(queens_sum, queens_frame, f) {
    *f->out = sum_of(f->results, f->child_count);
    return gears_exit(ctx);
}

GEARS_CODE(queens, queens_frame, f) {
    if (f->board.placed == f->board.size) {
        *f->out = 1;
        return gears_exit(ctx);
    }
    queens_frame child = {0};
    for (size_t column = 0; column < f->board.size; column++) {
        if (queens_place(&f->board, column, &child.board)) {
            child.out = &f->results[f->child_count++];
            gears_spawn(ctx, &queens, &child);
        }
    }
    return gears_join(ctx, &queens_sum);
}

void run_queens(const bench_job *job) {
    uint64_t result = 0;
    queens_frame root = {.board = queens_root(job), .out = &result};
    SUBMIT(scope, .code = &queens, .arguments = &root);
    wait_for_all();
    tally(result);
}

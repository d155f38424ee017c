/* A test double of libcuda.so.1, and the controls that tests have over it.
 *
 * It has two GPUs whose addresses the host cannot follow. Their streams run late, a few steps at a
 * time in a seeded order, during other calls. It aborts on a misuse that a real driver might let
 * pass: memory that is freed, foreign or not page-locked in a copy, a module that is
 * unloaded while in use, and anything left at the end.
 *
 * It runs no PTX. The files in sources/ compile kernels for the host, against shim.h, and threads.c
 * runs them. A few others have a twin in C, in kernels.c. */
#ifndef TESTS_DOUBLE_DOUBLE_H
#define TESTS_DOUBLE_DOUBLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DOUBLE_DEVICES = 2
};

void double_seed(uint64_t seed);

/* While this is on, streams move only for a call that blocks. */
void double_hold(bool is_held);

/* Lets `successes` more calls succeed, and has the next return `result`. With `is_fatal`, so does
 * every later call on its GPU. */
void double_fail_call(long successes, unsigned result, bool is_fatal);

/* The same, counting only the calls of the driver function `symbol`, a literal. */
void double_fail_symbol(const char *symbol, long successes, unsigned result, bool is_fatal);

/* Whether that call has come. */
bool double_has_failed(void);

/* From now on the driver function `symbol`, a literal, returns `result`. 0 ends that. */
void double_refuse(const char *symbol, unsigned result);

/* For both GPUs. These count from the next call on. */
void double_set_memory(size_t bytes);
void double_set_pools(bool has_pools);

/* The most bytes that were allocated on a GPU at once. */
size_t double_peak_memory(int gpu);

/* Of the graph that was instantiated last: the most nodes that have no order between them because
 * they are equally deep; and the nodes of its longest path. */
size_t double_graph_width(void);
size_t double_graph_depth(void);

/* How often a driver function has been called. */
long double_calls(const char *symbol);

#endif

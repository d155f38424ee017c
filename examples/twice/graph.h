/* The graph of `twice`: a task for each slice and round, the same on cores and on the GPU. */
#ifndef EXAMPLES_TWICE_GRAPH_H
#define EXAMPLES_TWICE_GRAPH_H

#include <gears/gears.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const char twice_ptx[]; /* empty in a build with no nvcc */

typedef struct {
    gears_scope *scope;
    gears_gear *array;
    size_t slices;
    gears_processor on;
} twice_graph;

/* Cuts the array, and binds slice i to key i. */
int twice_slice(const twice_graph *graph);

/* Launches the kernel once on a few elements, so that compiling its PTX is not timed later. */
int twice_warm_up(const twice_graph *graph);

/* Doubles the array `rounds` times and waits. On the GPU, the result stays there unless
 * `to_host` is set. */
int twice_run(const twice_graph *graph, uint64_t rounds, bool to_host);

#ifdef __cplusplus
}
#endif

#endif

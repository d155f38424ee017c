/* The graph of a tiled Cholesky factorisation: three loops, as in a textbook. The order between the
 * tasks, and every copy, follow from what each one reads and updates. */
#ifndef EXAMPLES_CHOLESKY_GRAPH_H
#define EXAMPLES_CHOLESKY_GRAPH_H

#include <gears/gears.h>

/* Cuts a symmetric matrix into `count` by `count` tiles, and overwrites its lower half with the
 * factor. When it returns, that is on the host. It exits on an error. */
void cholesky(gears_scope *scope, gears_gear *matrix, size_t count, gears_processor on);

#endif

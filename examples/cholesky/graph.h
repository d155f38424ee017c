/* The graph of a tiled Cholesky factorisation: three loops, as in a textbook. The order between the
 * tasks, and every copy, follow from what each one reads and updates. */
#ifndef EXAMPLES_CHOLESKY_GRAPH_H
#define EXAMPLES_CHOLESKY_GRAPH_H

#include "common/spread.h"

/* Overwrites the lower tiles of a symmetric matrix with its factor. When it returns, that is on the
 * host. It exits on an error. `prefetches` is for a matrix that fits in the GPU's budget. */
void cholesky(gears_scope *scope, const spread_array *matrix, gears_processor on, bool prefetches);

#endif

/* Random chordal graphs. */
#ifndef BENCH_CHORDAL_GENERATE_H
#define BENCH_CHORDAL_GENERATE_H

#include "chordal/graph.h"

/* Each new vertex is joined to a clique of the earlier ones: a random one of the first `hubs`, and
 * some of those to which that one was joined, up to `width` in all. The vertices are then shuffled.
 */
graph generate_chordal(uint32_t vertices, uint32_t width, uint32_t hubs, uint64_t seed);

#endif

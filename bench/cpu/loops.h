/* The repeated parallel loops. A round is one loop over the indices below the job's size, and ends
 * before the next begins. */
#ifndef BENCH_CPU_LOOPS_H
#define BENCH_CPU_LOOPS_H

#include "cpu/side.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void loop_body(uint64_t round, size_t begin, size_t end);

/* a[i] = b[i] + s * c[i]. The arrays a and b swap roles after each round, so a piece that is lost
 * in any round shows in the result. */
void triad_body(uint64_t round, size_t begin, size_t end);

void triad_create(bench_job *job);

/* Whether every element has been through every round. It resets the arrays for another run. */
bool triad_check(const bench_job *job);

/* The cost of each index is in proportion to the index. */
void triangle_body(uint64_t round, size_t begin, size_t end);

/* Leaves the sum that a run must leave, without the run's cost. */
void triangle_expect(const bench_job *job);

#ifdef __cplusplus
}
#endif

#endif

/* The workloads as plain loops and calls. They are the serial twin, and what every other side's
 * result is checked against. */
#ifndef BENCH_CPU_PLAIN_H
#define BENCH_CPU_PLAIN_H

#include "cpu/side.h"

void plain_independent(const bench_job *job);
void plain_chain(const bench_job *job);
void plain_readers(const bench_job *job);
void plain_stencil(const bench_job *job);

/* Returns the number of nodes. */
uint64_t plain_search(uint64_t first, uint64_t count);

#endif

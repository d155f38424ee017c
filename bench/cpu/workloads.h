/* The workloads: their sizes, their data and their checks. */
#ifndef BENCH_CPU_WORKLOADS_H
#define BENCH_CPU_WORKLOADS_H

#include "cpu/side.h"

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *summary;
    const char *method; /* the workload that a side runs for it; default: itself */
    uint64_t tasks;     /* the default, or 0 if it follows from the size */
    uint64_t size;      /* the default, or 0 if it has none */
    uint64_t most_size;
    bool needs_no_workers; /* so none are started, and no run warms them up */
    bool measures_idling;
    /* Makes the data, and puts the true count in job->tasks. It may be NULL. */
    void (*create)(bench_job *job);
    /* A workload has one of these. `expect` leaves the outcome that each run must have. */
    bench_step *expect;
    bool (*check)(const bench_job *job, unsigned runs_done, bool is_last);
} bench_workload;

/* The last has no name. */
extern const bench_workload workloads[];

#endif

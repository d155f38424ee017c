/* The workloads: their sizes, their data and their checks. */
#ifndef BENCH_CPU_WORKLOADS_H
#define BENCH_CPU_WORKLOADS_H

#include "cpu/side.h"

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *summary;
    const char *method; /* what a side calls its method for it; default: the name */
    uint64_t tasks;     /* the default, or 0 if it follows from the size */
    uint64_t size;      /* the default, or 0 if it has none */
    uint64_t most_size;
    bool needs_no_workers; /* so none are started, and no run warms them up */
    bool measures_idling;
    bool takes_body; /* --body-ns or --body-steps */
    bool takes_tiles;
    /* Makes the data, and puts the true count in job->tasks. It may be NULL. */
    void (*create)(bench_job *job);
    /* `expect` is called once, before the runs. Unless there is a `check`, each run must leave the
     * same outcome as it does. */
    bench_step *expect;
    bool (*check)(const bench_job *job, unsigned runs_done, bool is_last);
} bench_workload;

/* The last has no name. */
extern const bench_workload workloads[];

#endif

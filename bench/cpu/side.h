/* What a side gives the front: how one runtime expresses each workload. A program is the front
 * and one side of sides/. The front makes the data, keeps the time and checks the result. */
#ifndef BENCH_CPU_SIDE_H
#define BENCH_CPU_SIDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t tasks; /* or rounds, hops, keys or items */
    uint64_t size;  /* the workload says what of */
    uint64_t tiles; /* of the ring */
    uint64_t workers;
    uint64_t seed;
    uint64_t search_roots;
    uint32_t *values; /* of twice */
} bench_job;

typedef void bench_step(const bench_job *job);

/* Only `run` is timed. The other two may be NULL. */
typedef struct {
    const char *workload;
    bench_step *prepare; /* before the first run */
    bench_step *run;
    bench_step *finish; /* after each run */
} bench_method;

typedef struct {
    const char *program;
    void (*start)(size_t workers); /* may be NULL */
    void (*stop)(void);            /* likewise */
    const bench_method *methods;   /* the last has no workload */
} bench_side;

extern const bench_side side;

#ifdef __cplusplus
}
#endif

#endif

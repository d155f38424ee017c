/* The serial twin: the same bodies with no runtime. */
#include "cpu/bodies.h"
#include "cpu/plain.h"
#include "cpu/tiles.h"
#include "twice/body.h"

/* The volatile results keep the compiler from merging calls, so there is one for each task. */
__attribute__((noinline)) static uint64_t fib(uint64_t n) {
    if (n < 2) {
        return n;
    }
    volatile uint64_t a = fib(n - 1);
    volatile uint64_t b = fib(n - 2);
    return a + b;
}

static void run_fib(const bench_job *job) {
    tally(fib(job->size));
}

static void run_search(const bench_job *job) {
    plain_search(job->seed, job->search_roots);
}

static void run_twice(const bench_job *job) {
    twice_vectorised(job->values, job->size);
}

static void run_cholesky(const bench_job *job) {
    for (size_t index = 0; index < job->tasks; index++) {
        tile_body(&cholesky.tasks[index]);
    }
}

/* Volatile, so that each hop is a load and an indirect jump. */
static void (*volatile hops[HOP_CYCLE])(hop_frame *frame);

#define HOP(place)                                                                                 \
    static void hop_##place(hop_frame *frame) {                                                    \
        if (hop_body(frame, place)) {                                                              \
            hops[((place) + 1) % HOP_CYCLE](frame);                                                \
        }                                                                                          \
    }

HOP(0)
HOP(1)
HOP(2)
HOP(3)
HOP(4)
HOP(5)
HOP(6)
HOP(7)

static void (*volatile hops[HOP_CYCLE])(hop_frame *frame) = {hop_0, hop_1, hop_2, hop_3,
                                                             hop_4, hop_5, hop_6, hop_7};

static void run_hops(const bench_job *job) {
    hops[0](&(hop_frame){.left = job->tasks});
}

static const bench_method methods[] = {
    {"fib", .run = run_fib},           {"independent", .run = plain_independent},
    {"chain", .run = plain_chain},     {"chain-again", .run = plain_chain},
    {"stencil", .run = plain_stencil}, {"stencil-again", .run = plain_stencil},
    {"readers", .run = plain_readers}, {"twice", .run = run_twice},
    {"search", .run = run_search},     {"cholesky", .run = run_cholesky},
    {"hop", .run = run_hops},          {0}};

const bench_side side = {"gears-bench-serial", .methods = methods};

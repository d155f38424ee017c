#include "gpu/cg/by_hand.h"

#include "gpu/cg/sums.h"

#include <string.h>

extern const char cg_by_hand_ptx[];

enum {
    MOST_KERNELS = 5,
    MOST_PARAMETERS = 9,
    BLOCK = 256,
    LARGEST_BLOCK = 1024
};

struct hand_solver {
    size_t rows;
    unsigned blocks;
    int adds_in_last_block;
    CUdeviceptr starts, columns, values;
    CUdeviceptr x, r, p, q;
    CUdeviceptr sums;
    CUdeviceptr parts; /* of a dot product: one for each block */
    void *parameters[MOST_KERNELS][MOST_PARAMETERS];
    hand_launch launches[MOST_KERNELS];
    size_t launch_count;
    CUgraphExec iteration;
    CUstream stream;
    double *rr; /* pinned */
    cg_progress *progress;
};

static void list_launches(hand_solver *s) {
    const char *names[MOST_KERNELS] = {"turn_by_hand", "multiply_by_hand", "add_pq_by_hand",
                                       "advance_by_hand", "add_rr_by_hand"};
    const bool only_adds[MOST_KERNELS] = {false, false, true, false, true};
    void *parameters[MOST_KERNELS][MOST_PARAMETERS] = {
        {&s->rows, &s->sums, &s->p, &s->r},
        {&s->rows, &s->sums, &s->parts, &s->q, &s->p, &s->starts, &s->columns, &s->values,
         &s->adds_in_last_block},
        {&s->sums, &s->parts, &s->blocks},
        {&s->rows, &s->sums, &s->parts, &s->x, &s->r, &s->p, &s->q, &s->adds_in_last_block},
        {&s->sums, &s->parts, &s->blocks}};
    memcpy(s->parameters, parameters, sizeof parameters);
    for (size_t index = 0; index < MOST_KERNELS; index++) {
        if (!only_adds[index] || !s->adds_in_last_block) {
            bool adds_many = only_adds[index] && s->blocks > LARGEST_BLOCK;
            s->launches[s->launch_count++] = (hand_launch){
                hand_kernel(cg_by_hand_ptx, names[index]), only_adds[index] ? 1 : s->blocks,
                adds_many ? LARGEST_BLOCK : BLOCK, s->parameters[index]};
        }
    }
}

static void build_iteration(hand_solver *solver) {
    list_launches(solver);
    CUgraph graph = hand_graph_begin();
    CUgraphNode last = NULL;
    for (size_t index = 0; index < solver->launch_count; index++) {
        last = hand_graph_add(graph, &solver->launches[index], &last, last ? 1 : 0);
    }
    solver->iteration = hand_graph_end(graph);
}

hand_solver *hand_solver_make(const sparse_matrix *matrix, bool adds_in_last_block) {
    size_t rows = matrix->rows;
    size_t entries = matrix->starts[rows];
    unsigned blocks = (unsigned)((rows + BLOCK - 1) / BLOCK);
    hand_solver *solver = program_allocate(1, sizeof *solver);
    *solver = (hand_solver){.rows = rows,
                            .blocks = blocks,
                            .adds_in_last_block = adds_in_last_block,
                            .starts = hand_allocate(matrix->starts, (rows + 1) * sizeof(size_t)),
                            .columns = hand_allocate(matrix->columns, entries * sizeof(uint32_t)),
                            .values = hand_allocate(matrix->values, entries * sizeof(double)),
                            .x = hand_allocate(NULL, rows * sizeof(double)),
                            .r = hand_allocate(NULL, rows * sizeof(double)),
                            .p = hand_allocate(NULL, rows * sizeof(double)),
                            .q = hand_allocate(NULL, rows * sizeof(double)),
                            .sums = hand_allocate(NULL, sizeof(cg_sums)),
                            .parts = hand_allocate(NULL, blocks * sizeof(double)),
                            .stream = hand_stream()};
    check(driver.cuMemAllocHost((void **)&solver->rr, sizeof *solver->rr));
    build_iteration(solver);
    return solver;
}

void hand_solver_start(hand_solver *solver, const cg_vectors *vectors, cg_progress *progress) {
    hand_upload(solver->x, vectors->x, solver->rows * sizeof(double));
    hand_upload(solver->r, vectors->r, solver->rows * sizeof(double));
    hand_upload(solver->p, vectors->p, solver->rows * sizeof(double));
    hand_upload(solver->sums, &(cg_sums){.rr = progress->rr, .old_rr = progress->rr},
                sizeof(cg_sums));
    *solver->rr = progress->rr;
    solver->progress = progress;
}

static void fetch_residual(const hand_solver *solver) {
    check(driver.cuMemcpyDtoHAsync(solver->rr, solver->sums, sizeof *solver->rr, solver->stream));
    check(driver.cuStreamSynchronize(solver->stream));
}

void solve_on_stream(void *state) {
    const hand_solver *solver = state;
    while (cg_goes_on(solver->progress, *solver->rr)) {
        for (size_t index = 0; index < solver->launch_count; index++) {
            hand_send(&solver->launches[index], solver->stream);
        }
        fetch_residual(solver);
    }
}

void solve_by_graphs(void *state) {
    const hand_solver *solver = state;
    while (cg_goes_on(solver->progress, *solver->rr)) {
        check(driver.cuGraphLaunch(solver->iteration, solver->stream));
        fetch_residual(solver);
    }
}

void hand_solver_download(const hand_solver *solver, double *x) {
    check(driver.cuMemcpyDtoH(x, solver->x, solver->rows * sizeof *x));
}

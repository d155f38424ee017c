/* The solver on the cores: three parallel loops an iteration. In one process a block has all the
 * rows, and `first` is 0. */
#include "cg/job.h"

/* p = r + beta p */
GEARS_CODE(turn, cg_frame, f) {
    double *p = slot_doubles(ctx, 0) - f->first;
    const double *r = slot_doubles(ctx, 1) - f->first;
    double beta = slot_doubles(ctx, 2)[BETA];
    for (size_t i = f->rows.begin; i < f->rows.end; i++) {
        p[i] = r[i] + beta * p[i];
    }
    return gears_exit(ctx);
}

/* q = A p, and p q */
GEARS_CODE(multiply, cg_frame, f) {
    double *q = slot_doubles(ctx, 0) - f->first;
    const double *p = slot_doubles(ctx, 1) - f->first_of_halo;
    *slot_doubles(ctx, 2) += multiply_rows(*f->matrix, p, q, f->rows);
    return gears_exit(ctx);
}

/* x += alpha p, r -= alpha q, and r r */
GEARS_CODE(advance, cg_frame, f) {
    double *x = slot_doubles(ctx, 0) - f->first;
    double *r = slot_doubles(ctx, 1) - f->first;
    const double *p = slot_doubles(ctx, 3) - f->first;
    const double *q = slot_doubles(ctx, 4) - f->first;
    double alpha = slot_doubles(ctx, 6)[LAST_RR] / *slot_doubles(ctx, 5);
    double rr = 0;
    for (size_t i = f->rows.begin; i < f->rows.end; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        rr += r[i] * r[i];
    }
    *slot_doubles(ctx, 2) += rr;
    return gears_exit(ctx);
}

#define OVER_ROWS(code, ...)                                                                       \
    for (const cg_block *b = j->blocks; b < j->blocks + j->block_count; b++)                       \
    program_check(gears_submit(                                                                    \
        scope, &(gears_task){&(code), &b->frame, .flags = GEARS_LOOP, GEARS_USES(__VA_ARGS__)}))

void cg_submit_loops(gears_scope *scope, const cg_job *j) {
    const gears_operator *sum = GEARS_SUM(double);
    OVER_ROWS(turn, gears_update(b->p), gears_read(b->r), gears_read(j->scalars));
    OVER_ROWS(multiply, gears_write(b->q), gears_read(b->halo), gears_reduce(j->pq, sum));
    OVER_ROWS(advance, gears_update(b->x), gears_update(b->r), gears_reduce(j->rr, sum),
              gears_read(b->p), gears_read(b->q), gears_read(j->pq), gears_read(j->scalars));
}

bool cg_decide(gears_context *ctx, cg_progress *progress) {
    double rr = *slot_doubles(ctx, 0);
    *slot_doubles(ctx, 0) = *slot_doubles(ctx, 1) = 0; /* r r and p q start anew */
    slot_doubles(ctx, 2)[BETA] = rr / progress->rr;
    slot_doubles(ctx, 2)[LAST_RR] = rr;
    return cg_goes_on(progress, rr);
}

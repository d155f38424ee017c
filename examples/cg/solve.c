/* The solver on the cores: three parallel loops an iteration. */
#include "cg/job.h"

/* p = r + beta p */
GEARS_CODE(turn, cg_frame, f) {
    double *p = slot_doubles(ctx, 0);
    const double *r = slot_doubles(ctx, 1);
    for (size_t i = f->rows.begin; i < f->rows.end; i++) {
        p[i] = r[i] + f->scalar * p[i];
    }
    return gears_exit(ctx);
}

/* q = A p, and p q */
GEARS_CODE(multiply, cg_frame, f) {
    double *q = slot_doubles(ctx, 0);
    *slot_doubles(ctx, 2) += multiply_rows(*f->matrix, slot_doubles(ctx, 1), q, f->rows);
    return gears_exit(ctx);
}

/* x += alpha p, r -= alpha q, and r r */
GEARS_CODE(advance, cg_frame, f) {
    double *x = slot_doubles(ctx, 0);
    double *r = slot_doubles(ctx, 1);
    const double *p = slot_doubles(ctx, 3);
    const double *q = slot_doubles(ctx, 4);
    double alpha = f->scalar / *slot_doubles(ctx, 5);
    double rr = 0;
    for (size_t i = f->rows.begin; i < f->rows.end; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        rr += r[i] * r[i];
    }
    *slot_doubles(ctx, 2) += rr;
    return gears_exit(ctx);
}

#define OVER_ROWS(j, code, scalar, ...)                                                            \
    program_check(gears_submit(                                                                    \
        (j)->scope, &(gears_task){&(code), &(cg_frame){{.end = (j)->rows}, scalar, (j)->matrix},   \
                                  .flags = GEARS_LOOP, GEARS_USES(__VA_ARGS__)}))

GEARS_CODE(iterate, cg_job, j) {
    double beta = *slot_doubles(ctx, 0) / j->progress->rr;
    const gears_operator *sum = GEARS_SUM(double);
    if (cg_goes_on(j->progress, *slot_doubles(ctx, 0))) {
        *slot_doubles(ctx, 0) = *slot_doubles(ctx, 1) = 0; /* r r and p q start anew */
        OVER_ROWS(j, turn, beta, gears_update(j->p), gears_read(j->r));
        OVER_ROWS(j, multiply, 0, gears_write(j->q), gears_read(j->p), gears_reduce(j->pq, sum));
        OVER_ROWS(j, advance, j->progress->rr, gears_update(j->x), gears_update(j->r),
                  gears_reduce(j->rr, sum), gears_read(j->p), gears_read(j->q), gears_read(j->pq));
        cg_submit(j);
    }
    return gears_exit(ctx);
}

void cg_submit(const cg_job *j) {
    gears_task next = {&iterate, j, GEARS_USES(gears_update(j->rr), gears_write(j->pq))};
    program_check(gears_submit(j->scope, &next));
}

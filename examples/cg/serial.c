/* Conjugate gradients with no runtime, to check the solver by. */
#include "cg/job.h"

#include <math.h>

bool cg_serially(const sparse_matrix *matrix, const cg_vectors *vectors, cg_progress *progress) {
    cg_vectors v = *vectors;
    double rr = progress->rr;
    double beta = 0;
    while (cg_goes_on(progress, rr)) {
        for (size_t i = 0; i < matrix->rows; i++) {
            v.p[i] = v.r[i] + beta * v.p[i];
        }
        double pq = multiply_rows(*matrix, v.p, v.q, (gears_range){.end = matrix->rows});
        if (!(pq > 0)) {
            return false;
        }
        double alpha = rr / pq;
        rr = 0;
        for (size_t i = 0; i < matrix->rows; i++) {
            v.x[i] += alpha * v.p[i];
            v.r[i] -= alpha * v.q[i];
            rr += v.r[i] * v.r[i];
        }
        beta = rr / progress->rr;
    }
    return true;
}

/* |b - A x| / |b|, worked out afresh. */
static double true_residual(const sparse_matrix *matrix, const double *x) {
    double sum = 0;
    for (size_t row = 0; row < matrix->rows; row++) {
        double difference = 1 - row_times(*matrix, row, x);
        sum += difference * difference;
    }
    return sqrt(sum / (double)matrix->rows);
}

static double distance(const double *x, const double *other, size_t rows) {
    double sum = 0;
    for (size_t row = 0; row < rows; row++) {
        double difference = x[row] - (other ? other[row] : 0);
        sum += difference * difference;
    }
    return sqrt(sum);
}

/* Sums in another order lead to slightly other iterates, and the more so the worse the matrix is
 * conditioned. So a solution that was to converge need only be about as good as the plain one, and
 * one that was stopped early near it. */
bool cg_agrees(const sparse_matrix *matrix, const double *x, const double *plain_x,
               const cg_progress *plain) {
    if (plain->rr > plain->goal) {
        return distance(x, plain_x, matrix->rows) <= 1e-2 * distance(plain_x, NULL, matrix->rows);
    }
    double tolerance = sqrt(plain->goal / (double)matrix->rows);
    return true_residual(matrix, x) <= 10 * fmax(tolerance, true_residual(matrix, plain_x));
}

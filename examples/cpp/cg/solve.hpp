/* The solver of examples/cg/ in C++. It solves A x = 1, and x starts at 0. */
#ifndef EXAMPLES_CPP_CG_SOLVE_HPP
#define EXAMPLES_CPP_CG_SOLVE_HPP

#include "cg/matrix.h"
#include "cg/progress.h"

#include <gears/gears.hpp>

/* The usual letters: r is the residual vector, p the direction, and q is A p. */
struct cg_gears {
    gears::gear<double> x, r, p, q;
    gears::gear<double, 0> rr, pq; /* the two dot products */
};

/* `x` has the solution once these are destroyed. */
inline cg_gears make_cg_gears(gears::scope_ref scope, double *x, size_t rows) {
    return {scope.borrow(x, rows),
            scope.copy_of(std::vector<double>(rows, 1)),
            scope.copy_of(std::vector<double>(rows, 0)),
            scope.create<double>(rows),
            scope.copy_of(static_cast<double>(rows)),
            scope.create<double>()};
}

/* Submits the first iteration, which submits the next. Wait for the scope. */
void submit_on_cores(gears::scope_ref scope, const sparse_matrix &a, const cg_gears &g,
                     cg_progress &progress);

/* In solve.cu. It returns when it has converged. */
void solve_on_gpu(gears::scope_ref scope, const sparse_matrix &a, const cg_gears &g,
                  cg_progress &progress);

#endif

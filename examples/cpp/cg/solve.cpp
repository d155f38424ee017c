/* The solver on the cores: three parallel loops an iteration. */
#include "cpp/cg/solve.hpp"

using gears::reduce, gears::sum;

void submit_on_cores(gears::scope_ref scope, const sparse_matrix &a, const cg_gears &g,
                     cg_progress &progress) {
    auto iterate = [scope, &a, &g, &progress](double *new_rr, double *new_pq) {
        double beta = *new_rr / progress.rr;
        if (!cg_goes_on(&progress, *new_rr)) {
            return;
        }
        *new_rr = *new_pq = 0;
        auto turn = [beta](size_t i, auto p, auto r) { p[i] = r[i] + beta * p[i]; };
        auto multiply = [a](size_t i, auto q, auto p, double *pq) {
            q[i] = row_times(a, i, p.data());
            *pq += p[i] * q[i];
        };
        auto advance = [old = progress.rr](size_t i, auto x, auto r, auto p, auto q, auto pq,
                                           auto rr) {
            x[i] += old / *pq * p[i];
            r[i] -= old / *pq * q[i];
            *rr += r[i] * r[i];
        };
        scope.loop(a.rows, turn, update(g.p), read(g.r));
        scope.loop(a.rows, multiply, write(g.q), read(g.p), reduce<sum>(g.pq));
        scope.loop(a.rows, advance, update(g.x), update(g.r), read(g.p), read(g.q), read(g.pq),
                   reduce<sum>(g.rr));
        submit_on_cores(scope, a, g, progress);
    };
    scope.submit(iterate, update(g.rr), write(g.pq));
}

/* The solver on a GPU, with the kernels of gears-cg. An iteration is recorded once, and the GPU
 * repeats it until it has converged. */
#include "cpp/cg/solve.hpp"

#include "cg/cg.cu"

using gears::reduce, gears::sum;

void solve_on_gpu(gears::scope_ref scope, const sparse_matrix &a, const cg_gears &g,
                  cg_progress &progress) {
    size_t n = a.rows;
    auto starts = scope.borrow(a.starts, n + 1);
    auto columns = scope.borrow(a.columns, a.starts[n]);
    auto values = scope.borrow(a.values, a.starts[n]);
    auto state = scope.borrow(&progress);
    auto goes_on = scope.create<uint32_t>();
    auto rows = gears::grid::over(n);
    auto turn = [&](gears::scope_ref to) {
        to.launch<cg_turn>(rows, n, update(g.p), read(g.r), read(g.rr), read(state), write(g.pq),
                           write(goes_on));
    };
    auto iteration = scope.record([&](gears::scope_ref to) {
        to.launch<cg_multiply>(rows, n, write(g.q), read(g.p), reduce<sum>(g.pq), read(starts),
                               read(columns), read(values), update(g.rr), update(state));
        to.launch<cg_advance>(rows, n, update(g.x), update(g.r), reduce<sum>(g.rr), read(g.p),
                              read(g.q), read(g.pq), read(state));
        turn(to);
    });
    uint64_t most = progress.most_iterations;
    turn(scope);
    scope.replay_while(iteration, goes_on, most);
    scope.wait();
    scope.acquire(update(state))->rr = *scope.acquire(read(g.rr));
}

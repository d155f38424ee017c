"""The solver of cg.py on a GPU. An iteration is recorded once, and the GPU repeats it until it has
converged. The first thread of each kernel keeps the scalars that no other thread of it reads."""

from typing import Any

import cupy
import gears
import numpy as np
from gears import read, reduce, update, write
from numpy.typing import NDArray

SOURCE = r"""
#include <gears/reduce.cuh>
#define ROW (size_t(blockIdx.x) * blockDim.x + threadIdx.x)

extern "C" __global__ void turn(size_t n, double *p, const double *r, const double *rr,
                                const double *old, double *pq) {
    if (ROW < n) p[ROW] = r[ROW] + *rr / *old * p[ROW];
    if (ROW == 0) *pq = 0;
}

extern "C" __global__ void multiply(size_t n, double *q, const double *p, const int *starts,
                                    const int *columns, const double *values, double *rr,
                                    double *old, double *pq) {
    double sum = 0;
    for (int at = ROW < n ? starts[ROW] : 0; ROW < n && at < starts[ROW + 1]; at++)
        sum += values[at] * p[columns[at]];
    if (ROW < n) q[ROW] = sum;
    if (ROW == 0) *old = *rr, *rr = 0;
    gears::contribute<gears::sum>(pq, ROW < n ? p[ROW] * sum : 0);
}

extern "C" __global__ void advance(size_t n, double *x, double *r, const double *p,
                                   const double *q, const double *old, const double *pq,
                                   double *rr) {
    if (ROW < n) x[ROW] += *old / *pq * p[ROW], r[ROW] -= *old / *pq * q[ROW];
    gears::contribute<gears::sum>(rr, ROW < n ? r[ROW] * r[ROW] : 0);
}

extern "C" __global__ void judge(const double *rr, double goal, int *rounds, int *goes_on) {
    ++*rounds;
    *goes_on = *rr > goal;
}
"""
MODULE = cupy.RawModule(code=SOURCE, options=("--std=c++17", f"-I{gears.get_include()}"))
turn, multiply, advance, judge = map(MODULE.get_function, ["turn", "multiply", "advance", "judge"])


def solve(runtime: gears.Runtime, matrix: Any, solution: NDArray[np.float64], goal: float) -> int:
    n = len(solution)
    x, r, p, q = map(runtime.borrow, (solution, np.ones(n), np.zeros(n), np.zeros(n)))
    a = [read(runtime.borrow(each)) for each in (matrix.indptr, matrix.indices, matrix.data)]
    rr, old, pq = (runtime.borrow(np.array(float(n))) for _ in range(3))
    rounds, goes_on = (runtime.borrow(np.zeros((), np.int32)) for _ in range(2))
    rows = (n + 255) // 256, 256
    with runtime.record() as graph:
        graph.launch(turn, *rows, n, update(p), read(r), read(rr), read(old), write(pq))
        graph.launch(multiply, *rows, n, write(q), read(p), *a, update(rr), write(old), reduce(pq))
        graph.launch(advance, *rows, n, update(x), update(r), read(p), read(q), read(old),
                     read(pq), reduce(rr))
        graph.launch(judge, 1, 1, read(rr), goal, update(rounds), write(goes_on))
    runtime.replay_while(graph, goes_on, 100_000)
    x.close()
    return int(rounds.get())

#!/usr/bin/env python3
"""gears-cg in Python: solves Poisson's equation by conjugate gradients. It needs SciPy, and for a
GPU CuPy. The usual letters: r is the residual vector, p the direction, and q is A p."""

import argparse
import json
import sys
import time
from typing import Any

import gears
import numpy as np
import scipy.sparse
from gears import read, reduce, update, write
from numpy.typing import NDArray

Vector = NDArray[np.float64]
BLOCK_ROWS = 1 << 16  # so that a task's work, which NumPy does without the GIL, outweighs its call


def turn(p: Vector, r: Vector, beta: float) -> None:
    p[:] = r + beta * p


def multiply(q: Vector, band: Any, whole_p: Vector, p: Vector, pq: Vector) -> None:
    q[:] = band @ whole_p
    pq += (p * q).sum()


def advance(x: Vector, r: Vector, p: Vector, q: Vector, old: float, pq: Vector, rr: Vector) -> None:
    x += old / pq * p
    r -= old / pq * q
    rr += (r * r).sum()


def solve(runtime: gears.Runtime, matrix: Any, solution: Vector, goal: float) -> int:
    """Solves A x = 1 until r r is at most `goal`, and returns the iterations."""
    n = len(solution)
    wholes = [runtime.borrow(each) for each in (solution, np.ones(n), np.zeros(n), np.zeros(n))]
    blocks = list(zip(*(whole.split(n // BLOCK_ROWS + 1) for whole in wholes)))
    bands = [matrix[x.slices] for x, _, _, _ in blocks]
    old, beta, iterations = float(n), 0.0, 0
    while old > goal:
        pq, rr = runtime.borrow(np.zeros(())), runtime.borrow(np.zeros(()))
        for x, r, p, q in blocks:
            runtime.submit(turn, update(p), read(r), beta)
        for (x, r, p, q), band in zip(blocks, bands):
            runtime.submit(multiply, write(q), band, read(wholes[2]), read(p), reduce(pq))
        for x, r, p, q in blocks:
            runtime.submit(advance, update(x), update(r), read(p), read(q), old, read(pq),
                           reduce(rr))
        new = float(rr.get())
        old, beta, iterations = new, new / old, iterations + 1
    return iterations


def poisson(side: int) -> Any:
    rod = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(rod, rod), rod).tocsr()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=48, choices=range(2, 513), metavar="N",
                        help="N^3 points, from 2 to 512 (default 48)")
    parser.add_argument("--workers", type=int, metavar="N")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    solver = solve
    if options.device == "cuda":
        import cg_gpu
        solver = cg_gpu.solve
    matrix = poisson(options.size)
    solution = np.zeros(options.size ** 3)
    with gears.Runtime(options.workers) as runtime:
        start = time.perf_counter()
        iterations = solver(runtime, matrix, solution, 1e-16 * len(solution))
        elapsed = time.perf_counter() - start
    residual = float(np.sqrt(np.mean((1 - matrix @ solution) ** 2)))
    print(json.dumps({"device": options.device, "iterations": iterations, "residual": residual,
                      "ms": round(1000 * elapsed, 1), "verified": residual < 1e-7}))
    return 0 if residual < 1e-7 else 1


if __name__ == "__main__":
    sys.exit(main())

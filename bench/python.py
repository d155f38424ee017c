#!/usr/bin/env python3
"""Measures the Python package beside concurrent.futures and Dask's threaded scheduler.

Every side runs the same functions, in place on the same arrays. Gears infers the order. The others
are given each task's predecessors, which are worked out before the clock starts. Dask gets a plain
graph, which is its cheapest form, and a future waits for them in its thread. To build the graph or
to submit is timed. To borrow the arrays and to record a graph for Gears is not."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.threaded
import gears
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Array = NDArray[Any]
Task = tuple[Callable[..., object], list[int]]  # it updates the first of these arrays


@dataclass
class Job:
    arrays: list[Array]
    tasks: list[Task]
    is_right: Callable[[], bool]


def add_one(cell: Array) -> None:
    cell[0] += 1


def counting(tasks: int, cells: int) -> Job:
    arrays = [np.zeros(1) for _ in range(cells)]
    return Job(arrays, [(add_one, [index % cells]) for index in range(tasks)],
               lambda: all(cell[0] == tasks // cells for cell in arrays))


def factor(tile: Array) -> None:
    """It leaves the inverse of the factor, since NumPy has no triangular solve."""
    tile[:] = np.linalg.inv(np.linalg.cholesky(tile))


def solve(tile: Array, inverse: Array) -> None:
    tile[:] = tile @ inverse.T


def subtract(tile: Array, left: Array, right: Array) -> None:
    tile -= left @ right.T


def cholesky(size: int, tile: int) -> Job:
    """The matrix is rho^|i - j|, whose factor is known."""
    rho = 0.999
    count = size // tile
    index = np.arange(size)
    matrix = (rho ** index)[abs(index[:, None] - index)]
    arrays = [block.copy() for band in np.vsplit(matrix, count) for block in np.hsplit(band, count)]
    tasks: list[Task] = []
    for k in range(count):
        tasks.append((factor, [k * count + k]))
        tasks += [(solve, [i * count + k, k * count + k]) for i in range(k + 1, count)]
        tasks += [(subtract, [i * count + j, i * count + k, j * count + k])
                  for j in range(k + 1, count) for i in range(j, count)]
    last_row = matrix[-1] * np.where(index > 0, np.sqrt(1 - rho ** 2), 1)

    def is_right() -> bool:
        band = [*arrays[-count:-1], np.linalg.inv(arrays[-1])]
        return bool(np.allclose(np.hstack(band)[-1], last_row, atol=1e-9))

    return Job(arrays, tasks, is_right)


def predecessors_of(job: Job) -> list[list[int]]:
    """No task of these jobs overwrites what another reads, so the last writers are enough."""
    writers: dict[int, int] = {}
    result = []
    for number, (_, used) in enumerate(job.tasks):
        result.append(sorted({writers[index] for index in used if index in writers}))
        writers[used[0]] = number
    return result


# ---- The sides. Each prepares a job, and returns what is timed.

def on_gears(job: Job, workers: int, stack: ExitStack,
             is_replayed: bool = False) -> Callable[[], None]:
    runtime = stack.enter_context(gears.Runtime(workers))
    handles = [runtime.borrow(array) for array in job.arrays]

    def submit_all(to: gears.Runtime | gears.Graph) -> None:
        for function, (first, *others) in job.tasks:
            to.submit(function, gears.update(handles[first]),
                      *[gears.read(handles[index]) for index in others])

    if is_replayed:
        with runtime.record() as graph:
            submit_all(graph)

    def run() -> None:
        if is_replayed:
            runtime.replay(graph)
        else:
            submit_all(runtime)
        runtime.wait()

    return run


def on_futures(job: Job, workers: int, stack: ExitStack) -> Callable[[], None]:
    pool = stack.enter_context(ThreadPoolExecutor(workers))
    predecessors = predecessors_of(job)

    def after(earlier: list[Future[None]], function: Callable[..., object],
              used: list[int]) -> None:
        for future in earlier:
            future.result()
        function(*[job.arrays[index] for index in used])

    def run() -> None:
        futures: list[Future[None]] = []
        for task, earlier in zip(job.tasks, predecessors):
            futures.append(pool.submit(after, [futures[number] for number in earlier], *task))
        for future in futures:
            future.result()

    return run


def on_dask(job: Job, workers: int, stack: ExitStack) -> Callable[[], None]:
    pool = stack.enter_context(ThreadPoolExecutor(workers))
    predecessors = predecessors_of(job)
    needed = {number for earlier in predecessors for number in earlier}
    last = [("task", number) for number in range(len(job.tasks)) if number not in needed]

    def call(task: Task, *_: None) -> None:
        task[0](*[job.arrays[index] for index in task[1]])

    def run() -> None:
        graph = {("task", number): (partial(call, task), *[("task", each) for each in earlier])
                 for number, (task, earlier) in enumerate(zip(job.tasks, predecessors))}
        dask.threaded.get(graph, last, pool=pool)

    return run


def serially(job: Job, workers: int, stack: ExitStack) -> Callable[[], None]:
    def run() -> None:
        for function, used in job.tasks:
            function(*[job.arrays[index] for index in used])

    return run


Side = Callable[[Job, int, ExitStack], Callable[[], None]]
SIDES: dict[str, Side] = {"gears": on_gears, "replayed": partial(on_gears, is_replayed=True),
                          "futures": on_futures, "dask": on_dask, "serial": serially}


def seconds_for(side: Side, job: Job, workers: int) -> float:
    with ExitStack() as stack:
        run = side(job, workers, stack)
        start = time.perf_counter()
        run()
        elapsed = time.perf_counter() - start
    if not job.is_right():
        sys.exit("python.py: a result is wrong")
    return elapsed


def measure(make_job: Callable[[], Job], workers: int, rounds: int) -> dict[str, float]:
    """The sides take turns."""
    times = [[seconds_for(side, make_job(), workers) for side in SIDES.values()]
             for _ in range(rounds)]
    return {name: statistics.median(own) for name, own in zip(SIDES, zip(*times))}


def report_borrowing(count: int, rounds: int) -> None:
    arrays = [np.zeros(1) for _ in range(count)]
    with gears.Runtime(1) as runtime:
        times = timeit.repeat(lambda: list(map(runtime.borrow, arrays)), number=1, repeat=rounds)
    print(json.dumps({"row": "to borrow an array and drop its gear, us",
                      "gears": round(1e6 * statistics.median(times) / count, 1)}))


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def interruption_ms(task: Callable[[], object], workers: int) -> float:
    """From a SIGINT, which another process sends, until the wait has raised."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sender = (f"import os, time; time.sleep(0.2); print(time.monotonic()); "
              f"os.kill({os.getpid()}, {signal.SIGINT:d})")
    with suppress(gears.Error), gears.Runtime(workers) as runtime:
        with runtime.record() as graph:
            for _ in range(1000 * workers):
                graph.submit(task)
        with subprocess.Popen([sys.executable, "-c", sender], stdout=subprocess.PIPE) as process:
            try:
                runtime.replay(graph)
                runtime.wait()
            except KeyboardInterrupt:
                raised = time.monotonic()
            runtime.cancel()
            sent = float(process.communicate()[0])
    return 1000 * (raised - sent)


def report_interruptions(workers: int, rounds: int) -> None:
    tasks = {"sleep": partial(time.sleep, 0.01), "keep the GIL for 1 ms": partial(spin, 0.001),
             "keep the GIL for 50 ms": partial(spin, 0.05)}
    for name, task in tasks.items():
        delays = [interruption_ms(task, workers) for _ in range(2 * rounds)]
        print(json.dumps({"row": f"Ctrl-C among tasks that {name}, ms", "workers": workers,
                          "median": round(statistics.median(delays), 1),
                          "longest": round(max(delays), 1)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--rounds", type=int, default=5, metavar="N")
    parser.add_argument("--tiny", action="store_true", help="tiny sizes, which measure nothing")
    options = parser.parse_args()
    tasks, size = (50, 512) if options.tiny else (10_000, 4096)
    rows = {"independent, us a task": (partial(counting, tasks, tasks), 1e6 / tasks),
            "chain, us a task": (partial(counting, tasks, 1), 1e6 / tasks),
            **{f"cholesky in tiles of {tile}, ms": (partial(cholesky, size, tile), 1e3)
               for tile in (128, 256)}}
    with threadpool_limits(1):
        for name, (make_job, scale) in rows.items():
            medians = measure(make_job, options.workers, options.rounds)
            figures = {side: float(f"{scale * seconds:.3g}") for side, seconds in medians.items()}
            print(json.dumps({"row": name, "workers": options.workers, **figures,
                              "dask_over_gears": round(medians["dask"] / medians["gears"], 2)}),
                  flush=True)
    report_borrowing(tasks, options.rounds)
    report_interruptions(options.workers, options.rounds)


if __name__ == "__main__":
    main()

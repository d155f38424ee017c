#!/usr/bin/env python3
"""Runs the benchmarks of Gears and its peers in turns, and reports them beside their targets.

Exit status: 0 done, whatever the figures; 1 a result was wrong or Gears failed; 2 bad usage."""

import argparse
import json
import sys
import time
from pathlib import Path

from driver import figures, gpu, plan
from driver.runs import Json, Runner, describe_hardware
from driver.table import print_report

GPU_LIMIT_S = 180


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def read_options(cores: int) -> argparse.Namespace:
    names = [*(kind.name for kind in plan.KINDS), "gpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=Path("build-bench/bin"), metavar="DIR",
        help="the programs, with any libraries in DIR/lib (default: %(default)s)")
    add("--output", type=Path, metavar="FILE", help="write the report as JSON too")
    add("--workloads", nargs="+", choices=names, default=names, metavar="NAME",
        help="the rows to measure (default: all): %(choices)s")
    add("--skip", nargs="+", choices=names, default=[], metavar="NAME", help="rows to leave out")
    add("--sides", nargs="+", choices=plan.SIDES, default=plan.SIDES, metavar="NAME",
        help="the sides to run beside Gears (default: all): %(choices)s")
    add("--workers", nargs="+", type=positive, default=[1, min(2, cores), cores], metavar="N",
        help="worker counts (default: 1, 2 and all cores)")
    add("--no-scaling", action="store_true",
        help=f"do not add 1, 2, 4, 8 and 16 workers for {', '.join(plan.SCALING_ROWS)}")
    add("--rounds", type=positive, default=3, metavar="N",
        help="processes for each figure (default: %(default)s)")
    add("--limit", type=positive, default=20, metavar="SECONDS",
        help="when to give up on a CPU benchmark's process (default: %(default)s)")
    add("--tiny", action="store_true", help="tiny sizes, to try the suite; they measure nothing")
    options = parser.parse_args()
    if max(options.workers) > cores:
        parser.error(f"--workers: there are only {cores} cores")
    if options.output and (options.output.is_dir() or not options.output.parent.is_dir()):
        parser.error(f"--output: {options.output} cannot be written")
    return options


def measure(options: argparse.Namespace, hardware: Json) -> tuple[Json, list[str]]:
    """Returns the report, and the failures that make it a failed run."""
    started = time.monotonic()
    wanted = set(options.workloads) - set(options.skip)
    runner = Runner(options.bin, options.limit)
    cores = hardware["cores"]
    scaling = [] if options.no_scaling else [n for n in plan.SCALING_WORKERS if n <= cores]
    planner = plan.Planner(options.sides, sorted(set(options.workers)), scaling, cores,
                           runner.steps_per_ns(), options.tiny)
    rows = [row for row in planner.rows() if row.kind.name in wanted]
    outcomes = runner.interleave([list(row.runs.values()) for row in rows], options.rounds)
    on_gpu = gpu.measure(Runner(options.bin, GPU_LIMIT_S)) if "gpu" in wanted else {}

    failures = [f"{run.side}, {run.workload}: {outcome.failure}"
                for run, outcome in outcomes.items()
                if outcome.is_wrong or run.side == "gears" and outcome.failure
                and "needs OpenBLAS" not in outcome.failure]
    failures += [f"{name}: {result.failure}" for name, result in on_gpu.items() if result.is_wrong]
    return {"hardware": hardware, "rounds": options.rounds, "tiny": options.tiny,
            "seconds": round(time.monotonic() - started),
            "rows": figures.describe_rows(rows, outcomes) + gpu.describe_rows(on_gpu),
            "gpu": {name: gpu.describe_rest(result) for name, result in on_gpu.items()}}, failures


def main() -> int:
    hardware = describe_hardware()
    options = read_options(hardware["cores"])
    report, failures = measure(options, hardware)
    if options.output:
        options.output.write_text(json.dumps(report, indent=1) + "\n")
    print_report(report)
    for failure in dict.fromkeys(failures):
        print(f"run.py: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

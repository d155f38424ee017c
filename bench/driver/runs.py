"""Runs the benchmark programs, each in a process of its own on a chosen number of cores."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TIMED_OUT = 124


@dataclass(frozen=True)
class Run:
    """One command line. Rows that need the same one share its results."""

    side: str
    workload: str
    workers: int
    cores: int
    options: tuple[tuple[str, int], ...] = ()


@dataclass
class Outcome:
    """What a command printed in each round, or why it was given up."""

    results: list[Json] = field(default_factory=list)
    failure: str = ""
    is_wrong: bool = False


def describe_hardware() -> Json:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    return {"cpu": facts.get("model name", platform.machine()),
            "cores": len(os.sched_getaffinity(0)),
            "avx512": "avx512vl" in facts.get("flags", ""),
            "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
            "kernel": platform.release()}


class Runner:
    def __init__(self, folder: Path, limit_s: int) -> None:
        self.folder = folder.resolve()
        self.limit_s = limit_s
        self.environment = dict(os.environ)
        # A machine with no packages gets the peers' libraries along with the programs.
        folders = [str(self.folder / "lib"), os.environ.get("LD_LIBRARY_PATH")]
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        if describe_hardware()["avx512"]:
            # OpenBLAS takes a processor that is newer than itself for a very old one.
            self.environment.setdefault("OPENBLAS_CORETYPE", "SkylakeX")

    def execute(self, outcome: Outcome, program: str, arguments: list[str],
                cores: int | None = None) -> None:
        if not (self.folder / program).exists():
            outcome.failure = f"{program} is not built; `make bench` says what it needs"
            return
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        # `timeout` forks, so Python's memory is not in the program's peak on any kernel.
        command = ["timeout", "--foreground", "--kill-after=5", str(self.limit_s),
                   str(self.folder / program), *arguments, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env=self.environment,
                              preexec_fn=lambda: os.sched_setaffinity(0, allowed))
        if done.returncode == 0:
            outcome.results.append(json.loads(done.stdout))
        elif done.returncode == TIMED_OUT:
            outcome.failure = f"it took more than {self.limit_s} s"
        elif done.returncode < 0 or not done.stderr.strip():
            outcome.failure = f"it crashed with status {done.returncode}"
        else:
            outcome.failure = done.stderr.strip().splitlines()[-1].split(f"{program}: ")[-1]
        outcome.is_wrong = '"verified": false' in done.stdout

    def run(self, outcome: Outcome, run: Run) -> None:
        program = "gears-bench" if run.side == "gears" else f"gears-bench-{run.side}"
        options = [f"--{name}={value}" for name, value in run.options]
        self.execute(outcome, program, [run.workload, f"--workers={run.workers}", *options],
                     run.cores)

    def steps_per_ns(self) -> float:
        """The stencil's body is calibrated once, so that every side does the same arithmetic."""
        length = 100_000
        outcome = Outcome()
        self.run(outcome, Run("serial", "stencil", 1, 1, (("body-ns", length), ("tasks", 1))))
        if outcome.failure:
            sys.exit(f"run.py: nothing can be measured in {self.folder}: {outcome.failure}")
        return float(outcome.results[0]["body_steps"] / length)

    def interleave(self, groups: list[list[Run]], rounds: int) -> dict[Run, Outcome]:
        """The runs of a group follow each other, and another one is first in each round."""
        outcomes = {run: Outcome() for group in groups for run in group}
        for number in range(rounds):
            for group in groups:
                first = number % len(group)
                for run in group[first:] + group[:first]:
                    outcome = outcomes[run]
                    if not outcome.failure and len(outcome.results) == number:
                        show_progress(f"round {number + 1} of {rounds}: {run.workload}, "
                                      f"{run.workers} workers, {run.side}")
                        self.run(outcome, run)
        show_progress("")
        return outcomes


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)

"""What is measured: the rows of the report, the sides of each, and their targets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from .runs import Run

OPENMP = ("gomp", "llvm-omp")
WITH_GRAPHS = ("tbb", "taskflow")
WITH_JOINS = (*WITH_GRAPHS, *OPENMP)
PEERS = (*WITH_JOINS, "starpu")
SIDES = ("gears", "serial", *PEERS, "threads", "std")
WITH_LOOPS = ("tbb", *OPENMP)
WITH_GRIDS = ("serial", *WITH_LOOPS, "threads")

MANY_WORKERS = 16
SCALING_WORKERS = (1, 2, 4, 8, 16)
SCALING_ROWS = ("fib", "search", "cholesky", "stencil-4us")
BODIES_NS = (60, 125, 250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)
PATTERN_BODIES_NS = (500, 1000, 2000, 4000, 8000, 16_000, 32_000)
PATTERNS = ("neighbours-3", "butterfly", "neighbours-5", "spread-5")
TEN_MILLION = 10_000_000

# Sides that take microseconds a task run fewer of them, and the report says so. With the
# stencil, the cost of a task in libgomp grows with the number that are waiting.
FEWER_TASKS = {
    "starpu": {"independent": 50_000, "chain": 50_000, "stencil": 16_000},
    "llvm-omp": {"chain": 100_000, "stencil": 16_000, "search": 100_000},
    "gomp": {"independent": 100_000, "chain": 100_000, "stencil": 3200, "search": 100_000},
}
SMALLER_FIB = {"gomp": 24, "llvm-omp": 27}
SMALLER_TREES = {"gomp": {"fib-call": 24, "skynet": 5, "queens": 10},
                 "llvm-omp": {"fib-call": 27, "skynet": 6, "queens": 11}}
TINY_SIZES = {"fib": {"size": 10}, "fib-call": {"size": 10}, "skynet": {"size": 2},
              "queens": {"size": 6}, "cholesky": {"size": 384}, "trickle": {"tasks": 3},
              "twice": {"size": 1 << 16, "tasks": 64}, "cg": {"size": 6}, "nbody": {"size": 4},
              "heat": {"size": 40, "tasks": 70},
              **dict.fromkeys(("loop", "loop-waiter-runs", "loop-busy", "triangle"),
                              {"size": 250, "tasks": 3}),
              **dict.fromkeys(("ring", "ring-again", "ring-busy"), {"size": 4096, "tasks": 32})}


@dataclass(frozen=True)
class Kind:
    """A row, for any number of workers. In every figure, less is better."""

    name: str
    sides: tuple[str, ...]  # beside Gears
    ratio: float | None = None  # the target: the best rival's figure over Gears'
    most: float | None = None  # or a bound on Gears' figure
    workload: str = ""  # default: the name
    key: str = "ns_per_task"
    options: dict[str, int] = field(default_factory=dict)
    rivals: tuple[str, ...] = (*PEERS, "std")
    cores: int = 0  # for a workload that has no workers
    peer_workload: str = ""  # if the other sides run another workload than Gears
    other_form: str = ""  # a second workload for Gears; the better of the two counts
    many_size: int = 0  # the size from MANY_WORKERS on
    least_workers: int = 1  # for a target that fewer could not meet
    per_worker: dict[str, int] = field(default_factory=dict)  # options to multiply by the workers

    def options_for(self, workers: int) -> dict[str, int]:
        options = self.options | {name: workers * each for name, each in self.per_worker.items()}
        if self.many_size and workers >= MANY_WORKERS:
            options["size"] = self.many_size
        return options


@dataclass
class Row:
    section: str
    kind: Kind
    workers: int
    runs: dict[str, Run]
    rivals: list[str]
    notes: dict[str, str] = field(default_factory=dict)


ALL = ("serial", *PEERS)
ONCE = {"repeats": 1}  # for what is slow; the rounds still give several figures


# The kernel may wake two sleeping workers on one core, and take 10 ms to part them. The loops,
# rings and patterns measure a steady rate, so their runs last several times that long.
def loop_kinds() -> Iterator[Kind]:
    """The largest loop is bound by memory, so it is held against the best of all peers."""
    in_cache = ("256", 256, 10_000), ("16k", 1 << 14, 10_000), ("256k", 1 << 18, 2000)
    for workload, ratio, rivals in ("loop", 1, ("tbb",)), ("loop-waiter-runs", 0.8, OPENMP):
        for label, size, rounds in in_cache:
            yield Kind(f"{workload}-{label}", ("serial", *WITH_LOOPS), ratio, workload=workload,
                       peer_workload="loop", options={"size": size, "tasks": rounds}, rivals=rivals)
        yield Kind(f"{workload}-4M", ("serial", *WITH_LOOPS), 0.95, workload=workload,
                   peer_workload="loop", options={"size": 1 << 22, "tasks": 150, **ONCE})


def ring_kinds() -> Iterator[Kind]:
    """Each worker sweeps 4 GiB in a run. A name ends in the tiles for each worker."""
    sizes = {"256k": 1 << 18, "1M": 1 << 20}
    for workload, (label, size), tiles in product(("ring", "ring-again"), sizes.items(), (1, 4)):
        yield Kind(f"{workload}-{label}-{tiles}", (*WITH_LOOPS, "threads"), 1,
                   workload=workload, peer_workload="ring", options={"size": size, **ONCE},
                   rivals=OPENMP,
                   per_worker={"tiles": tiles, "tasks": (1 << 32) // size})


def fib_kind(name: str, workload: str, ratio: float | None = None, other_form: str = "") -> Kind:
    """A form of fib on Gears, beside the peers that spawn one child and call the other."""
    return Kind(name, ("serial", *WITH_LOOPS), ratio, workload=workload, peer_workload="fib-call",
                other_form=other_form, many_size=35, rivals=("tbb",))


SECTIONS = {
    "Tasks": [
        Kind("fib", ("serial", *WITH_JOINS), 3),
        Kind("independent", ALL, 3, options=ONCE),
        Kind("chain", ALL, 2.5, options=ONCE),
        Kind("stencil", ALL, 2),
        Kind("chain-again", ("serial", *WITH_GRAPHS), 1.5),
        Kind("stencil-again", ("serial", *WITH_GRAPHS), 1.5),
        Kind("stencil-4us", ALL, workload="stencil",
             options={"body-ns": 4000, "tasks": 32_000, **ONCE}),
        Kind("search", ("serial", *WITH_JOINS), options=ONCE),
        Kind("cholesky", ALL, key="ms", options=ONCE),
        Kind("twice-2048", ("serial", "tbb", "starpu"), 1, workload="twice", key="ms",
             options={"tasks": 2048, "repeats": 15}, rivals=("tbb",)),
        Kind("twice-65536", ("tbb",), 0.85, workload="twice", key="ms",
             options={"tasks": 65_536, "repeats": 15}),
    ],
    "The examples, beside their OpenMP twins": [
        *(Kind(f"cg-{side}", ("serial", *OPENMP), 0.95, workload="cg", key="ms",
               options={"size": side, "repeats": repeats})
          for side, repeats in ((24, 25), (48, 9), (96, 3))),
        Kind("nbody", ("serial", *OPENMP), key="ms", options={"repeats": 5}),
        Kind("nbody-speed-up", ("serial",), 8, workload="nbody", key="ms", options={"repeats": 5},
             rivals=("serial",), least_workers=MANY_WORKERS),
        *(Kind(f"heat-{side}", ("serial", *OPENMP), 1, workload="heat", key="ms",
               options={"size": side, "tasks": steps})
          for side, steps in ((1024, 1024), (4096, 64))),
    ],
    "Fork and join": [
        fib_kind("fib-spawn", "fib"),
        fib_kind("fib-call", "fib-call"),
        fib_kind("fib-best", "fib", 5.5, other_form="fib-call"),
        Kind("skynet", ("serial", *WITH_LOOPS), 3.5, options={"size": 7, **ONCE}, many_size=8,
             rivals=("tbb",)),
        Kind("queens", ("serial", *WITH_LOOPS), 1.9, options={"size": 11, **ONCE}, many_size=13,
             rivals=("tbb",)),
    ],
    "Loops, for each round": [
        *loop_kinds(),
        Kind("loop-busy", WITH_LOOPS, options=ONCE),
        Kind("triangle", ("serial", *WITH_LOOPS), options=ONCE),
    ],
    "A ring of tasks that sweep their tiles": [
        *ring_kinds(),
        Kind("ring-busy", (*WITH_LOOPS, "threads"), options=ONCE,
             per_worker={"tiles": 4, "tasks": 512}),
    ],
    "Memory and idling": [
        Kind("chain-memory", PEERS, most=32, workload="chain", key="peak_mib", options=ONCE,
             rivals=WITH_GRAPHS),
        Kind("chain-memory-10M", (), most=32, workload="chain-held", key="peak_mib",
             options={"tasks": TEN_MILLION, **ONCE}),
        Kind("idle", PEERS, most=2, key="idle_cpu_ms", options=ONCE),
        Kind("trickle", ("serial", *WITH_LOOPS), key="cpu_ms", options=ONCE),
    ],
    "Parts": [
        Kind("hop", ("serial",), 1 / 2.5, rivals=("serial",), cores=1),
        Kind("map-insert", ("std",), 1, options=ONCE, cores=1),
        Kind("map-lookup", ("std",), 1, options=ONCE, cores=1),
        Kind("map-snapshot", ("std",), 0.5, options=ONCE, cores=1),
        Kind("map-memory", ("std",), most=100, workload="map-insert", key="peak_mib",
             options=ONCE, cores=1),
        Kind("queue", ("tbb",), 1, cores=2),
        Kind("queue-busy", ("tbb",), 1, cores=2),
    ],
}

# Gears under a strain, beside Gears without it. A cost counts as flat if it grows by a quarter or
# less.
CROWDED = [Kind(f"{name}-4x-workers", (), 0.5, workload=name, options=ONCE)
           for name in ("fib", "independent", "chain", "stencil")]
LONG = [Kind(f"{name}-10M", (), 0.8, workload=name, options={"tasks": TEN_MILLION, **ONCE})
        for name in ("independent", "chain")]
READERS = Kind("readers-100k", (), 0.8, workload="readers", options={"size": 100_000})
FEW_READERS = {"size": 10}

# The same on <gears/gears.hpp>, beside the C API. A task may cost 15% more.
IN_CPP = [*(Kind(f"cpp-{name}", (), 1 / 1.15, workload=name, options={"repeats": 3})
            for name in ("independent", "chain", "stencil")),
          *(Kind(f"cpp-cg-{side}", (), workload="cg", key="ms",
                 options={"size": side, "repeats": repeats})
            for side, repeats in ((24, 25), (48, 9)))]

EFFICIENCY = Kind("half-efficiency", ALL, 2, workload="stencil")
PATTERN_EFFICIENCY = [
    Kind(pattern + form, WITH_GRIDS, ratio, peer_workload=pattern, rivals=OPENMP)
    for pattern in PATTERNS for form, ratio in (("", 0.6), ("-again", 1))]
CURVES = [EFFICIENCY, *PATTERN_EFFICIENCY]  # a figure is made from a row for each length of body
KINDS = [*(kind for kinds in SECTIONS.values() for kind in kinds), *CROWDED, *LONG, READERS,
         *IN_CPP, *CURVES]


def inline_note(side: str, workload: str, workers: int) -> str:
    if workload.startswith(("loop", "triangle", "ring", *PATTERNS)):
        return ""
    if side in WITH_LOOPS and workload == "trickle":
        return "the waiting thread may run the task"
    if side == "llvm-omp" and workers == 1 and workload != "idle":
        return "runs tasks inline on one thread"
    if side in OPENMP and workload in ("independent", "search"):
        return "runs tasks inline once its queue is full"
    return ""


@dataclass
class Planner:
    sides: list[str]
    workers: list[int]
    scaling: list[int]
    cores: int
    steps_per_ns: float
    is_tiny: bool

    def run(self, side: str, workload: str, workers: int, wanted: dict[str, int],
            cores: int = 0) -> Run:
        if side == "serial":
            workers = cores = 1
        if side == "std" and workload == "map-snapshot":
            workload = "map-insert"
        options = dict(wanted)
        if "body-ns" in options:
            options["body-steps"] = round(options.pop("body-ns") * self.steps_per_ns)
        bounds = {}
        if workload in FEWER_TASKS.get(side, {}):
            bounds = {"tasks": FEWER_TASKS[side][workload]}
        if workload == "fib" and side in SMALLER_FIB and workers > 1:
            bounds = {"size": SMALLER_FIB[side]}
        if workload in SMALLER_TREES.get(side, {}):
            bounds = {"size": SMALLER_TREES[side][workload]}
        if self.is_tiny:
            bounds = {**TINY_SIZES.get(workload, {"tasks": 320}), **ONCE}
        options |= {name: min(most, options.get(name, most)) for name, most in bounds.items()}
        return Run(side, workload, workers, min(cores or workers, self.cores),
                   tuple(sorted(options.items())))

    def row(self, section: str, kind: Kind, workers: int, options: dict[str, int]) -> Row:
        on_gears = kind.workload or kind.name
        row = Row(section, kind, workers, {"gears": self.run("gears", on_gears, workers, options)},
                  [])
        if kind.other_form:
            row.runs["other_form"] = self.run("gears", kind.other_form, workers, options)
        workload = kind.peer_workload or on_gears
        for side in (side for side in kind.sides if side in self.sides):
            row.runs[side] = self.run(side, workload, workers, options)
            note = inline_note(side, workload, workers)
            # Inline calls skip just what these workloads are there to measure.
            if note and workload in ("independent", "chain", "stencil"):
                note += ", so it is not counted"
            elif side in kind.rivals:
                row.rivals.append(side)
            row.notes[side] = note
        return row

    def beside_peers(self) -> Iterator[Row]:
        for section, kinds in SECTIONS.items():
            for kind in kinds:
                counts = {*self.workers, *(self.scaling if kind.name in SCALING_ROWS else ())}
                counts = {count for count in counts if count >= kind.least_workers}
                for workers in [kind.cores] if kind.cores else sorted(counts):
                    yield self.row(section, kind, workers, kind.options_for(workers))

    def beside_itself(self) -> Iterator[Row]:
        cores = max(self.workers)
        cases = [*((kind, 4 * cores, ONCE) for kind in CROWDED),
                 *((kind, cores, ONCE) for kind in LONG), (READERS, cores, FEW_READERS)]
        for kind, workers, usual in cases:
            runs = {"gears": self.run("gears", kind.workload, workers, kind.options, cores),
                    "unstrained": self.run("gears", kind.workload, cores, usual)}
            yield Row("Gears under strain", kind, workers, runs, ["unstrained"])

    def cpp_beside_c(self) -> Iterator[Row]:
        for kind, workers in product(IN_CPP, self.workers):
            runs = {"gears": self.run("cpp", kind.workload, workers, kind.options),
                    "c": self.run("gears", kind.workload, workers, kind.options)}
            yield Row("Gears in C++, beside C", kind, workers, runs, ["c"])

    def parallel_counts(self) -> list[int]:
        return [count for count in self.workers if count > 1] or self.workers

    def efficiency(self) -> Iterator[Row]:
        """A row for each length of body, up to where the slowest peer passes one half."""
        for workers in self.parallel_counts():
            for body_ns in (length for length in BODIES_NS if length <= 16_000 * workers):
                # About 25 ms of work for each worker. The serial twin needs no more than that.
                steps = max(1, 25_000_000 // body_ns // 16)
                tasks = 16 * min(steps * workers, 10_000)
                row = self.row("Body length for 50% efficiency on the stencil", EFFICIENCY, workers,
                               {"body-ns": body_ns, "tasks": tasks, **ONCE})
                row.runs["serial"] = self.run("serial", "stencil", 1,
                                              {"body-ns": body_ns, "tasks": 16 * steps})
                yield row

    def pattern_efficiency(self) -> Iterator[Row]:
        lengths = PATTERN_BODIES_NS[:2] if self.is_tiny else PATTERN_BODIES_NS
        for kind, workers, body_ns in product(PATTERN_EFFICIENCY, self.parallel_counts(), lengths):
            # About 25 ms of work for each worker, unless that takes very many steps.
            steps = 25_000_000 // body_ns // 16
            tasks = 16 * min(steps * workers, 10_000)
            row = self.row("Body length for 50% efficiency, beside `omp for`", kind, workers,
                           {"body-ns": body_ns, "tasks": tasks, **ONCE})
            row.runs["serial"] = self.run("serial", kind.peer_workload, 1,
                                          {"body-ns": body_ns, "tasks": 16 * steps})
            yield row

    def rows(self) -> list[Row]:
        return [*self.beside_peers(), *self.beside_itself(), *self.cpp_beside_c(),
                *self.efficiency(), *self.pattern_efficiency()]

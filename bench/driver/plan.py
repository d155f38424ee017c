"""What is measured: the rows of the report, the sides of each, and their targets."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .runs import Run

OPENMP = ("gomp", "llvm-omp")
WITH_GRAPHS = ("tbb", "taskflow")
WITH_JOINS = (*WITH_GRAPHS, *OPENMP)
PEERS = (*WITH_JOINS, "starpu")
SIDES = ("gears", "serial", *PEERS, "std")

SCALING_WORKERS = (1, 2, 4, 8, 16)
SCALING_ROWS = ("fib", "search", "cholesky", "stencil-4us")
BODIES_NS = (60, 125, 250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000, 128_000)
TEN_MILLION = 10_000_000

# Sides that take microseconds a task run fewer of them, and the report says so. With the
# stencil, the cost of a task in libgomp grows with the number that are waiting.
FEWER_TASKS = {
    "starpu": {"independent": 50_000, "chain": 50_000, "stencil": 16_000},
    "llvm-omp": {"chain": 100_000, "stencil": 16_000, "search": 100_000},
    "gomp": {"independent": 100_000, "chain": 100_000, "stencil": 3200, "search": 100_000},
}
SMALLER_FIB = {"gomp": 24, "llvm-omp": 27}
TINY_SIZES = {"fib": {"size": 10}, "cholesky": {"size": 384},
              "twice": {"size": 1 << 16, "tasks": 64}}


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
        Kind("twice-2048", ("serial", "tbb", "starpu"), 0.95, workload="twice", key="ms",
             options={"tasks": 2048, "repeats": 15}, rivals=("tbb",)),
        Kind("twice-65536", ("tbb",), 0.85, workload="twice", key="ms",
             options={"tasks": 65_536, "repeats": 15}),
    ],
    "Memory and idling": [
        Kind("chain-memory", PEERS, most=32, workload="chain", key="peak_mib", options=ONCE,
             rivals=WITH_GRAPHS),
        Kind("chain-memory-10M", (), most=32, workload="chain-held", key="peak_mib",
             options={"tasks": TEN_MILLION, **ONCE}),
        Kind("idle", PEERS, most=2, key="idle_cpu_ms", options=ONCE),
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

EFFICIENCY = Kind("half-efficiency", ALL, 2, workload="stencil")
KINDS = [*(kind for kinds in SECTIONS.values() for kind in kinds), *CROWDED, *LONG, READERS,
         EFFICIENCY]


def inline_note(side: str, workload: str, workers: int) -> str:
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
        if self.is_tiny:
            bounds = {**TINY_SIZES.get(workload, {"tasks": 320}), **ONCE}
        options |= {name: min(most, options.get(name, most)) for name, most in bounds.items()}
        return Run(side, workload, workers, min(cores or workers, self.cores),
                   tuple(sorted(options.items())))

    def row(self, section: str, kind: Kind, workers: int, options: dict[str, int]) -> Row:
        workload = kind.workload or kind.name
        row = Row(section, kind, workers, {}, [])
        for side in ("gears", *(side for side in kind.sides if side in self.sides)):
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
                for workers in [kind.cores] if kind.cores else sorted(counts):
                    yield self.row(section, kind, workers, kind.options)

    def beside_itself(self) -> Iterator[Row]:
        cores = max(self.workers)
        cases = [*((kind, 4 * cores, ONCE) for kind in CROWDED),
                 *((kind, cores, ONCE) for kind in LONG), (READERS, cores, FEW_READERS)]
        for kind, workers, usual in cases:
            runs = {"gears": self.run("gears", kind.workload, workers, kind.options, cores),
                    "unstrained": self.run("gears", kind.workload, cores, usual)}
            yield Row("Gears under strain", kind, workers, runs, ["unstrained"])

    def efficiency(self) -> Iterator[Row]:
        """A row for each length of body, up to where the slowest peer passes one half."""
        for workers in [count for count in self.workers if count > 1] or self.workers:
            for body_ns in (length for length in BODIES_NS if length <= 16_000 * workers):
                # About 25 ms of work for each worker. The serial twin needs no more than that.
                steps = max(1, 25_000_000 // body_ns // 16)
                tasks = 16 * min(steps * workers, 10_000)
                row = self.row("Efficiency", EFFICIENCY, workers,
                               {"body-ns": body_ns, "tasks": tasks, **ONCE})
                row.runs["serial"] = self.run("serial", "stencil", 1,
                                              {"body-ns": body_ns, "tasks": 16 * steps})
                yield row

    def rows(self) -> list[Row]:
        return [*self.beside_peers(), *self.beside_itself(), *self.efficiency()]

"""Includes and calls point down only. The arguments are the library's object files."""

import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OBJECTS = sys.argv[1:]

# Each folder may use itself and the folders before it in its list. All of task/ comes after the
# core, and cuda/, inspect/ and mpi/ each come after that, and do not use each other.
CORE = ["base", "allocator", "llrb", "queue", "context", "codegear"]
TASK = ["task/idle", "task", "task/timer", "task/cancel", "task/place", "task/sched", "task/deps",
        "task/data", "task/reduce", "task/loop", "task/wait", "task/run", "task/submit",
        "task/system", "task/control", "task/graph", "task/host"]
CUDA = ["cuda/core", "cuda/memory", "cuda/copy", "cuda/module", "cuda/launch", "cuda/graph",
        "cuda/engine", "cuda/api"]
INSPECT = ["inspect/common", "inspect/trace", "inspect/check", "inspect/explore", "inspect"]
MPI = ["mpi/transport", "mpi"]
STACKS = [CORE + TASK + top for top in (CUDA, INSPECT, MPI)]

# The only calls that go up are those that these headers declare, to the folder that has them.
INTERFACES = {"context/meta.h": "inspect", "task/meta.h": "inspect", "task/device.h": "cuda"}

# The folders below context/ know nothing of a Context, through a public header either.
HEADERS_FOR_ANY_LAYER = {"status", "machine", "tree", "queue"}
MOST_FILES = 15

FOLDERS = {folder for stack in STACKS for folder in stack}
TOPS = {folder.split("/")[0] for folder in FOLDERS}


def sources(*tops):
    return [path.relative_to(ROOT) for top in tops for path in sorted((ROOT / top).rglob("*"))
            if path.suffix in (".c", ".h", ".cpp")]


def folder_of(path):
    return Path(path).parent.as_posix()


def code_of(path):
    return re.sub(r"(?s)/\*.*?\*/", "", (ROOT / path).read_text())


def includes_of(path):
    return re.findall(r'(?m)^#include ["<](?:\.\./)*([^">]+)', code_of(path))


def may_use(user, used):
    return any(user in stack and used in stack[:stack.index(user) + 1] for stack in STACKS)


def source_of(object_file):
    prefix, source = re.search(r"/gears(_mpi)?\.dir/(?:\./)?(.*)\.o$", object_file).groups()
    return f"mpi/{source}" if prefix else source


def symbols(option):
    """Pairs of a source and a symbol."""
    listing = subprocess.run(["nm", "--extern-only", "--print-file-name", option, *OBJECTS],
                             check=True, capture_output=True, text=True).stdout
    return [(source_of(line.rsplit(":", 1)[0]), line.split()[-1]) for line in listing.splitlines()]


def is_interface(symbol, user, used):
    return any(used.split("/")[0] == top and may_use(user, folder_of(header))
               and re.search(rf"\b{symbol}\(", code_of(header))
               for header, top in INTERFACES.items())


class Layering(unittest.TestCase):
    maxDiff = None

    def test_every_folder_is_listed_and_small(self):
        sizes = Counter(folder_of(path) for path in sources(*TOPS))
        self.assertEqual(set(sizes), FOLDERS)
        self.assertEqual({folder: size for folder, size in sizes.items() if size > MOST_FILES
                          and folder.startswith(("task", "cuda", "inspect"))}, {})

    def test_includes_point_down(self):
        self.assertEqual([f"{path}: {name}" for path in sources(*TOPS) for name in includes_of(path)
                          if name.split("/")[0] in TOPS
                          and not may_use(folder_of(path), folder_of(name))], [])

    def test_the_lowest_folders_know_nothing_of_a_context(self):
        self.assertEqual([f"{path}: {name}" for path in sources(*CORE[:CORE.index("context")])
                          for name in includes_of(path) if name.startswith("gears/")
                          and Path(name).stem not in HEADERS_FOR_ANY_LAYER], [])

    def test_programs_use_the_public_headers_alone(self):
        self.assertEqual([f"{path}: {name}" for path in sources("include", "examples", "bench")
                          for name in includes_of(path) if folder_of(name) in FOLDERS
                          and (ROOT / name).exists()], [])

    def test_calls_point_down_or_go_through_an_interface(self):
        homes = {symbol: folder_of(source) for source, symbol in symbols("--defined-only")}
        calls = [call for call in symbols("--undefined-only") if call[1] in homes]
        self.assertIn(("task/run/worker.c", "gears_task_run"), calls)
        self.assertEqual([f"{source}: {symbol} in {homes[symbol]}" for source, symbol in calls
                          if not may_use(folder_of(source), homes[symbol])
                          and not is_interface(symbol, folder_of(source), homes[symbol])], [])

    def find(self, pattern, paths):
        return [f"{path}: {found.group()}" for path in paths
                for found in re.finditer(pattern, code_of(path))]

    def test_only_task_changes_the_state_of_a_task(self):
        change = (r"((\.|->)(phase|route)|(context|ctx)(\.|->)(frame|device)|->flags|scope\.cause)"
                  r" [|&]?= |\b(unmet_claims|join_count|pending_copies|gears_scope_note_failure)\b")
        self.assertTrue(self.find(change, sources("task")))
        self.assertEqual(self.find(change, sources("cuda", "inspect", "mpi")), [])

    def test_only_one_header_tests_the_bits_of_a_mode(self):
        test = (r" (&|[<>]=?) [(~]*GEARS_"
                r"(READ|WRITE|UPDATE|ORDER_ONLY|PROMISE|COMMUTE|REDUCE|SCRATCH)\b")
        self.assertEqual({line.split(":")[0] for line in self.find(test, sources(*TOPS))},
                         {"task/access.h"})


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

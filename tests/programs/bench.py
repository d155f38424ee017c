"""The benchmarks at tiny sizes: their results and the shape of their reports, never their times."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import ProgramTest, main, run

BENCH = Path(__file__).resolve().parents[2] / "bench"
BIN = Path(os.environ["GEARS_BIN"])
sys.path.append(str(BENCH))

from driver.figures import half_efficiency_length, judge  # noqa: E402


class Program(ProgramTest):
    def test_it_counts_the_tasks_that_it_ran(self):
        for arguments, tasks in ((["fib", "--size", 10], 177), (["chain", "--tasks", 1001], 1001),
                                 (["--tasks", 50, "stencil", "--body-ns", 500], 50),
                                 (["fib-call", "--size", 10], 177), (["skynet", "--size", 3], 1111),
                                 (["queens", "--size", 8], 2057), (["spread-5", "--tasks", 17], 32),
                                 (["ring", "--size", 64, "--tiles", 5, "--tasks", 21], 25)):
            result = self.result("bench", "--workers", 3, *arguments)
            self.assertEqual((result["tasks"], result["workers"], result["verified"]),
                             (tasks, 3, True))
            self.assertIsInstance(result["ns_per_task"], float)

    def test_the_seed_decides_the_tree(self):
        nodes = [self.result(program, "search", "--tasks", 20000, "--seed", seed)["tasks"]
                 for program, seed in (("bench", 5), ("bench-serial", 5), ("bench", 6))]
        self.assertEqual(nodes[0], nodes[1])
        self.assertNotEqual(nodes[0], nodes[2])

    def test_an_unknown_workload_lists_the_known_ones(self):
        self.assert_refused(run("bench", "fob"), 2, "stencil-again")
        self.assert_refused(run("bench"), 2, "stencil-again")
        self.assert_refused(run("bench-serial", "queue"), 2, "none of these")

    def test_it_refuses_what_it_would_ignore(self):
        for arguments, words in ((["fib", "chain"], "unexpected argument 'chain'"),
                                 (["fib", "--tasks", 9], "takes --size"),
                                 (["chain", "--size", 9], "takes --tasks"),
                                 (["fib", "--size", 51], "up to 50"),
                                 (["chain", "--body-ns", 9], "only the stencil"),
                                 (["chain", "--tiles", 9], "only the ring"),
                                 (["ring", "--size", 9], "multiple of 8"),
                                 (["twice", "--size", 9], "more than --size")):
            self.assert_refused(run("bench", *arguments), 2, words)


class Figures(ProgramTest):
    def test_half_efficiency_is_where_the_overhead_equals_the_body(self):
        points = [(length, length / (length + 300)) for length in (100, 200, 400, 800)]
        self.assertAlmostEqual(half_efficiency_length(points), 300)
        self.assertIsNone(half_efficiency_length(points[:2]))
        self.assertEqual(half_efficiency_length(points[2:]), 400)

    def test_the_best_rival_decides_the_verdict(self):
        sides = {"gears": {"median": 10}, "tbb": {"median": 40}, "taskflow": {"median": 25},
                 "gomp": {"median": 5}, "starpu": {"left_out": "it crashed"}}
        row = judge(sides, ["tbb", "taskflow", "starpu"], 3)
        self.assertEqual((row["best"], row["ratio"], row["met"]), ("taskflow", 2.5, False))
        self.assertIsNone(judge(sides, ["starpu"], 3)["met"])
        self.assertTrue(judge(sides, [], None, most=10)["met"])


class Driver(ProgramTest):
    def drive(self, folder, *arguments):
        self.report = self.folder / "report.json"
        command = [sys.executable, "-B", BENCH / "run.py", "--bin", folder, "--tiny", "--rounds=1",
                   "--output", self.report, "--no-scaling",
                   f"--workers={min(2, len(os.sched_getaffinity(0)))}", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        return done, json.loads(self.report.read_text())["rows"]

    def test_every_side_that_is_built_gets_every_result_right(self):
        done, rows = self.drive(BIN, "--skip", "gpu")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        for row in rows:
            self.assertIn(row["name"], done.stdout)
            for side, figure in row["sides"].items():
                if "left_out" in figure:
                    self.assertRegex(figure["left_out"], "not built|needs OpenBLAS|below 50%")
                else:
                    self.assertLessEqual(figure["min"], figure["median"], side)

    def test_it_names_the_sides_that_fail_and_a_wrong_result_fails_the_run(self):
        for program in "gears-bench", "gears-bench-serial":
            (self.folder / program).symlink_to(BIN / program)
        for side, script in (("tbb", "kill -KILL $$"), ("taskflow", "exec sleep 60"),
                             ("gomp", """echo '{"verified": false}'; echo wrong >&2; exit 1""")):
            path = self.folder / f"gears-bench-{side}"
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)
        done, [row] = self.drive(self.folder, "--workloads=chain", "--limit=3")
        self.assertEqual((done.returncode, done.stderr), (1, "run.py: gomp, chain: wrong\n"))
        for side, words in ("tbb", "crashed"), ("taskflow", "than 3 s"), ("starpu", "not built"):
            self.assertIn(words, row["sides"][side]["left_out"])

    def test_the_better_form_of_fib_is_held_against_the_target(self):
        _, rows = self.drive(BIN, "--workloads", "fib-spawn", "fib-call", "fib-best")
        spawned, called, best = (row["sides"]["gears"]["median"] for row in rows)
        self.assertEqual(best, min(spawned, called))

    @unittest.skipUnless((BIN / "gears-bench-server").exists(), "there is no libuv")
    def test_both_servers_answer_rightly_under_each_load(self):
        result = self.result("bench-server", "--requests", 600, "--repeats", 1, "--workers", 2)
        self.assertIs(result["verified"], True)
        self.assertGreater(result["long"]["uv_queue_work"]["p99_us"], 0)

    def test_the_charts_keep_their_text(self):
        self.drive(BIN, "--workloads", "fib", "half-efficiency", "--sides", "serial")
        done = subprocess.run([BENCH / "charts.py", self.report, self.folder], capture_output=True,
                              text=True)
        if "No module named 'matplotlib'" in done.stderr:
            self.skipTest("there is no python3-matplotlib")
        self.assertEqual(done.returncode, 0, done.stderr)
        for name in "efficiency.svg", "scaling.svg":
            self.assertIn("Gears", ElementTree.parse(self.folder / name).getroot().itertext())


if __name__ == "__main__":
    main("bench")

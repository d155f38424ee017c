"""The files and the summary that the tools write, and the examples under each tool."""

import json
import os
import re
import signal
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

from support import ProgramTest, drawn, main, path_of, run

SAMPLES = Path(__file__).parents[2] / "examples/chordal/samples"
SUBJECT = os.environ.get("GEARS_SUBJECT")


def with_tools(**tools):
    return {"env": {**os.environ, **{f"GEARS_{name}": str(value) for name, value in tools.items()}}}


def run_subject(*arguments, **tools):
    return subprocess.run([SUBJECT, *arguments], capture_output=True, text=True, timeout=60,
                          **with_tools(**tools))


class Trace:
    """A trace as a viewer reads it. Times are whole nanoseconds."""

    def __init__(self, path):
        content = json.loads(path.read_bytes().decode())
        self.dropped = content["otherData"]["dropped_events"]
        self.cuda_graphs = content["otherData"].get("cuda_graphs")
        events = content["traceEvents"]
        self.lanes = {event["tid"]: event["args"]["name"] for event in events
                      if event["name"] == "thread_name"}
        for event in events:
            event["start"] = round(1000 * event.get("ts", 0))
            event["end"] = event["start"] + round(1000 * event.get("dur", 0))
        self.slices = [event for event in events if event["ph"] == "X"]
        self.ends = [event for event in events if event["ph"] in "sf"]

    def enclosing(self, end):
        in_lane = [piece for piece in self.slices if piece["tid"] == end["tid"]]
        return max((piece for piece in in_lane if piece["start"] <= end["start"] < piece["end"]),
                   key=lambda piece: piece["start"])

    def arrows(self):
        return [(self.enclosing(tail), self.enclosing(head), tail["name"])
                for tail, head in zip(self.ends[::2], self.ends[1::2])
                if tail["id"] == head["id"] and tail["start"] < head["start"]]

    def named_arrows(self):
        return {(tail["name"], head["name"], kind) for tail, head, kind in self.arrows()}

    def ms(self, name):
        return sum(piece["dur"] for piece in self.slices if piece["name"] == name) / 1000


def figure(summary, label):
    return float(re.search(rf"^  {label} +([\d.]+)", summary, re.M)[1])


def counts(summary):
    rows = re.findall(r"^  (\S+) +(CPU|GPU|bus) +(\d+) ", summary, re.M)
    return {(name, place): int(count) for name, place, count in rows}


class ToolTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.trace = self.folder / "run.json"
        self.dot = self.folder / "run.dot"

    def record(self, *arguments):
        done = run_subject(*arguments, TRACE=self.trace, DOT=self.dot, STATS=1)
        self.assertEqual(done.returncode, 0, done.stderr)
        return Trace(self.trace), done.stderr

    def record_program(self, *arguments, **tools):
        done = run(*arguments, **with_tools(TRACE=self.trace, DOT=self.dot, **tools))
        self.assertEqual(done.returncode, 0, done.stderr)
        return Trace(self.trace), done.stderr

    def lines(self):
        boxes, edges = drawn(self.dot)
        return boxes, {(boxes[tail].split("\n")[0], boxes[head].split("\n")[0], text.strip())
                       for tail, head, text in edges}

    def assert_examples_pass_each_tool(self, examples):
        for example in examples:
            if not path_of(example[0]).exists():
                continue
            with self.subTest(example=example):
                for tools in [{"CHECK": 1, "TRACE": self.trace, "DOT": self.dot},
                              {"SCHEDULE_SEED": 1}, {"SCHEDULE_SEED": "pct-2-3-100"}]:
                    done = run(*example, **with_tools(**tools))
                    self.assertEqual((done.returncode, "gears:" in done.stderr), (0, False),
                                     done.stderr)
                self.assertTrue(Trace(self.trace).slices)
                self.assertTrue(drawn(self.dot)[1])

    def examples_on(self, device):
        graph = self.write("path.gr", "p tw 4 3\n1 2\n2 3\n3 4\n")
        genes = self.write("genes.txt", "1 2 3\n4 5 6\n")
        suite = self.write("suite.csv", "test,a,b,c\nx,1,1,0\ny,0,1,1\nz,0,0,1\n")
        examples = [("twice", "--length", 100000), ("jacobi", "--size", 12),
                    ("ga", "evolve", "--population", 64, "--generations", 3),
                    ("ga", "score", genes), ("chordal", "moves", graph),
                    ("chordal", "learn", SAMPLES / "beach.csv", "--iterations", 20),
                    ("prioritize", suite, "--population", 16, "--generations", 3),
                    ("cg", "--size", 3, "--iterations", 2), ("nbody", "--size", 2, "--density", 2),
                    ("heat", "--size", 8, "--steps", 2, "--tile", 4, "--cpu-tiles", 1)]
        if device == "cpu" or "GEARS_ON_DOUBLE" not in os.environ:
            examples.append(("cholesky", "--size", 128, "--tile", 32))
        return [(*example, "--device", device) for example in examples]


class Recording(ToolTest):
    def test_the_trace_has_an_arrow_for_each_dependency_and_no_other(self):
        trace, _ = self.record("diamond")
        self.assertEqual(trace.named_arrows(), {
            ("top", "left", "data"), ("top", "right", "data"), ("left", "bottom", "data"),
            ("right", "bottom", "data"), ("bottom", "keeper", "overwrite"),
            ("keeper", "parent", "data"), ("parent", "child", "spawn"),
            ("child", "after_join", "join"), ("gears_replay", "bottom", "spawn")})
        self.assertLessEqual({"worker 1", "worker 2"}, set(trace.lanes.values()))
        self.assertEqual(trace.dropped, 0)
        self.assertIn(("resumer", "woken", "resume"), self.record("token")[0].named_arrows())

    def test_the_summary_agrees_with_the_trace(self):
        trace, summary = self.record("diamond")
        self.assertEqual(counts(summary), Counter((piece["name"], "CPU") for piece in trace.slices))
        work = sum(piece["dur"] for piece in trace.slices) / 1000
        self.assertAlmostEqual(figure(summary, "work"), work, delta=0.002)
        # A promise is kept, and a child is spawned, somewhere within a segment.
        least = max(trace.ms("left"), trace.ms("right")) + sum(
            map(trace.ms, ["top", "bottom", "child", "after_join", "after_wait"]))
        path = figure(summary, "critical path")
        self.assertTrue(least - 0.002 <= path <= least + trace.ms("keeper") + trace.ms("parent"))
        self.assertAlmostEqual(figure(summary, "speed-up"), work / path, delta=0.002)
        length = float(re.search(r"ran for ([\d.]+)", summary)[1])
        self.assertTrue(0 < figure(summary, "idle") <= 2 * length - work + 0.01)

    def test_the_graph_has_each_task_with_its_data_and_the_transitions(self):
        self.record("diamond")
        boxes, lines = self.lines()
        self.assertIn("right (3)\nupdates whole[1:2]", boxes)
        self.assertIn("writes result\nkeeps promise 7", [box.partition("\n")[2] for box in boxes])
        plain = {(tail.split()[0], head.split()[0], count) for tail, head, count in lines}
        self.assertEqual({line[:2] for line in plain if not line[2]}, {
            ("top", "left"), ("top", "right"), ("left", "bottom"), ("right", "bottom"),
            ("bottom", "keeper"), ("keeper", "parent"), ("parent", "child")})
        self.assertLessEqual({("start", "parent", "1"), ("parent", "after_join", "1"),
                              ("after_join", "done", "1")}, plain)

    def test_the_graph_shows_reductions_commuting_updates_views_and_scratch(self):
        trace, _ = self.record("accesses")
        boxes, lines = self.lines()
        self.assertLessEqual({"adder\nreduces into total", "mixer\ncommutes on cells\nhas scratch",
                              "reader\nreads total\nreads cells[1:2]"},
                             {re.sub(r" \(\d+\)", "", box) for box in boxes})
        arrows = {(tail.split()[0], head.split()[0]) for tail, head, count in lines if not count}
        for found in [arrows, {arrow[:2] for arrow in trace.named_arrows()}]:
            self.assertIn(("mixer", "reader"), found)
            self.assertNotIn(("adder", "adder"), found)
            after_adder = {head for tail, head in found if tail == "adder"}
            self.assertIn("reader", after_adder | {head for tail, head in found
                                                   if tail in after_adder})

    def test_a_large_run_is_folded_and_its_trace_is_bounded(self):
        whole, _ = self.record_program("fib", "--n", 15, "--workers", 2)
        self.assertEqual((len(whole.slices), whole.dropped), (1973 + 986, 0))
        self.assertEqual(self.lines()[1], {
            ("fib ×1973", "fib ×1973", ""), ("start", "fib ×1973", "1973"),
            ("fib ×1973", "fib_sum ×986", "986"), ("fib ×1973", "done", "987"),
            ("fib_sum ×986", "done", "986")})
        part, summary = self.record_program("fib", "--n", 15, "--workers", 2, TRACE_EVENTS=500,
                                            STATS=1)
        events = len(whole.slices) + len(whole.ends) // 2
        self.assertTrue(500 <= events - part.dropped <= 512 + 2 * 128)
        self.assertIn(f"dropped {part.dropped} events", summary)
        self.assertEqual(max(part.slices, key=lambda piece: piece["end"])["args"], {"task": 1})
        self.assertEqual(counts(summary)["fib", "CPU"], 1973)

    def test_of_many_segments_the_busiest_are_drawn(self):
        self.record("names", *[f"rare {number}" for number in range(100)], "busy", "busy")
        boxes, _ = self.lines()
        self.assertEqual(len(boxes), 2 * 48 + 2)
        self.assertIn("102 tasks, by first segment\nleft out: 53 of the rarer boxes and arrows",
                      boxes)
        self.assertIn("busy ×2\nupdates busy", boxes)

    def test_names_stay_text(self):
        names = ['a"];b[label="', "\\N\\l\\", "&lt;<b>|{x}", "%s%n", "naïve 🦀"]
        broken = [b"\xff\xc3", b"\xed\xa0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80", b"\xf0\x9f"]
        trace, summary = self.record("names", *names, "two\nlines\x1b", "é" * 99, *broken)
        self.assertCountEqual([piece["name"] for piece in trace.slices],
                              [*names, "two\nlines\x1b", "é" * 99,
                               *["�" * len(name) for name in broken]])
        boxes, _ = self.lines()
        for number, name in enumerate([*names, "two�lines�"], 1):
            self.assertIn(f"{name} ({number})\nupdates {name}", boxes)
            self.assertIn(f"  {name} ", summary)
        self.assertIn("é" * 39 + "… ×1", boxes)

    def test_a_program_that_exits_with_tasks_running_leaves_its_results_once(self):
        trace, summary = self.record("unfinished")
        self.assertEqual(summary.count("tasks ran for"), 1)
        self.assertIn("endless", {piece["name"] for piece in trace.slices})
        boxes, lines = self.lines()
        self.assertIn("skipped (2)\nreads spoilt\ndid not succeed", boxes)
        self.assertIn(("spoil ×1", "failed", "1"), lines)

    def test_a_second_runtime_gets_files_of_its_own(self):
        self.trace.write_text("stale " * 10000)
        trace, _ = self.record("two_runtimes")
        self.assertEqual([piece["name"] for piece in trace.slices], ["first"])
        self.assertEqual(Trace(self.folder / "run.2.json").slices[0]["name"], "second")
        self.assertIn("second ×1", drawn(self.folder / "run.2.dot")[0])

    def hold(self, name, count):
        held = subprocess.Popen([SUBJECT, "held", name, str(count)], stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, text=True, **with_tools(TRACE=self.trace))
        self.addCleanup(held.__exit__, None, None, None)
        self.assertEqual(held.stdout.readline(), "ready\n")
        return held

    def traced_names(self):
        return Counter(piece["name"] for piece in Trace(self.trace).slices)

    def test_of_two_processes_that_share_a_path_the_last_leaves_its_whole_trace(self):
        short, long = self.hold("short", 1), self.hold("long", 100)
        for held, names in [(long, {"long": 100}), (short, {"short": 1})]:
            held.stdin.close()
            self.assertEqual((held.wait(60), self.traced_names()), (0, names))

    def test_two_processes_that_end_at_once_do_not_mix_their_traces(self):
        both = [self.hold("one", 3000), self.hold("other", 3000)]
        for held in both:
            held.stdin.close()
        self.assertEqual([held.wait(60) for held in both], [0, 0])
        self.assertIn(self.traced_names(), [{"one": 3000}, {"other": 3000}])

    def test_a_path_can_have_the_process_id(self):
        run_subject("token", DOT=self.folder / "run.%p.dot")
        self.assertRegex(next(self.folder.iterdir()).name, r"^run\.\d+\.dot$")

    def test_lone_contexts_are_recorded_too(self):
        trace, summary = self.record_program("hello", STATS=1)
        self.assertEqual(trace.slices[0]["name"], "choose_word")
        self.assertIn("lone Contexts ran", summary)
        self.assertIn(("choose_word ×1", "choose_name ×1", "1"), self.lines()[1])

    def test_bad_settings_are_refused_before_anything_runs(self):
        missing = self.folder / "no/run"
        self.trace.write_text("kept")
        for tools, words in [
                ({"TRACE": missing}, f"GEARS_TRACE: cannot write '{missing}': No such file"),
                ({"TRACE": self.trace, "DOT": self.folder}, "Is a directory"),
                ({"TRACE": self.trace, "DOT": self.trace}, "would both be"),
                ({"TRACE": self.trace, "TRACE_EVENTS": "1e6"}, "'1e6', not a whole number"),
                ({"TRACE": self.trace, "TRACE_EVENTS": 10 ** 9}, "at most 16000000")]:
            for program in ["fib", "hello"]:
                self.assert_refused(run(program, **with_tools(**tools)), 1, words)
        self.assertEqual(self.trace.read_text(), "kept")
        off = with_tools(TRACE="", DOT="", STATS=0, CHECK=0, SCHEDULE_SEED="")
        self.assertEqual(run("fib", "--n", 5, **off).stderr, "")

    def test_a_full_disk_is_reported(self):
        done = run_subject("token", TRACE="/dev/full")
        self.assert_refused(done, 1, "subject: cannot write '/dev/full': No space left")

    def test_an_example_whose_trace_cannot_be_written_exits_with_1(self):
        for example in [("fib", "--n", 5), ("sort", "--length", 100),
                        ("twice", "--length", 100, "--device", "cpu")]:
            done = run(*example, **with_tools(TRACE="/dev/full"))
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertIn(f"gears-{example[0]}: cannot write '/dev/full': No space", done.stderr)


class Exploring(ToolTest):
    def test_a_trial_that_ends_the_process_prints_a_token_that_replays_it(self):
        for ending, status in [("abort", -signal.SIGABRT), ("exit", 3)]:
            done = run_subject(ending)
            self.assertEqual((done.returncode, done.stderr), (status, (
                f"gears: under the schedule order-0.1, the program {ending}ed\n"
                "after 1 segment:\n  task 2: insist\nGEARS_SCHEDULE_SEED=order-0.1 replays it\n")))
            again = run_subject(ending, SCHEDULE_SEED="order-0.1")
            self.assertEqual((again.returncode, again.stderr), (status, done.stderr))
            self.assertEqual(run_subject(ending, SCHEDULE_SEED="order").returncode, 0)

    def test_so_does_an_arithmetic_fault(self):
        self.assertIn("under the schedule order-0.1, an arithmetic fault",
                      run_subject("divide").stderr)

    def test_a_token_that_does_not_fit_the_program_is_said_to_be_so(self):
        fits = run_subject("names", "a", "b", SCHEDULE_SEED="order-0.1")
        self.assertEqual((fits.returncode, fits.stderr), (0, ""))
        done = run_subject("names", "a", "b", SCHEDULE_SEED="order-0.1-7.1")
        self.assertEqual((done.returncode, done.stderr), (0, (
            "gears: the schedule order-0.1-7.1 does not fit this program, which made only 1 of its"
            " detours\n")))

    def test_the_philosophers_deadlock_is_found_and_replayed_and_the_mended_have_none(self):
        for strategy in ["exhaustive", "random", "pct"]:
            result = self.result("philosophers", "--strategy", strategy)
            self.assertEqual([result[key] for key in ["deadlock", "replayed", "exhausted"]],
                             [True] * 3)
            tools = with_tools(SCHEDULE_SEED=result["token"])
            done = run("philosophers", "--dine", "naive", **tools)
            self.assert_refused(done, 1, f"under the schedule {result['token']}, the wait can")
            self.assertEqual(run("philosophers", "--dine", "mended", **tools).returncode, 0)

    def test_a_search_that_is_cut_short_claims_nothing(self):
        result = self.result("philosophers", "--runs", 2)
        self.assertEqual([result[key] for key in ["deadlock", "token", "exhausted"]],
                         [False, None, False])
        self.assert_refused(run("philosophers", "--strategy", "best"), 2, "'best' is not")

    def test_the_mended_philosophers_eat_on_many_workers(self):
        result = self.result("philosophers", "--dine", "mended", "--philosophers", 9,
                             "--meals", 200, "--workers", 4)
        self.assertEqual(result["meals"], 1800)


class OnCpu(ToolTest):
    def test_every_example_passes_each_tool(self):
        self.assert_examples_pass_each_tool([
            *self.examples_on("cpu"), ("minimal",), ("order",), ("hello",), ("tree", "--keys", 50),
            ("fib", "--n", 10), ("sort", "--length", 20000), ("pipeline", "--length", 600000),
            ("histogram", "--length", 100, "--frames", 3),
            ("protocol", "--messages", 5), ("philosophers", "--dine", "mended", "--meals", 9)])


class OnCuda(ToolTest):
    def test_every_example_passes_each_tool(self):
        self.assert_examples_pass_each_tool(self.examples_on("cuda"))

    def test_kernels_and_copies_have_lanes_and_count_in_the_summary(self):
        length = 1 << 16
        arguments = ["twice", "--device", "cuda", "--length", length, "--tasks", 2, "--rounds", 3]
        for stats in [0, 1]:
            trace, summary = self.record_program(*arguments, STATS=stats)
            kernels = [piece for piece in trace.slices if piece["cat"] == "kernel"]
            self.assertEqual({piece["name"] for piece in kernels}, {"twice"})
            self.assertTrue(all("stream" in trace.lanes[piece["tid"]] for piece in kernels))
            # One kernel warms up, and each slice's follow each other. A prefetch has no slice, so
            # the arrow of a kernel that overwrites what it read starts at the kernel before it.
            arrows = [((id(tail), id(head)), kind) for tail, head, kind in trace.arrows()
                      if tail["cat"] == head["cat"] == "kernel"]
            by_data = [pair for pair, kind in arrows if kind == "data"]
            self.assertEqual(len(by_data), len(kernels) - 3)
            self.assertEqual({pair for pair, _ in arrows}, set(by_data))
        self.assertEqual(counts(summary)["twice", "GPU"], len(kernels))
        moved = [sum(piece["args"]["bytes"] for piece in trace.slices if piece["name"] == name)
                 for name in ["upload", "download"]]
        # The program runs twice, and checks the array after each run.
        self.assertEqual([total // (4 * length) for total in moved], [1, 2])
        self.assertIn("{} to GPUs, {} back".format(*moved), summary)
        self.assertGreaterEqual(figure(summary, "critical path") + 0.001,
                                3 * min(piece["dur"] for piece in kernels) / 1000)

    def test_the_summary_and_the_trace_say_that_graphs_were_off_only_if_a_gpu_was_used(self):
        job = ["jacobi", "--size", 12, "--device"]
        trace, summary = self.record_program(*job, "cuda", STATS=1)
        self.assertRegex(trace.cuda_graphs, "^off under the tools")
        self.assertIn(f"  CUDA graphs     {trace.cuda_graphs}\n", summary)
        trace, summary = self.record_program(*job, "cpu", STATS=1)
        self.assertIsNone(trace.cuda_graphs)
        self.assertNotIn("CUDA graphs", summary)

    def test_device_time_lies_between_the_segments_around_it(self):
        trace, _ = self.record_program("jacobi", "--size", 12, "--device", "cuda")
        slack = 1000 * 1000  # the two clocks are matched by a wait, which the system can delay
        arrows = [(tail, head) for tail, head, kind in trace.arrows() if kind != "spawn"]
        self.assertLessEqual({("kernel", "kernel"), ("kernel", "segment")},
                             {(tail["cat"], head["cat"]) for tail, head in arrows})
        if "GEARS_ON_DOUBLE" not in os.environ:
            self.assertTrue(all(tail["end"] <= head["start"] + slack for tail, head in arrows))


if __name__ == "__main__":
    main("twice", "--length", 8) if sys.argv[1:] == ["OnCuda"] else unittest.main()

"""What gears-chordal prints for graphs. Usage: chordal.py OnCpu|OnCuda|BadInput"""

import json
import os
import subprocess
from itertools import combinations
from random import Random
from unittest import skipIf, skipUnless

from support import ProgramTest, drawn, main, path_of, run

# Two triangles on the edge 7-20, a tail at 100, and an edge apart.
KITE = "100 20\n7 20\n7 3\n3 20\n7 100\n100 1000\n0 9\n"
APART = [(a, b) for a in (0, 9) for b in (3, 7, 20, 100, 1000)]
DELETIONS = [[0, 9], [3, 7], [3, 20], [7, 100], [20, 100], [100, 1000]]
ADDITIONS = sorted(map(sorted, [(3, 100), (7, 1000), (20, 1000), *APART]))
RING = "5 1\n1 40\n40 3\n3 22\n22 5\n22 6\n"
NAMES = ["#1", "--", "007", "7", 'a "b"; c', "back\\N\\", "in", "é &amp; {}"]  # in order
NAMED_RING = "from,to\n" + "".join(
    ",".join('"%s"' % name.replace('"', '""') for name in (NAMES[n - 1], NAMES[n])) + "\n"
    for n in range(len(NAMES)))


class Moves(ProgramTest):
    def moves(self, text, *arguments):
        done = run("chordal", "moves", "-", "--device", self.device, *arguments, input=text)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_moves_have_the_files_own_ids_in_numeric_order(self):
        lines = [f"- {a} {b}\n" for a, b in DELETIONS] + [f"+ {a} {b}\n" for a, b in ADDITIONS]
        self.assertEqual(self.moves(KITE), "".join(lines))
        result = json.loads(self.moves(KITE, "--json"))
        self.assertEqual((result["device"], result["deletions"], result["additions"]),
                         (self.device, DELETIONS, ADDITIONS))

    def test_counts_go_from_0_to_beyond_32_bits(self):
        self.assertEqual(self.moves(KITE, "--count"), "deletable 6\naddable 13\n")
        for size in [0, 1, 300] + [100000] * (self.device == "cpu"):
            result = json.loads(self.moves(f"p tw {size} 0\n", "--count", "--json"))
            self.assertEqual((result["deletable"], result["addable"]), (0, size * (size - 1) // 2))

    def test_pairs_are_answered_in_their_order_and_a_deletable_edge_has_its_clique(self):
        pairs = ["--pairs", self.write("pairs", "100 7\n7 20\n3 100\n3 1000\n9 3\n")]
        self.assertEqual(self.moves(KITE, *pairs),
                         "- 7 100 in clique 7 20 100\nnot - 7 20\n+ 3 100\nnot + 3 1000\n+ 3 9\n")
        self.assertEqual(self.moves(KITE, *pairs, "--count"), "deletable 1\naddable 2\n")
        self.assertEqual(json.loads(self.moves(KITE, *pairs, "--json"))["pairs"][:3], [
            {"a": 7, "b": 100, "edge": True, "deletable": True, "clique": [7, 20, 100]},
            {"a": 7, "b": 20, "edge": True, "deletable": False},
            {"a": 3, "b": 100, "edge": False, "addable": True}])

    def test_its_own_list_or_an_empty_one_will_do_for_the_pairs(self):
        answers = "not + 3 1000\n- 7 100 in clique 7 20 100\n"
        self.assertEqual(self.moves(KITE, "--pairs", self.write("pairs", answers)), answers)
        for text, counts in [(self.moves(KITE), (6, 13)), ("", (0, 0))]:
            self.assertEqual(self.moves(KITE, "--count", "--pairs", self.write("pairs", text)),
                             "deletable %d\naddable %d\n" % counts)

    @skipUnless(path_of("bench-chordal").exists(), "the benchmarks are not built")
    def test_the_benchmarks_sides_agree(self):
        result = self.result("bench-chordal", "--device", self.device, "--vertices", 200,
                             "--repeats", 1)
        self.assertEqual((result["verified"], "gpu_count_ms" in result),
                         (True, self.device == "cuda"))


class OnCuda(Moves):
    device = "cuda"

    @skipIf("GEARS_ON_DOUBLE" in os.environ, "a long job takes too long on the double")
    def test_left_to_itself_it_takes_the_gpu_for_a_long_job(self):
        for leaves, device in [(20000, "cpu"), (100000, "cuda")]:
            star = self.write("star", "".join(f"0 {leaf + 1}\n" for leaf in range(leaves)))
            result = self.result("chordal", "moves", star, "--count", "--workers", 1)
            self.assertEqual((result["device"], result["addable"]),
                             (device, leaves * (leaves - 1) // 2))


class OnCpu(Moves):
    device = "cpu"

    def test_a_chordal_graph_has_its_cliques_and_their_tree(self):
        path = self.write("kite", KITE)
        self.assertEqual(self.result("chordal", "check", path, "--dot", self.folder / "dot"), {
            "vertices": 7, "edges": 7, "chordal": True,
            "cliques": [[0, 9], [3, 7, 20], [7, 20, 100], [100, 1000]],
            "separators": [[7, 20], [100]], "junction_tree": [[1, 2], [2, 3]]})
        self.assertIn("clique 2: 7 20 100; joined to clique 1 by separator 7 20\n",
                      run("chordal", "check", path).stdout)
        self.assertEqual(drawn(self.folder / "dot"), (
            ["0 9", "3 7 20", "7 20 100", "100 1000"], [(1, 2, "7 20"), (2, 3, "100")]))

    def test_any_other_has_a_cycle(self):
        path = self.write("ring", RING)
        self.assertEqual(self.result("chordal", "check", path, "--dot", self.folder / "dot"),
                         {"vertices": 6, "edges": 6, "chordal": False, "cycle": [1, 5, 22, 3, 40]})
        self.assertEqual(run("chordal", "check", path).stdout,
                         "not chordal: 6 vertices, 6 edges\nchordless cycle: 1 5 22 3 40\n")
        self.assertEqual(drawn(self.folder / "dot")[0], ["1", "5", "22", "3", "40"])

    def test_a_completion_is_pace_and_tells_the_old_ids(self):
        done = run("chordal", "complete", "-", input=RING)
        self.assertIn("numbered anew", done.stderr)
        self.assertIn("c vertex 5 was 22\nc vertex 6 was 40\np tw 6 8\n", done.stdout)
        self.assertTrue(self.result("chordal", "check", self.write("gr", done.stdout))["chordal"])
        self.assertEqual(self.result("chordal", "complete", self.write("ring", RING))["added"],
                         [[5, 40], [22, 40]])

    def test_a_chordal_graph_is_its_own_completion_though_its_least_degree_is_on_a_bridge(self):
        cliques = [(a + base, b + base) for base in (2, 6) for a in range(4) for b in range(a)]
        text = "".join(f"{a} {b}\n" for a, b in [(1, 2), (1, 6), *cliques])
        self.assertEqual(self.result("chordal", "complete", self.write("bell", text))["added"], [])

    def test_names_stay_text_in_every_command(self):
        ring = self.write("ring", NAMED_RING)
        dot = ["--dot", self.folder / "dot"]
        self.assertEqual(self.result("chordal", "check", ring, *dot)["cycle"], NAMES)
        self.assertEqual(drawn(self.folder / "dot")[0], NAMES)
        self.assertEqual(self.result("chordal", "complete", ring)["added"],
                         [[name, NAMES[-1]] for name in NAMES[1:-2]])
        self.assertIn('c vertex 3 was 007\nc vertex 4 was 7\nc vertex 5 was "a \\"b\\"; c"\n',
                      run("chordal", "complete", ring).stdout)

        text = NAMED_RING.replace(NAMED_RING.splitlines(True)[1], "")
        links = [NAMES[n:n + 2] for n in range(len(NAMES) - 1)]
        self.assertEqual(self.result("chordal", "check", self.write("path", text), *dot)["cliques"],
                         links)
        self.assertEqual(drawn(self.folder / "dot")[0], [", ".join(link) for link in links])
        self.assertEqual(json.loads(self.moves(text, "--json"))["deletions"], links)
        answers = self.moves(text, "--pairs", self.write("pairs", self.moves(text)))
        self.assertEqual(self.moves(text, "--pairs", self.write("pairs", answers)), answers)
        self.assertEqual(json.loads(self.moves(text, "--json", "--pairs", ring))["pairs"][:2], [
            {"a": "#1", "b": NAMES[-1], "edge": False, "addable": False},
            {"a": "#1", "b": "--", "edge": True, "deletable": True, "clique": links[0]}])

    def test_a_first_pair_that_could_be_a_header_is_answered(self):
        pairs = self.write("pairs", "v1 v2\nx y\n")
        self.assertEqual(self.moves("x v1\ny v2\nv1 y\n", "--pairs", pairs), "+ v1 v2\n+ x y\n")

    def test_a_list_of_more_than_one_batch_is_whole_and_in_order(self):
        size = 1600  # a star on the odd vertices, and the even ones alone
        star = [(1, leaf) for leaf in range(3, size, 2)]
        lines = self.moves(f"p tw {size} {len(star)}\n" + "".join(f"{a} {b}\n" for a, b in star))
        ids = [str(vertex + 1) for vertex in range(size)]
        pairs = (pair for pair in combinations(ids, 2) if pair[0] != "1" or int(pair[1]) % 2 == 0)
        self.assertTrue(lines[lines.index("+"):] == "+ %s\n" % "\n+ ".join(map(" ".join, pairs)))

    def test_a_long_list_comes_out_in_little_memory(self):
        job = [path_of("chordal"), "moves", self.write("alone", "p tw 8000 0\n"), "--json"]
        with subprocess.Popen(job, stdout=subprocess.PIPE, text=True) as process:
            start = process.stdout.read(4096)
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if "VmHWM" in line)
            process.kill()
        self.assertIn('"addable": 31996000', start)
        self.assertIn('"deletions": [], "additions": [[1, 2], [1, 3], ', start)
        self.assertLess(peak, 100_000)  # KiB; all the moves would take 125,000


class BadInput(ProgramTest):
    def test_moves_need_a_chordal_graph(self):
        self.assert_refused(run("chordal", "moves", "-", input=RING), 2, "chord: 1 5 22 3 40\n")
        ring = "".join(f"{10**18 + a} {10**18 + (a + 1) % 999}\n" for a in range(999))
        self.assert_refused(run("chordal", "moves", "-", input=ring), 2, "199 ... (`check` has")

    def test_a_completion_past_the_limit_is_refused(self):
        ends = iter(Random(1).choices(range(17000), k=400000))
        text = "".join(f"{a} {b}\n" for a, b in zip(ends, ends))
        self.assert_refused(run("chordal", "complete", "-", input=text), 2, "limit of 50000000")

    def test_wrong_pairs_are_named(self):
        for text, words in [("3 7\n3 8\n", "pairs:2: standard input has no vertex 8"),
                            ("a b\n", "pairs:1: the first id, 'a', is not"),
                            ("3 3\n", "pairs:1: the pair has the vertex 3 twice")]:
            done = run("chordal", "moves", "-", "--pairs", self.write("pairs", text), input=KITE)
            self.assert_refused(done, 2, words)

    def test_mistakes_on_the_command_line_are_named_and_no_file_is_lost(self):
        kite = self.write("kite", KITE)
        old = self.write("old", "kept")
        for words, *arguments in [
            ("the command is", "draw", kite), ("needs a FILE", "check"),
            ("cannot read", "check", self.folder / "absent", "--dot", old),
            ("it is an input", "check", kite, "--dot", kite),
            ("moves does not take --dot", "moves", kite, "--dot", old),
            ("check does not take --count", "check", kite, "--count"),
            ("check does not take --device cuda", "check", kite, "--device", "cuda"),
            ("check does not take --drop-incomplete", "check", kite, "--drop-incomplete"),
            ("both be standard input", "moves", "-", "--pairs", "-"),
            ("above 0 and below 1", "learn", kite, "--edge-prior", "1"),
        ]:
            self.assert_refused(run("chordal", *arguments), 2, words)
        self.assertEqual((kite.read_text(), old.read_text()), (KITE, "kept"))


if __name__ == "__main__":
    main("chordal", "moves", "-", input="1 2\n")

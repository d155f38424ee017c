"""Usage: ga.py OnCpu|OnCuda|BadInput"""

import os
import random
import re
from pathlib import Path
from unittest import skipIf

from support import ProgramTest, main, run

ZIGZAG = Path(os.environ["GEARS_BIN"]) / "../examples/ga/zigzag.ptx"


def powers(genes):
    return [gene ** (len(genes) - 1 - place) for place, gene in enumerate(genes)]


def power_sum(genes):
    return sum(powers(genes))


def zigzag(genes):
    return sum(abs(a - b) for a, b in zip(genes, genes[1:]))


def text_of(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def philox(seed, index, generation, purpose):
    a, b, c, d = index, generation, purpose, 0
    low, high = seed % 2**32, seed >> 32
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = second >> 32 ^ b ^ low, second % 2**32, first >> 32 ^ d ^ high, first % 2**32
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return a, b, c, d


def plain_child(rows, ranks, seed, generation, row):
    runs = philox(seed, row // 256, generation, 1)
    rivals = [((start * len(rows) >> 32) + row % 256) % len(rows) for start in runs]
    if all(ranks[row] >= ranks[rival] for rival in rivals):
        return rows[row]
    parents = [rows[max(pair, key=ranks.__getitem__)] for pair in (rivals[:2], rivals[2:])]
    from_father, where, what, _ = philox(seed, row, generation, 2)
    size = len(rows[row])
    return [what * 10 >> 32 if place == where * 2 * size >> 32
            else parents[from_father >> place & 1][place] for place in range(size)]


def plain_evolution(count, size, generations, seed, fitness=power_sum):
    """The best score and its genes, by the rules in the README."""
    genes = [bits * 10 >> 32 for four in range((count * size + 3) // 4)
             for bits in philox(seed, four, 0, 0)]
    rows = [genes[row * size:(row + 1) * size] for row in range(count)]
    for generation in range(1, generations + 1):
        ranks = [(fitness(own), -row) for row, own in enumerate(rows)]
        rows = [plain_child(rows, ranks, seed, generation, row) for row in range(count)]
    best = max(rows, key=fitness)
    return fitness(best), best


def best_of(result):
    return result["best_score"], result["best_genes"]


class OnCpu(ProgramTest):
    device = "cpu"

    def score(self, text, *arguments):
        return run("ga", "score", "-", "--device", self.device, *arguments, input=text)

    def assert_scores(self, rows, *arguments, fitness=power_sum):
        done = self.score(text_of(rows), *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(done.stdout, text_of([fitness(row)] for row in rows))

    def evolve(self, count, size, generations, seed, *arguments):
        result = self.result("ga", "evolve", "--device", self.device, "--population", count,
                             "--genes", size, "--generations", generations, "--seed", seed,
                             *arguments)
        self.assertEqual(result["device"], self.device)
        return result

    def test_scores_are_those_of_unbounded_integers(self):
        chance = random.Random(1)
        for count, size, most in [(1, 1, 0), (1000, 10, 99), (300, 3, 2**31), (3, 500, 1)]:
            self.assert_scores([[chance.randint(-most, most) for _ in range(size)]
                                for _ in range(count)])

    def test_the_limits_of_64_bits_are_reached_also_by_way_of_a_larger_partial_sum(self):
        root = 3037000499
        self.assert_scores([[0, 0, 2**63 - 2, 2**63 - 1], [0, 0, -(2**63), -(2**63)],
                            [-(2**21), 0, 0, 0], [2**21 - 1, root, -(2**63), 0],
                            [-(2**21), 0, -1, 0], [0, -root, 0, 0], [0, 0, 0, 0]])

    def test_overflow_names_its_line_and_prints_no_score(self):
        for row, words in [
            ("0 0 9223372036854775807 0", "the sum does not fit"),
            ("-2097152 0 -2 0", "the sum does not fit"),
            ("2097152 0 -5 0", "gene 1, 2097152 to the power 3"),
            ("-2097153 9 9 0", "gene 1, -2097153 to the power 3"),
            ("0 -4294967296 0 0", "gene 2, -4294967296 to the power 2"),
        ]:
            done = self.score(f"1 2 3 4\n\n{row}\n4 3 2 1\n")
            self.assert_refused(done, 2, f"standard input:3: overflow: {words}")

    def test_json_has_the_scores(self):
        path = self.folder / "genes"
        path.write_text("3 2 1\n0 9223372036854775806 0\n")
        result = self.result("ga", "score", path, "--device", self.device)
        self.assertEqual((result["device"], result["scores"]), (self.device, [12, 2**63 - 1]))

    def test_evolution_agrees_with_a_plain_loop(self):
        for job in [(1, 1, 2, 1), (2, 3, 9, 2), (300, 7, 0, 3), (513, 10, 6, 2**64 - 1),
                    (777, 11, 5, 5), (257, 20, 8, 6)]:
            self.assertEqual(best_of(self.evolve(*job)), plain_evolution(*job), job)

    def test_the_best_is_found_when_it_is_alone_in_the_last_block(self):
        for count, size, seed in [(513, 9, 229), (257, 19, 399)]:
            expected = plain_evolution(count, size, 0, seed)
            self.assertNotEqual(expected, plain_evolution(count - 1, size, 0, seed))
            self.assertEqual(best_of(self.evolve(count, size, 0, seed)), expected)

    def test_one_seed_gives_one_result_on_any_workers_and_device(self):
        job = (9001, 19, 4, 7)
        expected = plain_evolution(*job)
        for workers in [1, 3]:
            self.assertEqual(best_of(self.evolve(*job, "--workers", workers)), expected)

    def test_it_finds_the_optimum_and_counts_its_evaluations(self):
        result = self.evolve(1000, 10, 50, 1)
        self.assertEqual(result["best_score"], power_sum([9] * 10))
        self.assertAlmostEqual(result["evaluations_per_second"] * result["ms"] / 5e7, 1, places=2)


class OnCuda(OnCpu):
    device = "cuda"
    module = ["--module", ZIGZAG, "--kernel", "zigzag"]

    def test_only_the_best_comes_back(self):
        result = self.evolve(2000, 10, 5, 1)
        self.assertEqual((result["uploaded_bytes"], result["downloaded_bytes"]), (0, 8 + 20 * 4))

    @skipIf("GEARS_ON_DOUBLE" in os.environ, "a long job takes too long on the double")
    def test_left_to_itself_it_takes_the_gpu_for_a_long_job_that_fits(self):
        def device(*job):
            return self.result("ga", "evolve", "--workers", 1, *job)["device"]

        self.assertEqual(device("--population", 1000), "cpu")
        self.assertEqual(device("--generations", 6, "--budget", 1), "cpu")
        self.assertEqual(device("--generations", 6), "cuda")

    def test_a_population_may_fill_the_budget_and_no_more(self):
        job = (2**20 // 128, 15, 1, 1)
        self.assertEqual(best_of(self.evolve(*job, "--budget", 1)), plain_evolution(*job))
        done = run("ga", "evolve", "--device", "cuda", "--budget", 1, "--genes", 15,
                   "--population", job[0] + 1)
        self.assert_refused(done, 2, "needs 2 MiB of the GPU, and --budget is 1")

    def test_a_module_takes_the_place_of_the_fitness(self):
        rows = [[-row, row, 2**31 - 1, -(2**31)] for row in range(300)]
        self.assert_scores(rows, *self.module, fitness=zigzag)
        job = (300, 12, 5, 1)
        result = self.evolve(*job, *self.module, "--device", "auto")
        self.assertEqual(best_of(result), plain_evolution(*job, zigzag))

    def test_a_module_is_not_given_genes_that_it_would_misread(self):
        done = self.score("1 2\n3 2147483648\n", *self.module)
        self.assert_refused(done, 2, ":2: 2147483648 does not fit in the 32 bits")

    def test_a_wrong_module_or_kernel_is_named(self):
        for command in [["score", "-"], ["evolve", "--population", 9]]:
            done = run("ga", *command, "--module", ZIGZAG, "--kernel", "zagzig", input="1\n")
            self.assert_refused(done, 1, "zagzig")
            self.assertIn("zigzag.ptx", done.stderr)
        done = self.score("1\n", "--module", __file__, "--kernel", "zigzag")
        self.assert_refused(done, 1, "nvcc --ptx")


class BadInput(ProgramTest):
    def score(self, text, *arguments):
        path = self.folder / "genes"
        path.write_bytes(text.encode())
        return run("ga", "score", path, "--workers", 1, *arguments)

    def test_files_as_people_save_them_give_the_same_scores(self):
        for text in [
            "\ufeff3,-20,1\r\n0,100,5\r\n",
            "3\t-20\t1\t\r0\t100\t5",
            "  3, -20\t1\n\n,,\n+0 , 100 , 05,,\n",
            "sep=,\n3,\u221220 1\n0   100,5\n",
            '"3";"-20";" 1 ";\n"";"";""\n0,0;100,00;5\n',
            "# a b c\n3.0 -20.00 1.\n0.000 1.000000e+02 5.0E0\n",
            "3.000e+00, -2.000e+01, 1.000e+00\n0, 100, 5.000E+00\n",
        ]:
            done = self.score(text)
            self.assertEqual((done.stdout, done.stderr), ("-10\n101\n", ""), text)

    def test_mixed_gaps_are_read_where_no_comma_can_be_inside_a_number(self):
        done = self.score("1,2,3 4\n1 2,3,4\n1, 2,3,4\n1,2 3\t4\n")
        self.assertEqual((done.stdout, done.stderr), ("9\n" * 4, ""))

    def test_a_header_is_left_out_only_on_request(self):
        text = "Run 7\n\nfirst,second\n5,6\n"
        self.assert_refused(self.score(text), 2, "genes:1: 'Run' is not a whole number")
        self.assert_refused(self.score(text, "--skip", 1), 2, "give --skip 3")
        self.assertEqual(self.score(text, "--skip", 3).stdout, "6\n")

    def test_a_header_and_an_index_are_left_out_as_the_options_say(self):
        header, names = ["--header", "yes"], ["--row-names", "YES"]
        for text, options in [
            ("0,1,2\n1,2,3\n4,5,6\n", header),  # pandas
            (",0,1,2\n0,1,2,3\n1,4,5,6\n", header + names),
            ("\ta\tb\tc\nrun 7\t1\t2\t3\nrun, 8\t4\t5\t6\n", header + names),
            ("\ta\tb\tc\n\t1\t2\t3\n\t4\t5\t6\n", header + names),
            ('id,a,b,c\nrun 7,1,2,3\n"run;8",4,5,6\n', header + names),
            ("0,1,2,3\n1,4,5,6\n", ["--header", "no", *names]),
            ('"V1" "V2" "V3"\n"1" 1 2 3\n"a, b" 4 5 6\n', ["--skip", 1, *names]),  # R
            ('"","V1","V2","V3"\n"1",1,2,3\n"2",4,5,6\n', header + names),
            ("Run 7\n\nsep=;\n;a;b;c\n0,5;1;2;3\n;4;5;6\n", ["--skip", 1, *header, *names]),
            ("# a b c\n1 2 3\n4 5 6\n", []),  # numpy
            ("# a b c\n1 2 3\n4 5 6\n", header),
            ("a b c\n1.000e+00 2.000e+00 3.000e+00\n4 5 6\n", header),
        ]:
            done = self.score(text, *options)
            self.assertEqual((done.stdout, done.stderr), ("4\n22\n", ""), text)

    def test_what_looks_like_a_header_or_an_index_is_scored_with_a_note_unless_that_is_meant(self):
        for text, given, option, scores in [
            ("0,1,2\n5,2,3\n", [], "--header", "2\n28\n"),
            ("0,7\n1,7\n", [], "--row-names", "1\n2\n"),
            ('id a\n"1" 7\n"2" 7\n', ["--skip", 1], "--row-names", "2\n3\n"),
            (",gene a\n9,7\n4,7\n", ["--header", "yes"], "--row-names", "10\n5\n"),
            ('" ",a\n9,7\n4,7\n', ["--header", "yes"], "--row-names", "10\n5\n"),
            ('"V1"\n"9" 7\n', ["--skip", 1], "--row-names", "10\n"),
        ]:
            done = self.score(text, *given)
            self.assertEqual((done.returncode, done.stdout), (0, scores), text)
            self.assertIn(f"give {option} yes or no", done.stderr)
            done = self.score(text, *given, option, "no")
            self.assertEqual((done.stdout, done.stderr), (scores, ""), text)

    def test_a_header_under_a_title_and_a_total_get_a_note(self):
        done = self.score("Run\n,0,1\na,5,1\nTOTAL,5,1\n", "--header", "yes", "--row-names", "yes")
        self.assertIn("genes:2: this is scored, but looks like a header", done.stderr)
        self.assertIn("genes:4: this total is scored", done.stderr)

    def test_an_empty_corner_or_a_name_is_refused_with_the_options_that_help(self):
        for text in [",0,1\n0,1,2\n", "first,1,2\n"]:
            self.assert_refused(self.score(text), 2, "--skip 1; for a column of names, --row-names")
        self.assert_refused(self.score("first\n", "--row-names", "yes"), 2, "genes:1: ")

    def test_a_bad_line_is_named_with_its_cause(self):
        for line, words in [
            ("1 2", "it has 2 genes, but line 2 has 3"),
            ("1 2 3 4", "it has 4 genes"),
            ("1,,3", "gene 2 is empty"),
            (",1,2,3", "gene 1 is empty"),
            ("1 2.5 3", "'2.5' is not a whole number"),
            ("1;2,5;3", "'2,5' is not a whole number"),
            ("1 0x2 3", "'0x2' is not"),
            ("1 - 3", "'-' is not"),
            ('1 "2 3', "'\"2' is not"),
            ("#N/A,2,3", "'#N/A' is not"),
            ("1 2.000 3", "'2.000' may have decimals or thousands"),
            ('1,"2,000",3', "'2,000' may have decimals or thousands"),
            ("1 1.23457E+11 3", "'1.23457E+11' may have been rounded"),
            ("1,234\t5", "a comma or a space here may be part of a number"),
            ("1 234;5", "a comma or a space"),
            ("1,5 2,5", "a comma or a space"),
            ("1,234, 5", "a comma or a space"),
            ("1,5, 2,5", "a comma or a space"),
            ("1 2 x" + "é" * 30, "'x" + "é" * 19 + "?' is not"),
            ("1 2 9223372036854775808", "'9223372036854775808' does not fit in 64 bits"),
            ("1 2 -9223372036854775809", "'-9223372036854775809' does not fit"),
            ("1\0 2 3", "this is not UTF-8 text"),
        ]:
            self.assert_refused(self.score(f"\n1 2 3\n{line}\n"), 2, f"genes:3: {words}")

    def test_a_bad_file_is_named_with_its_cause(self):
        self.assert_refused(self.score("\n \n"), 2, "genes: it has no individuals")
        self.assert_refused(run("ga", "score", self.folder / "absent"), 2, "No such file")
        self.assert_refused(run("ga", "score", self.write("bad\udcff", "x\n")), 2, "bad?:1: 'x'")
        with open(self.folder / "huge", "wb") as huge:
            huge.truncate(2**30 + 1)
        self.assert_refused(run("ga", "score", self.folder / "huge"), 2, "limit of 1024 MiB")

    def test_bad_usage_names_its_cause(self):
        for arguments, words in [
            ([], "the command is score or evolve"),
            (["score"], "score needs a FILE"),
            (["score", "-", "--genes", 3], "score does not take --genes"),
            (["score", "-", "--generations", 0], "score does not take --generations"),
            (["evolve", "--skip", 0], "evolve does not take --skip"),
            (["evolve", "genes"], "evolve does not take a FILE"),
            (["evolve", "--row-names", "no"], "evolve does not take --row-names"),
            (["score", "-", "--header", "1"], "is not yes or no"),
            (["evolve", "--genes", 21], "from 1 to 20"),
            (["evolve", "--module", __file__], "--module needs --kernel"),
            (["evolve", "--kernel", "k"], "--kernel needs --module"),
            (["evolve", "--module", "absent.ptx", "--kernel", "k"], "absent.ptx: No such file"),
            (["evolve", "--module", __file__, "--kernel", "k", "--device", "cpu"], "--device cpu"),
        ]:
            self.assert_refused(run("ga", *arguments, input=""), 2, words)

    def test_only_the_last_of_several_choices_must_be_valid(self):
        result = self.result("ga", "evolve", "--population", 9, "--device", "x", "--device", "cpu")
        self.assertEqual(result["device"], "cpu")
        self.assertEqual(run("ga", "--device", "x", "--help").returncode, 0)

    def test_only_a_module_needs_a_gpu(self):
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        job = ["evolve", "--population", 9]
        self.assertRegex(run("ga", *job, env=hidden).stdout, r"device +cpu")
        done = run("ga", *job, "--module", __file__, "--kernel", "k", env=hidden)
        self.assert_refused(done, 1, "--module needs a GPU: ")

    def test_a_damaged_file_is_read_as_it_stands_or_refused_by_line(self):
        chance = random.Random(1)
        pieces = [*"07-+.,; \t\r\n\"e#x\0é", "", ".0", "9" * 18]
        statuses = []
        for _ in range(60):
            text = list(chance.choice(" ,\t").join(["12", "-3", "45"]) + "\n") * 2
            for _ in range(chance.randint(1, 2)):
                text[chance.randrange(len(text))] = chance.choice(pieces)
            text = "".join(text)
            done = self.score(text)
            statuses.append(done.returncode)
            if done.returncode != 0:
                self.assert_refused(done, 2, "genes:")
                continue
            lines = [line for line in text.splitlines() if not re.match(r"\s*#\s", line)]
            rows = [re.findall(r'[^\s,;"]+', line) for line in lines]
            rows = [[int(re.sub(r"\.0*$", "", cell)) for cell in row] for row in rows if row]
            self.assertEqual(done.stdout, text_of([power_sum(row)] for row in rows), text)
        self.assertGreater(min(statuses.count(0), statuses.count(2)), 5)


if __name__ == "__main__":
    main("ga", "evolve", "--population", 1, "--generations", 0)

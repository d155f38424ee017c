"""What gears-prioritize finds."""

import os
from itertools import permutations
from random import Random
from unittest import skipIf, skipUnless

from suites import (QUICK, SuiteTest, apsc, as_lists, eet, greedy, random_suite,
                    suite_with_a_wide_front)
from support import main, path_of


def least_cover(rows, times):
    """By the cheapest way to each set of covered statements."""
    costs = {frozenset(): 0}
    for row, time in zip(rows, times):
        for covered, cost in list(costs.items()):
            costs[covered | row] = min(costs.get(covered | row, cost + time), cost + time)
    return costs[frozenset().union(*rows)]


def true_front(rows, times):
    scores = {(eet(rows, times, order), -apsc(rows, order))
              for order in permutations(range(len(rows)))}
    front = []
    for time, negated in sorted(scores):
        if not front or -negated > front[-1][1]:
            front.append((time, -negated))
    return front


class FrontTest(SuiteTest):
    def assert_scored(self, point, rows, times):
        order = [int(name) for name in point["order"]]
        self.assertEqual(sorted(order), list(range(len(rows))))
        self.assertAlmostEqual(point["apsc"], apsc(rows, order), places=12)
        self.assertAlmostEqual(point["eet"], eet(rows, times, order), places=9)
        return order

    def front(self, rows, times, *arguments):
        """Checks what holds for any front."""
        result = self.prioritize(*self.files_of(rows, times), *arguments)
        front, plain = result["front"], result["greedy"]
        for point in front:
            order = self.assert_scored(point, rows, times)
            self.assertEqual(order, greedy(rows, order[:point["needed"]]))
        for quicker, slower in zip(front, front[1:]):
            self.assertLess(quicker["eet"], slower["eet"])
            self.assertLess(quicker["apsc"], slower["apsc"])
        self.assertTrue(any(p["eet"] <= plain["eet"] and p["apsc"] >= plain["apsc"] for p in front))
        self.assertEqual(sum(point["recommended"] for point in front), 1)
        return front


class OnCpu(FrontTest):
    def test_given_and_greedy_follow_their_definitions(self):
        for seed, (tests, statements) in enumerate([(1, 1), (2, 3), (9, 20), (40, 9), (60, 300)]):
            random = Random(seed)
            rows = random_suite(random, tests, statements, 0.2)
            faults = random_suite(random, tests, 5, 0.2)
            times = [random.randrange(300) / 100 for _ in rows]
            for method, expected in [("given", list(range(tests))), ("greedy", greedy(rows))]:
                result = self.prioritize(*self.files_of(rows, times), "--method", method,
                                         "--faults", self.write("faults", as_lists(faults)))
                self.assertEqual((result["tests"], result["covered"]),
                                 (tests, len(set().union(*rows))))
                [point] = result["front"]
                self.assertEqual(self.assert_scored(point, rows, times), expected)
                self.assertAlmostEqual(point["apfd"], apsc(faults, expected), places=12)

    def test_the_front_of_a_tiny_suite_is_the_true_one(self):
        for seed in range(3):
            random = Random(seed)
            rows = [set(random.sample(range(8), size)) for size in (2, 3, 3, 4, 5, 6)]
            times = [len(row) ** 2 + random.randrange(3) for row in rows]
            front = self.front(rows, times, "--population", 32, "--generations", 100)
            self.assertEqual([(point["eet"], round(point["apsc"], 12)) for point in front],
                             [(time, round(score, 12)) for time, score in true_front(rows, times)])

    def test_the_quickest_order_is_a_least_cover(self):
        for seed in range(6):
            random = Random(seed)
            rows = [set(random.sample(range(10), random.randint(1, 4))) for _ in range(18)]
            times = [random.randrange(9) if seed % 2 else 1 for _ in rows]
            self.assertEqual(self.front(rows, times, *QUICK)[0]["eet"], least_cover(rows, times))

    def test_thinning_keeps_the_ends_and_the_recommended_order(self):
        rows, times = suite_with_a_wide_front()
        job = ["--population", 48, "--generations", 60]
        whole = self.front(rows, times, *job, "--points", 100)
        thin = self.front(rows, times, *job, "--points", 5)
        self.assertGreater(len(whole), len(thin))
        self.assertEqual((len(thin), thin[0], thin[-1]), (5, whole[0], whole[-1]))
        most = 1 + 1 / (2 * len(rows))
        best = min(whole, key=lambda point: point["eet"] * (most - point["apsc"]))
        self.assertEqual([point for point in thin if point["recommended"]], [best])

    def test_one_seed_gives_one_front_on_any_number_of_workers(self):
        random = Random(2)
        rows = random_suite(random, 50, 40, 0.1)
        times = [random.randrange(1, 99) for _ in rows]
        fronts = [self.front(rows, times, *QUICK, "--workers", workers) for workers in (1, 3, 8)]
        self.assertEqual(fronts[1:], fronts[:-1])

    def test_tests_may_all_take_no_time(self):
        [point] = self.front(random_suite(Random(3), 12, 30, 0.2), [0] * 12, *QUICK)
        self.assertEqual(point["eet"], 0)

    def test_sums_of_positions_pass_32_bits(self):
        rows = "\n" * 69999 + " ".join(map(str, range(70000))) + "\n"
        names = [f"{number}:{row}" for number, row in enumerate(rows.splitlines())]
        result = self.prioritize(self.write("suite", "\n".join(names)), "--method", "greedy")
        self.assertAlmostEqual(result["given"]["apsc"], 1 / 140000, places=14)
        self.assertAlmostEqual(result["greedy"]["apsc"], 1 - 1 / 140000, places=14)


class HardCover(SuiteTest):
    def test_the_least_cover_of_a_random_matrix_is_found(self):
        """The least costs were proven by integer programming."""
        for seed, least in [(1, 489), (2, 514)]:
            random = Random(seed)
            rows = [{s for s in range(200) if random.random() < 0.02} for _ in range(1000)]
            times = [1 + int(100 * random.random()) for _ in rows]
            result = self.prioritize(*self.files_of(rows, times), *QUICK)
            self.assertEqual(result["front"][0]["eet"], least)


class OnCuda(FrontTest):
    device = "cuda"

    def test_the_front_is_that_of_the_cpu(self):
        for tests, statements, density in [(1, 1, 1), (33, 70, 0.1), (300, 200, 0.01)]:
            random = Random(tests)
            rows = random_suite(random, tests, statements, density)
            job = [*self.files_of(rows, [random.randrange(99) for _ in rows]), *QUICK]
            result = self.prioritize(*job)
            self.assertEqual(result["device"], "cuda")
            self.assertEqual(result["front"], self.prioritize(*job, "--device", "cpu")["front"])

    @skipUnless(path_of("bench-prioritize").exists(), "the benchmarks are not built")
    def test_every_child_is_that_of_the_cpu(self):
        for tests, statements in [(7, 20), (700, 12000)]:
            result = self.result("bench-prioritize", "--device", "cuda", "--tests", tests,
                                 "--statements", statements, "--population", 12, "--repeats", 1)
            self.assertEqual((result["device"], result["verified"]), ("cuda", True))

    @skipIf("GEARS_ON_DOUBLE" in os.environ, "a long job takes too long on the double")
    def test_left_to_itself_it_takes_the_gpu_for_a_long_search(self):
        job = [*self.files_of(random_suite(Random(1), 500, 600, 0.05), [1] * 500), "--workers", 1]
        for generations, device in [(10, "cpu"), (1000, "cuda")]:
            result = self.prioritize(*job, "--device", "auto", "--generations", generations)
            self.assertEqual(result["device"], device)

    def test_a_generation_moves_only_its_plans_and_its_scores(self):
        job = [*self.files_of(random_suite(Random(1), 20, 30, 0.2), [1] * 20), "--population", 16]
        short, long = (self.prioritize(*job, "--generations", count) for count in (1, 4))
        for key in ("uploaded_bytes", "downloaded_bytes"):
            self.assertEqual(long[key] - short[key], 3 * 16 * 24)


class BadInput(SuiteTest):
    def test_mistakes_on_the_command_line_are_named(self):
        suite = self.write("suite", "a: 1 2\nb: 2 3\n")
        self.refuse("at least one file")
        self.refuse("cannot read", self.folder / "absent")
        self.refuse("Is a directory", self.folder)
        self.refuse("'best' is not nsga2, greedy or given", suite, "--method", "best")
        self.refuse("'xml' is not matrix, lists, csv, lcov or json", suite, "--format", "xml")
        self.refuse("--ctest and --build go together", suite, "--ctest", self.folder)
        self.refuse("there is no order 2; the front has 1", suite, "--pick", 2)

    def test_a_choice_that_is_not_used_need_not_be_valid(self):
        suite = self.write("suite", "a: 1 2\nb: 2 3\n")
        result = self.prioritize(suite, "--method", "best", "--method", "greedy",
                                 "--faults-format", "auto")
        self.assertEqual(result["method"], "greedy")
        self.refuse("--faults-format: 'auto' is not matrix", suite, "--faults", suite,
                    "--faults-format", "auto")

    def test_a_message_does_not_cut_a_character(self):
        name = "x" + "é" * 300
        self.refuse(f"'{name[:100]}?' already", self.write("suite", f"{name}: 2 3\n" * 2))


if __name__ == "__main__":
    main("prioritize", "-", "--method", "given", input="a: 2\n")

"""What gears-chordal learn finds. Usage: chordal_learn.py OnCpu|OnCuda|BadInput"""

import csv
import io
from itertools import combinations
from math import lgamma, log, pi
from random import Random
from statistics import correlation

from support import ProgramTest, drawn, main, run


def sample(variables, rows, seed):
    """Each variable leans on up to two earlier ones."""
    random = Random(seed)
    columns = []
    for _ in range(variables):
        causes = random.sample(columns, min(2, len(columns)))
        columns.append([round(random.gauss(0, 1) + 0.5 * sum(cause[row] for cause in causes), 4)
                        for row in range(rows)])
    return columns


def as_csv(columns, names=None):
    text = io.StringIO()
    csv.writer(text).writerows([names or [f"v{n}" for n in range(len(columns))], *zip(*columns)])
    return text.getvalue()


def log_determinant(matrix):
    if not matrix:
        return 0
    (pivot, *top), *rest = matrix
    return log(pivot) + log_determinant(
        [[cell - row[0] * above / pivot for cell, above in zip(row[1:], top)] for row in rest])


def set_score(columns, members):
    size, freedom = len(members), len(columns[0]) - 1
    matrix = [[(a == b) + freedom * correlation(columns[a], columns[b]) for b in members]
              for a in members]
    gammas = sum(lgamma((2 + freedom + size - j) / 2) - lgamma((2 + size - j) / 2)
                 for j in range(size))
    return (gammas - freedom * size / 2 * log(pi)
            - (2 + freedom + size) / 2 * log_determinant(matrix))


def model_score(columns, edges, prior):
    """By taking away a vertex whose neighbours are all joined. None if it is not chordal."""
    left, score = list(range(len(columns))), len(edges) * log(prior / (1 - prior))
    while left:
        for vertex in left:
            near = [other for other in left if (min(vertex, other), max(vertex, other)) in edges]
            if all(pair in edges for pair in combinations(near, 2)):
                break
        else:
            return None
        score += set_score(columns, [*near, vertex]) - set_score(columns, near)
        left.remove(vertex)
    return score


def all_models(columns, prior):
    pairs = list(combinations(range(len(columns)), 2))
    graphs = [edges for count in range(len(pairs) + 1) for edges in combinations(pairs, count)]
    scored = [(model_score(columns, edges, prior), list(edges)) for edges in graphs]
    return sorted((model for model in scored if model[0] is not None), reverse=True)


class Learning(ProgramTest):
    def learn(self, columns, *arguments):
        result = self.result("chordal", "learn", self.write("data", as_csv(columns)),
                             "--device", self.device, *arguments)
        return [(model["log_score"], [(int(a[1:]), int(b[1:])) for a, b in model["edges"]])
                for model in result["models"]]

    def assert_models(self, found, expected):
        self.assertEqual([edges for _, edges in found], [edges for _, edges in expected])
        for (score, _), (right, _) in zip(found, expected):
            self.assertAlmostEqual(score, right, places=8)

    def test_it_finds_what_enumeration_does(self):
        for variables, prior, top in [(2, 0.5, 3), (4, 0.5, 100), (5, 0.1, 10)]:
            columns = sample(variables, 20, variables)
            found = self.learn(columns, "--edge-prior", prior, "--top", top, "--iterations", 40)
            self.assert_models(found, all_models(columns, prior)[:top])

    def test_one_seed_gives_one_result_on_any_workers_and_device(self):
        job = [sample(25, 30, 1), "--iterations", 100, "--chains", 3]
        expected = self.learn(*job, "--workers", 1, "--device", "cpu")
        self.assertEqual(self.learn(*job, "--workers", 3), expected)
        self.assertNotEqual(self.learn(*job, "--seed", 2, "--device", "cpu"), expected)


class OnCuda(Learning):
    device = "cuda"

    def test_the_gains_come_from_the_gpu(self):
        result = self.result("chordal", "learn", self.write("data", as_csv(sample(3, 9, 1))),
                             "--device", "cuda", "--iterations", 1)
        self.assertGreater(result["downloaded_bytes"], 0)


class OnCpu(Learning):
    device = "cpu"

    def test_no_neighbour_of_the_best_is_better_even_after_one_move(self):
        columns = sample(9, 40, 3)
        (score, edges), = self.learn(columns, "--iterations", 1, "--top", 1)
        for pair in combinations(range(9), 2):
            self.assertLess(model_score(columns, set(edges) ^ {pair}, 0.5) or score - 1, score)

    def test_few_moves_for_many_variables_are_no_worse_than_one(self):
        columns = sample(200, 30, 1)
        least, more = (self.learn(columns, "--iterations", count, "--chains", 1)[0][0]
                       for count in (1, 400))
        self.assertGreater(more, least)

    def test_the_scale_of_a_column_does_not_matter(self):
        columns = sample(4, 20, 1)
        scaled = [[cell * 1e307 for cell in columns[0]], [cell * 1e-305 for cell in columns[1]],
                  [1e4 - cell for cell in columns[2]], columns[3]]
        self.assert_models(self.learn(scaled), self.learn(columns))

    def test_columns_may_be_equal_and_outnumber_the_rows(self):
        columns = sample(3, 3, 1) * 3
        for score, edges in self.learn(columns, "--iterations", 100):
            self.assertAlmostEqual(score, model_score(columns, edges, 0.5), places=8)

    def test_names_stay_text(self):
        names = ['say "a"];', "back\\N\\", "R&amp;D <b>", "two\nlines é"]
        path = self.write("data", as_csv(sample(4, 20, 1), names))
        job = ["chordal", "learn", path, "--edge-prior", "0.999999999"]
        result = self.result(*job, "--dot", self.folder / "dot")
        self.assertEqual(result["models"][0]["edges"], list(map(list, combinations(names, 2))))
        self.assertIn('  "say \\"a\\"];" -- "two\\nlines é"\n', run(*job).stdout)
        labels, edges = drawn(self.folder / "dot")
        self.assertEqual((labels, len(edges)), ([name.replace("\n", " ") for name in names], 6))


class BadInput(ProgramTest):
    CLEAN = "a,b,c\n1.5,-2,30\n2.25,-1,10\n0.5,4,1200\n7,3,20\n2,2.5,10\n"

    def learn(self, text, *arguments):
        return run("chordal", "learn", self.write("data", text), "--iterations", 9, "--workers", 1,
                   *arguments)

    def test_tables_as_people_save_them_give_the_same_models(self):
        header, *rows = self.CLEAN.splitlines()

        def named(corner, name):
            return "\n".join([corner + header, *(f"{name(n)},{row}" for n, row in enumerate(rows))])

        expected = self.learn(self.CLEAN).stdout
        self.assertIn("3 variables, 5 rows", expected)
        for text in [
            "\ufeff" + self.CLEAN.replace("\n", "\r\n\r\n"),
            "Trial 7,,\n,,\n" + self.CLEAN + ",,\n",
            "sep=;\n" + self.CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200,0"),
            self.CLEAN.replace(",", "\t").replace("-", "\u2212").replace("\n", "\t\n"),
            self.CLEAN.replace("1200", '"1,200"').replace("a,b", '"a", b '),
            "\n".join([header, *(f"{row}," for row in rows)]), named("", lambda n: n + 1),
            named('"",', lambda n: f'"{n * n}"'), named("", lambda n: "SD" + "x" * n),
            named("ID,", lambda n: 90 - 7 * n), named("case,", lambda n: n + 1),
            named("who,", lambda n: f"person {n}") + "\nTotal,13.25,6.5,1270\nSD,1,2,3",
            "Marks, spring term\n" + self.CLEAN, "# by foo, version 2\n# " + self.CLEAN,
            named("", lambda n: f'"{3 * n + 2}"').replace(",", " "),
            named(",", lambda n: n).replace(",", " "), self.CLEAN.replace(",", "   "),
            "# my own data\n# " + self.CLEAN.replace(",", " ") + "# the very end\n",
            self.CLEAN.replace(",", " ").replace(".", ","),
            named("", lambda n: f"s{n}").replace(",", " ").replace(".", ","),
            named(",Unnamed: 0,", lambda n: f"{n},{9 - n}"),
            named('"","X",', lambda n: f'"{n + 1}",{n * n}'),
            named("patient_id,", lambda n: 1001.0 + n * n),
        ]:
            self.assertEqual(self.learn(text).stdout, expected, text)

    def test_a_guess_is_told_and_can_be_overruled(self):
        for text, option, guessed, overruled in [
            ("7,1,2\n5,1,2\n3,3,1\n", "--header yes", "3 variables, 3", "3 variables, 2"),
            ("0,1,2\n5,1,2\n3,3,1\n", "--header no", "3 variables, 2", "3 variables, 3"),
            ("id,7157,672\nx,5,1\ny,3,3\n", "--header no", "2 variables, 2", "2 variables, 3"),
            ("dose,a,b\n1,5,1\n2,3,3\n3,1,1\n4,1,2\n5,2,2\n", "--row-names no", "2 var", "3 var"),
            ("a,b,Site ID\n1,5,7\n2,3,3\n", "--row-names no", "2 var", "3 var"),
        ]:
            done = self.learn(text)
            self.assertIn(f"give {option}", done.stderr)
            self.assertIn(guessed, done.stdout)
            self.assertIn(overruled, self.learn(text, *option.split()).stdout)

    def test_a_number_in_brackets_never_loses_its_sign(self):
        for row in ["(1.5),2,3", "(1),2,(3)"]:
            self.assert_refused(self.learn(f"{self.CLEAN}{row}\n"), 2, "'a' has the text '(1")

    def test_a_heading_keeps_its_marks(self):
        expected = self.learn(self.CLEAN, "--edge-prior", "0.999").stdout
        for name in ["(1) x", "Item # 1", "% fat"]:
            done = self.learn(name + self.CLEAN[1:], "--edge-prior", "0.999")
            self.assertEqual((done.stdout, done.stderr),
                             (expected.replace("  a --", f'  "{name}" --'), ""))

    def test_no_row_is_lost_silently_to_a_comment(self):
        expected = self.learn(self.CLEAN).stdout
        done = self.learn("# " + self.CLEAN, "--header", "yes")
        self.assertEqual((done.stdout, done.stderr), (expected, ""))
        done = self.learn(self.CLEAN + "# 1,2,3\n")
        self.assertEqual(done.stdout, expected)
        self.assertIn("data:7: this row is left out as a comment", done.stderr)

    def test_columns_can_be_chosen_or_left_out_and_incomplete_rows_dropped(self):
        header, *rows = self.CLEAN.splitlines()
        wide = f"kind,{header},z\n" + "".join(f"cat,{row},NA\n" for row in rows)
        holes = wide.replace("\n", "\ndog,1,,3,4\n", 1) + "dog,nan,1,2,3\n"
        expected = self.learn(self.CLEAN).stdout
        for options in ["--columns c,a,b", "--columns 2-4", "--exclude kind,5",
                        "--columns 1-4 --exclude kind"]:
            done = self.learn(wide, *options.split())
            self.assertEqual((done.stdout, done.stderr), (expected, ""))
        done = self.learn(holes, "--columns", "2-4", "--drop-incomplete")
        self.assertEqual(done.stdout, expected)
        self.assertIn("2 of its 7 rows are incomplete", done.stderr)
        for words, *options in [("give --drop-incomplete", "--columns", "2-4"),
                                ("no column 'd'", "--exclude", "d"),
                                ("no column '2-6'", "--columns", "2-6"),
                                ("and has 1 of 2", "--columns", "b,z", "--drop-incomplete")]:
            self.assert_refused(self.learn(holes, *options), 2, words)

    def test_a_first_column_of_values_is_kept(self):
        for text in ["Index,a\n101.5,1\n99.2,2\n", "K,Na\n1,2\n3,1\n"]:
            done = self.learn(text)
            self.assertEqual((done.stdout[:19], done.stderr), ("2 variables, 2 rows", ""))

    def test_a_fault_is_named(self):
        for text, words in [
            ("a,b\n1,2\n3,\n4,1\n", "data:3: the cell of column 'b' is missing"),
            ("a,b,c\n1,2,5\nNA,3,1\n4,1,1\n", "data:3: the cell of column 'a' is missing"),
            ("a,b,c\n1,2,3\n3,1\n4,1,2\n", "data:3: the cell of column 'c' is missing"),
            ("a,b\n1,2\n3,2.0\n", "column 'b' is constant"),
            ("a,kind,b\n1,cat,2\n3,dog,1\n", "data:2: column 'kind' has the text 'cat'"),
            ("kind,a,b\ncat,1,2\ncat,3,1\n", "data:2: column 'kind' has the text 'cat'"),
            ("a,b\n1,2\n3,1e999\n", "'1e999', which is too large"),
            ("a;b\n1,200;2\n3;1\n", "'1,200', which is ambiguous"),
            ("a,b\n1,2\n3,4,5\n", "data:3: this row has 3 cells"),
            ("a,b,\n1,2,3\n2,5,1\n", "data:2: this row has 3 cells"),
            ("price,a,b\n$5,1,2\n$7,2,5\n", "column 'price' has the text '$5'"),
            (",a,b\nx,1,2\ny,2,1\nMean,1,1\nz,1,1\n", "data:5: this row follows a summary"),
            ("a,a\n1,2\n3,1\n", "data:1: two columns are called 'a'"),
            ("a,,c\n1,2,3\n3,1,1\n", "data:1: column 2 has no name"),
            (b"a,\xe9\n1,2\n3,1\n", "column 2 is not UTF-8"),
            ('"","a","b"\n"a",1,0.9\n"b",0.9,1\n', "correlation matrix"),
            ("4 1 -2\n1 9 3\n-2 3 5\n", "covariance matrix"), ("@relation x\n", "ARFF"),
            ("a b c\n1 2 3\n4  6\n7 8 1\n", "data:3: this row has 2 cells"),
            ("a,b\n1,2\n", "at least 2 rows"), ("a\n1\n2\n", "no table"), ("", "no table"),
            (",".join(f"c{n}" for n in range(6000)), "more than the limit of 5000"),
        ]:
            self.assert_refused(self.learn(text), 2, words)


if __name__ == "__main__":
    main("chordal", "moves", "-", input="1 2\n")

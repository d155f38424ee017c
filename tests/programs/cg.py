import os
import struct
import unittest

from support import ProgramTest, main, path_of, run

BANNER = "%%MatrixMarket matrix coordinate real symmetric\n"
GENERAL = BANNER.replace("symmetric", "general")
ROD = BANNER + "3 3 5\n1 1 4\n2 1 -1\n2 2 3\n3 2 -2\n3 3 7\n"
ROD_ROWS = [{0: 4, 1: -1}, {0: -1, 1: 3, 2: -2}, {1: -2, 2: 7}]


def poisson(side):
    points = range(side**3)
    return [{point: 6, **{point + way * step: -1 for step in [1, side, side**2] for way in [-1, 1]
                          if 0 <= point // step % side + way < side}} for point in points]


def plain_residual(rows, iterations):
    r = p = [1.0] * len(rows)
    rr = len(rows)
    for _ in range(iterations):
        q = [sum(value * p[column] for column, value in row.items()) for row in rows]
        alpha = rr / sum(a * b for a, b in zip(p, q))
        r = [a - alpha * b for a, b in zip(r, q)]
        before, rr = rr, sum(a * a for a in r)
        p = [a + rr / before * b for a, b in zip(r, p)]
    return (rr / len(rows)) ** 0.5


def residual_of(result):
    return struct.unpack(">d", bytes.fromhex(result["residual_bits"]))[0]


class Solving(ProgramTest):
    device = "cpu"

    def cg(self, *arguments):
        result = self.result("cg", "--device", self.device, *arguments)
        self.assertEqual((result["device"], result["verified"]), (self.device, True))
        return result

    def assert_same_on_any_workers(self, *arguments):
        results = [self.cg(*arguments, "--workers", workers) for workers in [1, 2, 5]]
        self.assertEqual([result["workers"] for result in results], [1, 2, 5])
        outcomes = {(result["iterations"], result["residual_bits"]) for result in results}
        self.assertEqual(len(outcomes), 1, outcomes)

    def assert_is_the_rod(self, text):
        result = self.cg("--matrix", self.write("rod.mtx", text), "--iterations", 2)
        self.assertEqual((result["rows"], result["entries"]), (3, 7))
        self.assertAlmostEqual(residual_of(result), plain_residual(ROD_ROWS, 2), places=12)

    def test_it_converges(self):
        for size in [1, 4]:
            result = self.cg("--size", size, "--digits", 10)
            self.assertEqual((result["rows"], result["converged"]), (size**3, True))
            self.assertLessEqual(residual_of(result), 1e-10)

    @unittest.skipUnless(path_of("cg-cpp").exists(), "there is no C++ compiler")
    def test_the_solver_in_cpp_takes_the_same_steps(self):
        if self.device == "cuda" and "GEARS_ON_DOUBLE" in os.environ:
            self.skipTest("the CUDA runtime does not run on the double")
        in_c = self.cg("--size", 20, "--digits", 6)
        in_cpp = self.result("cg-cpp", "--device", self.device, "--size", 20, "--digits", 6)
        for key in "device", "iterations", "verified":
            self.assertEqual(in_cpp[key], in_c[key], key)
        self.assertAlmostEqual(in_cpp["residual"] / in_c["residual"], 1, places=2)

    def test_an_early_stop_has_the_residual_of_a_plain_loop(self):
        result = self.cg("--size", 7, "--iterations", 3)
        self.assertEqual((result["iterations"], result["converged"]), (3, False))
        self.assertAlmostEqual(residual_of(result), plain_residual(poisson(7), 3), places=12)

    def test_one_triangle_of_a_file_stands_for_both(self):
        self.assert_is_the_rod(ROD)


class OnCpu(Solving):
    def test_the_bits_are_the_same_on_any_number_of_workers(self):
        self.assert_same_on_any_workers("--size", 27)

    def test_a_matrix_is_read_however_it_is_written(self):
        forms = {
            "upper triangle": ROD.replace("2 1 -1", "1 2 -1").replace("3 2 -2", "2 3 -2"),
            "general": GENERAL + "3 3 7\n3 3 7\n1 2 -1\n2 1 -1\n2 2 3\n3 2 -2\n2 3 -2\n1 1 4\n",
            "integer": ROD.replace("real", "integer"),
            "CRLF": ROD.replace("\n", "\r\n"),
            "byte-order mark": "\ufeff" + ROD,
            "upper case": ROD.upper(),
            "lower case": ROD.lower(),
            "blank rows and comments": "\n" + ROD.replace("\n", "\n\n% a note\n \t\n"),
            "tabs and no last line end": ROD.replace(" ", "\t").rstrip(),
            "no-break spaces": ROD.replace(" ", "\u00a0"),
            "exponents": ROD.replace("1 1 4", "1 1 +0.4E+01").replace("-2", "-20e-1"),
            "Fortran's exponents": ROD.replace("1 1 4", "1 1 0.4D+01").replace("-2", "-20d-1"),
            "duplicates": ROD.replace("3 3 5", "3 3 7").replace("1 1 4", "1 1 1.5\n2 1 2")
            .replace("2 1 -1", "2 1 -3") + "1 1 2.5\n"}
        for name, text in forms.items():
            with self.subTest(name):
                self.assert_is_the_rod(text)

    def test_a_matrix_may_come_from_standard_input(self):
        done = run("cg", "--matrix", "-", "--device", "cpu", input=ROD)
        self.assertEqual((done.returncode, done.stderr), (0, ""))


class OnCuda(Solving):
    device = "cuda"

    def test_the_bits_are_the_same_on_any_number_of_workers(self):
        self.assert_same_on_any_workers("--size", 7, "--iterations", 3)

    def test_after_the_first_iteration_one_graph_runs_the_rest(self):
        """The flag comes back after the first, and at the end the state and r r."""
        result = self.cg("--size", 5)
        self.assertGreater(result["iterations"], 2)
        self.assertEqual((result["cuda_graphs"], result["downloaded_bytes"]), (1, 4 + 32 + 8))


class BadInput(ProgramTest):
    def test_a_bad_matrix_is_refused_with_its_cause(self):
        for text, words in [
                ("", "has no line '%%MatrixMarket"),
                (ROD.replace(BANNER, ""), "has no line '%%MatrixMarket"),
                (ROD.replace("3 3 5", "3 4 5"), "bad.mtx:2: the matrix is not square"),
                (ROD.replace("real", "pattern"), "a pattern has no values"),
                (ROD.replace("real", "complex"), "real or integer, not 'complex'"),
                (ROD.replace("symmetric", "skew-symmetric"), "not 'skew-symmetric'"),
                (ROD.replace("coordinate", "array"), "coordinate form"),
                (BANNER, "the number of rows is missing"),
                (ROD.replace("3 3 7\n", ""), "5 entries, and the file lists 4; is it cut short?"),
                (ROD.replace(" 7\n", ""), "bad.mtx:7: an entry has a row, a column and a value"),
                (ROD + "3 1 1\n", "bad.mtx:8: line 2 has 5 entries, and here is another"),
                (BANNER + "0 0 0\n", "the matrix is empty"),
                (BANNER + f"{10**12} {10**12} 1\n1 1 1\n", "too few entries for its diagonal"),
                (BANNER + f"3 3 {10**12}\n", "more than the limit"),
                (BANNER + f"{10**30} {10**30} 1\n", "too large"),
                (BANNER + f"{2**28} {2**28} {2**28}\n1 1 1\n", "is it cut short?"),
                (ROD.replace("2 1 -1", "2 0 -1"), "the column is 0, and they go from 1 to 3"),
                (ROD.replace("2 1 -1", "4 1 -1"), "the row is 4, and they go from 1 to 3"),
                (ROD.replace("-1", "nan"), "'nan', is not a finite number"),
                (ROD.replace("-1", "1d"), "'1d', is not a finite number"),
                (ROD.replace("-1", "1d999"), "'1d999', is not a finite number"),
                (ROD.replace("-1", "-1,5"), "write 1.5 for 1,5"),
                (ROD.replace("3 2 -2", "1 2 -1"), "and its mirror are both listed"),
                (ROD.replace(BANNER, GENERAL), "not symmetric: (2, 1) is -1, and its mirror 0"),
                (ROD.replace("2 2 3", "2 2 -3"), "bad.mtx: the matrix is not positive definite"),
                (BANNER + "1 1 1\n1 1 0\n", "not positive definite")]:
            with self.subTest(text):
                self.assert_refused(run("cg", "--matrix", self.write("bad.mtx", text)), 2, words)

    def test_bad_options_name_their_cause(self):
        for arguments, words in [(["--size", 0], "--size"), (["--size", 1025], "--size"),
                                 (["--digits", 16], "--digits"), (["--iterations=x"], "--iter"),
                                 (["--size", 2, "--matrix", "-"], "not both"),
                                 (["--matrix", self.folder / "none"], "No such file")]:
            self.assert_refused(run("cg", *arguments), 2, words)


if __name__ == "__main__":
    main("cg", "--size", 1)

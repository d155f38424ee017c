"""The examples and the benchmark in Python, on the cores."""

import json
import unittest

from support import ROOT, main, need, run_python


class Programs(unittest.TestCase):
    def output_of(self, script, *arguments):
        done = run_python(ROOT / script, *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_the_squares_add_up(self):
        self.assertEqual(self.output_of("examples/python/squares.py"),
                         "The squares of 1 to 100 add up to 338350.\n")

    def test_cg_takes_the_iterations_of_gears_cg_and_has_the_same_bits_on_any_workers(self):
        need("scipy")
        one, three = (json.loads(self.output_of("examples/python/cg.py", "--workers", workers))
                      for workers in (1, 3))
        self.assertEqual((one["iterations"], one["verified"]), (119, True))
        self.assertEqual(one["residual"], three["residual"])

    def test_every_side_of_the_benchmark_gets_every_result_right(self):
        need("dask"), need("threadpoolctl")
        self.assertEqual(self.output_of("bench/python.py", "--tiny", "--rounds=1").count("\n"), 8)


if __name__ == "__main__":
    main()

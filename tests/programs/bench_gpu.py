"""The GPU benchmarks at tiny sizes: both sides' results and the reports' keys, never the times.

Four are left out. `cholesky` and `minimum` need NVIDIA's libraries, which the driver's double
cannot run, and the keys of `fitness` and `out-of-core` are named for sizes too large for it."""

import os
import sys
from pathlib import Path

from support import ProgramTest, main

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

from driver.gpu import TARGETS, describe_contest  # noqa: E402

# The hand-written side keeps its graphs and modules until the process ends.
os.environ["LSAN_OPTIONS"] = "detect_leaks=0"


class OnDouble(ProgramTest):
    def check(self, program, *arguments):
        result = self.result(f"bench-{program}", "--repeats", 1, "--workers", 2, *arguments)
        self.assertIs(result["verified"], True)
        for key in TARGETS[program]:
            self.assertGreater(describe_contest(program, key, result[key])["ratio"], 0, key)

    def test_twice(self):
        self.check("twice-gpu", "--length", 4099, "--chunks", 3, "--rounds", 1)

    def test_slices(self):
        self.check("slices", "--slice", 5, "--rounds", 1)

    def test_launch(self):
        self.check("launch", "--launches", 50)

    def test_cg(self):
        self.check("cg", "--small", 16, "--large", 16, "--iterations", 8)

    def test_stencil(self):
        self.check("stencil", "--tile", 2, "--rounds", 1)

    def test_sharing(self):
        self.check("sharing", "--tiles", 4, "--pages", 1)


if __name__ == "__main__":
    main("bench-launch")

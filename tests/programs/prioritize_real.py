"""gears-prioritize, with its defaults, on four suites of the research literature. They are not part
of this project: they are in coverage/, in the folder that GEARS_DATA names."""

import lzma
import os
import sys
from pathlib import Path

from suites import SuiteTest
from support import main

DATA = Path(os.environ["GEARS_DATA"]) / "coverage"


class RealSuites(SuiteTest):
    def unpacked(self, name):
        data = (DATA / name).read_bytes()
        return self.write(name, lzma.decompress(data) if name.endswith(".xz") else data)

    def check(self, files, sizes, apsc, eet, apfd=None):
        """The pairs are for the given and the greedy order; `eet` is greedy's and the least."""
        result = self.prioritize(self.unpacked(files[0]), files[1], self.unpacked(files[2]))
        given, greedy, front = result["given"], result["greedy"], result["front"]
        self.assertEqual((result["tests"], result["covered"], result["columns"]), sizes)
        self.assertEqual((round(given["apsc"], 9), round(greedy["apsc"], 9)), apsc)
        self.assertEqual((greedy["eet"], front[0]["eet"]), eet)
        if apfd:
            self.assertEqual((round(given["apfd"], 9), round(greedy["apfd"], 9)), apfd)
        self.assertTrue(any(p["eet"] <= eet[0] and p["apsc"] >= greedy["apsc"] for p in front))

    def test_suite128(self):
        self.check(["suite128/test_128.cov.xz", "--times", "suite128/test_128.time.xz"],
                   (128, 3190, 323), (0.915556426, 0.971701117), (4.49, 4.19))

    def test_math(self):
        self.check(["math_v0/math-line.txt.xz", "--faults", "math_v0/faults.txt"],
                   (384, 73870, 1721), (0.574043188, 0.898883349), (297, 296),
                   (0.518043155, 0.699218750))

    def test_flex(self):
        self.check(["flex_v5/cov.info.xz", "--faults", "flex_v5/fault.info.xz"],
                   (605, 3143, 278), (0.860574069, 0.995094175), (45, 44),
                   (0.889412553, 0.932521778))

    def test_grep(self):
        self.check(["grep_v3/grep-line.txt.xz", "--faults", "grep_v3/faults.txt"],
                   (809, 2191, 488), (0.848189780, 0.994286380), (82, 79),
                   (0.875772559, 0.943757726))


if __name__ == "__main__":
    if not DATA.is_dir():
        print(f"skipped: the real suites are not in {DATA}")
        sys.exit(77)
    main("prioritize")

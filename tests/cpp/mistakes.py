"""A common mistake with <gears/gears.hpp> gives one short error, which says what to do."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
MOST_LINES = 25  # of the compiler's, for one mistake

PROGRAM = """#include <gears/gears.hpp>
#ifdef __CUDACC__
__global__ void scale(float factor, float *values) { *values *= factor; }
#endif
void use(gears::scope_ref s, gears::gear<float> &v, gears::gear<float, 2> &m,
         gears::gear<const float> &c, gears::gear<char> &text) {
BODY
}
"""

MISTAKES = [
    ("s.submit([](auto) {}, v);", "give each gear as read"),
    ("s.submit([](auto, int) {}, read(v), 3);", "capture other values"),
    ("s.submit([](auto) {}, read(v), read(m));", "a span for each access"),
    ("s.submit([](gears::span<float>) {}, read(v));", "span<const T>"),
    ("s.submit([](gears::span<double>) {}, update(v));", "a span for each access"),
    ("s.submit([] { return 1; });", "returns nothing"),
    ("s.submit([](auto x) { x[0] = 1; }, read(v));", "read-only|const"),
    ("s.submit([](auto) {}, update(c));", "can only be read"),
    ("s.loop(9, [](auto) {}, read(v));", "takes an index"),
    ("s.loop(9, [n = 0](size_t) mutable { n++; });", "not mutable"),
    ("auto g = s.borrow(std::vector<int>(3));", "no temporary"),
    ("auto g = s.create<std::vector<int>>(3);", "trivially copyable"),
    ("gears::reduce<gears::sum>(text);", "32 or 64 bits"),
    ("s.submit([](auto flag) { if (flag) {} }, read(s.copy_of(false)));", "bool|deleted f"),
    ("gears::gear_ref<int, 0> dangling = s.copy_of(1);", "deleted"),
    ("order_only(gears::reduce<gears::sum>(v));", "order_only is for"),
    ("s.submit([v] {});", "deleted"),
    ("s.submit([]() -> gears::coroutine { co_await std::suspend_always{}; });", "a task awaits"),
]
KERNEL_MISTAKES = [
    ("s.launch<scale>({1, 1}, update(v));", "an argument for each parameter"),
    ("s.launch<scale>({1, 1}, 2, read(v));", r"read\(g\) is const"),
    ("s.launch<scale>({1, 1}, 2, v);", "given as an access"),
    ("s.launch<scale>({1, 1}, 2, update(m));", "a matrix needs a span"),
]


class Mistakes(unittest.TestCase):
    def check(self, compiler, options, suffix, mistakes):
        """They are compiled together, since the header takes longer than they all do."""
        if not shutil.which(compiler):
            self.skipTest(f"there is no {compiler}")
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / f"user{suffix}"
            bodies = "\n".join(f"{{ {code} }}" for code, _ in mistakes)
            source.write_text(PROGRAM.replace("BODY", bodies))
            output = subprocess.run([compiler, "-std=c++20", f"-I{INCLUDE}", *options, source],
                                    capture_output=True, text=True, cwd=folder,
                                    env={**os.environ, "LC_ALL": "C"}).stderr
        errors = re.findall(r"(?m)^\S+: error:? .*", output)
        self.assertLessEqual(len(errors), len(mistakes) + 2, output)  # clang has two in a body
        self.assertLess(output.count("\n"), MOST_LINES * len(mistakes), output)
        for code, words in mistakes:
            self.assertTrue(any(re.search(words, error) for error in errors), (code, errors))


class OnCpu(Mistakes):
    def test_gcc(self):
        self.check("g++", ["-fsyntax-only"], ".cpp", MISTAKES)

    def test_clang(self):
        self.check("clang++", ["-fsyntax-only", "-ferror-limit=0"], ".cpp", MISTAKES)


class ByNvcc(Mistakes):
    def test_nvcc(self):
        self.check(os.environ.get("GEARS_NVCC") or "nvcc", ["-c"], ".cu", KERNEL_MISTAKES)


if __name__ == "__main__":
    unittest.main()

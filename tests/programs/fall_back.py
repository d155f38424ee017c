"""--device auto runs a job on the cores if the GPU, which would be faster, cannot run it.

Each job is just long enough for auto to prefer the GPU to one worker."""

import json
import os
import re
import subprocess

from support import ProgramTest, main, path_of

TRIAL = "try_gpu"  # the segment that asks the GPU, as the summary names it


class OnCuda(ProgramTest):
    def built(self, program):
        if not path_of(program).exists():
            self.skipTest(f"gears-{program} is not built")
        return path_of(program)

    def from_a_later_nvcc(self, program):
        """A copy of the program whose PTX has a version that no driver knows yet."""
        patched, count = re.subn(rb"\.version \d\.\d\n", b".version 99.9",
                                 self.built(program).read_bytes())
        self.assertGreater(count, 0)
        copy = self.write(f"gears-{program}", patched)
        copy.chmod(0o755)
        return copy

    def start(self, path, *arguments, **options):
        return subprocess.run([path, "--json", "--workers=1", *map(str, arguments)],
                              capture_output=True, text=True, timeout=120,
                              env={**os.environ, "GEARS_STATS": "1"}, **options)

    def from_the_cores(self, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        result = json.loads(done.stdout)
        self.assertEqual(result["device"], "cpu")
        return result

    def without_ptx(self, program, *job, **options):
        copy = self.from_a_later_nvcc(program)
        self.assert_refused(self.start(copy, *job, "--device=cuda", **options), 1,
                            "The PTX is of version 99.9")
        done = self.start(copy, *job, **options)
        self.assertIn(TRIAL, done.stderr)
        return self.from_the_cores(done)

    def without_room(self, program, *job, **options):
        path = self.built(program)
        done = self.start(path, *job, "--budget=1", "--device=cuda", **options)
        self.assertEqual((done.returncode in (1, 2), done.stdout), (True, ""))
        self.assertIn("budget", done.stderr)
        return self.from_the_cores(self.start(path, *job, "--budget=1", **options))

    def each_way(self, program, *job, **options):
        for lack in [self.without_ptx, self.without_room]:
            yield lack(program, *job, **options)

    def test_twice_writes_its_whole_output(self):
        output = self.folder / "out" / "doubled"
        output.parent.mkdir()
        for result in self.each_way("twice", "--length", 1 << 19, "--tasks=1", "--rounds=3000",
                                    "--output", output):
            self.assertIs(result["verified"], True)
            self.assertEqual(list(output.parent.iterdir()), [output])
            self.assertEqual(output.read_bytes(), bytes(4 << 19))
            output.unlink()

    def test_jacobi_does_all_its_sweeps(self):
        for result in self.each_way("jacobi", "--size=512", "--strips=1", "--sweeps=4200",
                                    "--digits=9"):
            self.assertEqual((result["sweeps"], result["verified"]), (4200, True))

    def test_cg_nbody_and_heat_need_no_kernels_for_a_short_job(self):
        """A job that tempts cg or heat takes seconds, and none tempts nbody."""
        for program in ["cg", "nbody", "heat"]:
            with self.subTest(program):
                copy = self.from_a_later_nvcc(program)
                self.assert_refused(self.start(copy, "--size=2", "--device=cuda"), 1,
                                    "The PTX is of version 99.9")
                done = self.start(copy, "--size=2")
                self.assertNotIn(TRIAL, done.stderr)
                self.assertIs(self.from_the_cores(done)["verified"], True)

    def test_ga_finds_the_same_best(self):
        first, second = self.each_way("ga", "evolve", "--population=100000", "--generations=51")
        self.assertEqual(first["best_genes"], second["best_genes"])

    def test_prioritize_orders_every_test(self):
        names = [f"test{number}" for number in range(2000)]
        suite = self.write("suite", "".join(f"{name}: {number % 8}\n"
                                            for number, name in enumerate(names)))
        order = self.folder / "order"
        for _ in self.each_way("prioritize", suite, "--format=lists", "--generations=400",
                               "--order", order):
            self.assertCountEqual(order.read_text().split(), names)
            order.unlink()

    def test_chordal_counts_the_moves_of_its_standard_input(self):
        leaves = 60000
        star = "".join(f"0 {leaf + 1}\n" for leaf in range(leaves))
        for result in self.each_way("chordal", "moves", "-", "--count", input=star):
            self.assertEqual(result["addable"], leaves * (leaves - 1) // 2)

    def test_cholesky_factors_tiles_that_are_over_the_budget(self):
        done = self.start(self.built("cholesky"), "--size=5700", "--tile=256", "--budget=1")
        self.assertNotIn(TRIAL, done.stderr)
        self.assertIs(self.from_the_cores(done)["verified"], True)


if __name__ == "__main__":
    main("twice", "--length=1")

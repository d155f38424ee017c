"""The programs that run under MPI, beside the same in one process."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import ProgramTest, main, path_of

LAUNCH = [Path(__file__).parents[2] / "cmake/mpirun.sh", os.environ["GEARS_MPIEXEC"]]


class OnRanks(ProgramTest):
    device = "cpu"

    def launch(self, ranks):
        return [*LAUNCH, str(ranks)]

    def result_on(self, ranks, program, *arguments):
        if not path_of(program).exists():
            self.skipTest(f"gears-{program} is not built")
        done = subprocess.run([*self.launch(ranks), path_of(program), "--json",
                               *map(str, arguments)], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        result = json.loads(done.stdout)
        self.assertEqual((result["ranks"], result["verified"]), (ranks, True))
        return result

    def assert_heat_is_the_same_and_sends_little(self, ranks, *arguments):
        arguments = [*arguments, "--device", self.device, "--workers", 2]
        result = self.result_on(ranks, "heat-mpi", *arguments)
        alone = self.result("heat", *arguments)
        for key in ["device", "coldest", "hottest", "heat"]:
            self.assertEqual(result[key], alone[key])
        self.assertLessEqual(result["halo_bytes"], result["bytes_sent"])
        self.assertLessEqual(result["bytes_sent"], 2 * result["halo_bytes"])
        return result

    def assert_cg_has_the_same_bits(self, ranks, *arguments):
        result = self.result_on(ranks, "cg-mpi", *arguments, "--workers", 2)
        alone = self.result("cg", *arguments, "--device", "cpu")
        for key in ["iterations", "residual_bits"]:
            self.assertEqual(result[key], alone[key])


class OnCpu(OnRanks):
    def assert_same_on_ranks(self, program, arguments, keys, tasks):
        if not path_of(f"{program}-mpi").exists():
            self.skipTest(f"gears-{program}-mpi is not built")
        arguments = [*map(str, arguments), "--device", self.device, "--workers", "2"]
        alone = self.result(program, *arguments)
        for ranks in [1, 2, 4]:
            result = self.result_on(ranks, f"{program}-mpi", *arguments)
            self.assertEqual([result[key] for key in keys], [alone[key] for key in keys])
            if self.device == "cpu":
                self.assertLess(result["most_tasks_on_a_rank"], 1.6 * tasks / ranks)

    def test_cholesky_gives_the_same_residual_on_1_2_and_4_ranks(self):
        self.assert_same_on_ranks("cholesky", ["--size", 301, "--tile", 30, "--seed", 5],
                                  ["device", "tiles", "residual"], tasks=286 + 66 + 11)

    def test_jacobi_gives_the_same_plate_on_1_2_and_4_ranks(self):
        self.assert_same_on_ranks("jacobi", ["--size", 66, "--strips", 8, "--sweeps", 150],
                                  ["device", "sweeps", "residual", "mean"], tasks=8 * 153)

    def test_heat_sends_a_row_each_way_between_two_ranks(self):
        result = self.assert_heat_is_the_same_and_sends_little(2, "--size", 96, "--tile", 48,
                                                               "--steps", 70)
        self.assertEqual(result["halo_bytes"], 70 * 2 * 96 * 8)

    def test_heat_is_the_same_where_the_ranks_meet_at_corners(self):
        for ranks, tile in [(3, 2), (4, 20)]:
            self.assert_heat_is_the_same_and_sends_little(ranks, "--size", 21 * tile // 4 + 1,
                                                          "--tile", tile, "--steps", 67)


class Solver(OnRanks):
    def test_cg_has_the_bits_of_one_process(self):
        for ranks, arguments in [(1, [9]), (3, [3]), (4, [13]), (2, [43, "--iterations", 5])]:
            self.assert_cg_has_the_same_bits(ranks, "--size", *arguments)

    def test_the_benchmarks_get_their_results_right(self):
        self.result_on(2, "bench-mpi-gaps", "--mib=1", "--repeats=1")
        self.result_on(3, "bench-mpi-solvers", "--size=20", "--steps=65", "--repeats=1")
        self.result_on(2, "bench-mpi-solvers", "--size=6", "--cg", "--repeats=1")
        self.result_on(2, "bench-mpi", "--steps=4", "--body-steps=1", "--replay")


class OverTcp(OnRanks):
    delay_ms = 0

    def launch(self, ranks):
        return [LAUNCH[0].with_name("mpirun_tcp.sh"), LAUNCH[1], str(ranks), str(self.delay_ms)]

    def test_heat(self):
        self.assert_heat_is_the_same_and_sends_little(3, "--size", 200, "--steps", 70)

    def test_cg(self):
        self.assert_cg_has_the_same_bits(2, "--size", 10)


class WithDelay(OverTcp):
    delay_ms = 1


class Least(ProgramTest):
    def test_every_rank_gets_the_result(self):
        for ranks in [1, 3]:
            done = subprocess.run([*LAUNCH, str(ranks), path_of("ranks")], capture_output=True,
                                  text=True, timeout=120)
            self.assertEqual((done.returncode, done.stdout), (0, "42\n" * ranks), done.stderr)


class Benchmark(ProgramTest):
    def test_each_side_that_is_built_gets_the_stencil_right(self):
        if not path_of("bench-mpi").exists():
            self.skipTest("the benchmarks are not built")
        done = subprocess.run([LAUNCH[0].parents[1] / "bench/ranks.py", "--bin",
                               os.environ["GEARS_BIN"], "--mpiexec", LAUNCH[1], "--ranks", "1", "2",
                               "--cores=1", "--body-us=1", "--steps=6", "--rounds=1"],
                              capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\| 1 \| 1 \| 1 \| [\d.,]+ ±0% \| [\d.,]+ ±0% \|")


class OnCuda(OnCpu):
    device = "cuda"


def exit_without_network(test):
    """The launcher says why."""
    if subprocess.run([*test().launch(2), "true"], timeout=120).returncode == 77:
        sys.exit(77)


if __name__ == "__main__":
    for over_network in (OverTcp, WithDelay):
        if sys.argv[1:] == [over_network.__name__]:
            exit_without_network(over_network)
    main("jacobi", "--size", 1)

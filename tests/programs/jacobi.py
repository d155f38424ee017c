from support import ProgramTest, main, run


def plain_jacobi(size, sweeps):
    grid = [[1.0] * (size + 2)] + [[0.0] * (size + 2) for _ in range(size + 1)]
    for _ in range(sweeps):
        old = [row[:] for row in grid]
        for r in range(1, size + 1):
            for c in range(1, size + 1):
                grid[r][c] = (old[r - 1][c] + old[r + 1][c] + old[r][c - 1] + old[r][c + 1]) / 4
    return sum(sum(row[1:-1]) for row in grid[1:-1]) / size**2


class OnCpu(ProgramTest):
    device = "cpu"

    def jacobi(self, *arguments):
        result = self.result("jacobi", "--device", self.device, *arguments)
        self.assertEqual((result["device"], result["verified"]), (self.device, True))
        return result

    def test_sweeps_agree_with_a_plain_loop_for_any_strips(self):
        for size, strips, sweeps in [(1, 1, 1), (2, 2, 3), (17, 1, 7), (17, 5, 150), (17, 17, 101)]:
            result = self.jacobi("--size", size, "--strips", strips, "--sweeps", sweeps,
                                 "--digits", 15)
            self.assertEqual(result["sweeps"], sweeps)
            self.assertAlmostEqual(result["mean"], plain_jacobi(size, sweeps), places=5)

    def test_it_stops_by_itself_where_symmetry_says_that_the_mean_is_a_quarter(self):
        result = self.jacobi("--size", 24, "--strips", 3, "--digits", 9)
        self.assertIs(result["converged"], True)
        self.assertLess(result["sweeps"], 3000)
        self.assertAlmostEqual(result["mean"], 0.25, places=5)


class OnCuda(OnCpu):
    device = "cuda"

    def test_after_the_first_round_one_graph_runs_the_rest(self):
        """The progress has 16 bytes. The flag has 4, and comes back after the first."""
        result = self.jacobi("--size", 128, "--sweeps", 500, "--digits", 15)
        self.assertEqual(result["uploaded_bytes"], 128 * 128 * 8 + 16)
        self.assertEqual(result["downloaded_bytes"], 4 + 16)
        self.assertEqual((result["sweeps"], result["cuda_graphs"]), (500, 1))

    def test_grids_larger_than_the_budget_give_the_same_result(self):
        job = ["--size", 512, "--sweeps", 20]
        crowded = self.jacobi(*job, "--budget", 1)
        self.assertGreater(crowded["evictions"], 0)
        self.assertEqual(crowded["mean"], self.jacobi(*job)["mean"])


class BadInput(ProgramTest):
    def test_bad_sizes_name_their_cause(self):
        self.assert_refused(run("jacobi", "--size", 3, "--strips", 4), 2, "more than --size")
        self.assert_refused(run("jacobi", "--size", 1 << 20), 2, "GiB of memory")


if __name__ == "__main__":
    main("jacobi", "--size", 1)

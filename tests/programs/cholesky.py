from support import ProgramTest, main, run


class OnCpu(ProgramTest):
    device = "cpu"

    def cholesky(self, *arguments):
        result = self.result("cholesky", "--device", self.device, *arguments)
        self.assertEqual((result["device"], result["verified"]), (self.device, True))
        self.assertLess(result["residual"], 1e-13)
        return result

    def test_the_residual_is_small_for_even_and_uneven_tiles(self):
        for size, tile, tiles in [(1, 1, 1), (7, 1, 7), (64, 100, 1), (301, 50, 7)]:
            result = self.cholesky("--size", size, "--tile", tile, "--seed", size, "--workers", 3)
            self.assertEqual(result["tiles"], tiles)


class OnCuda(OnCpu):
    device = "cuda"

    def test_a_matrix_larger_than_the_budget_is_factored(self):
        self.assertGreater(self.cholesky("--size", 2000, "--budget", 4)["evictions"], 0)


class BadInput(ProgramTest):
    def test_bad_sizes_name_their_cause(self):
        self.assert_refused(run("cholesky", "--size", 513, "--tile", 1), 2, "a larger --tile")
        self.assert_refused(run("cholesky", "--size", 1 << 20), 2, "GiB of memory")


if __name__ == "__main__":
    main("cholesky", "--size", 1)

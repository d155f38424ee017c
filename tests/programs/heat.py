from support import ProgramTest, main, run


def first_heat(size):
    return sum((100 if (row * 4 // size, column * 4 // size) == (1, 2) else 10)
               + (7 * row + 3 * column) % 11 for row in range(size) for column in range(size))


class OnCpu(ProgramTest):
    device = "cpu"

    def heat(self, size, steps, *arguments):
        result = self.result("heat", "--device", self.device, "--size", size, "--steps", steps,
                             *arguments)
        self.assertEqual((result["device"], result["verified"]), (self.device, True))
        # The edges let no heat out.
        self.assertAlmostEqual(result["heat"] / first_heat(size), 1, places=5)
        return result

    def test_tiles_need_not_divide_the_plate(self):
        for size, steps, tile, tiles in [(1, 1, 1, 1), (3, 2, 1, 9), (17, 3, 8, 9), (9, 0, 99, 1)]:
            self.assertEqual(self.heat(size, steps, "--tile", tile)["tiles"], tiles)

    def test_the_default_tiles_give_the_same_plate_on_any_number_of_workers(self):
        results = [self.heat(13, 1, "--workers", workers) for workers in [1, 5]]
        self.assertEqual(len({(result["coldest"], result["hottest"]) for result in results}), 1)

    def test_a_step_with_one_tile_on_the_cpu_moves_at_most_twice_its_halo(self):
        result = self.heat(48, 5, "--tile", 24, "--cpu-tiles", 1)
        self.assertEqual(result["halo_bytes"], 8 * (25 * 25 - 24 * 24))
        self.assertLessEqual(result["step_bytes"], 2 * result["halo_bytes"])
        self.assertEqual(result["step_bytes"] > 0, self.device == "cuda")


class OnCuda(OnCpu):
    device = "cuda"

    def test_a_step_moves_nothing_if_every_tile_is_on_one_side(self):
        for cpu_tiles in [0, 99]:
            result = self.heat(16, 4, "--tile", 8, "--cpu-tiles", cpu_tiles)
            self.assertEqual(result["step_bytes"], 0)


class BadInput(ProgramTest):
    def test_bad_options_name_their_cause(self):
        for option, value in [("--size", 0), ("--size", 65537), ("--steps", -1), ("--tile", 0),
                              ("--cpu-tiles", "some")]:
            self.assert_refused(run("heat", option, value), 2, option)
        self.assert_refused(run("heat", "--size", 257, "--tile", 1), 2, "more than 65536 tiles")


if __name__ == "__main__":
    main("heat", "--size", 1, "--steps", 0)

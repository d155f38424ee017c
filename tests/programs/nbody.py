from support import ProgramTest, main, run


class OnCpu(ProgramTest):
    device = "cpu"

    def nbody(self, size, density, *arguments):
        result = self.result("nbody", "--device", self.device, "--size", size, "--density", density,
                             *arguments)
        self.assertEqual((result["device"], result["verified"], result["particles"]),
                         (self.device, True, size**3 * density))
        return result

    def test_a_lone_particle_has_no_energy(self):
        result = self.nbody(1, 1)
        self.assertEqual((result["contacts"], result["energy"]), (0, 0))

    def test_cells_may_be_empty_or_crowded(self):
        self.assertGreater(self.nbody(3, 1)["contacts"], 0)
        # Two points in a unit cube are closer than 1 with a probability of 0.91.
        self.assertAlmostEqual(self.nbody(1, 300)["contacts"] / (300 * 299 / 2), 0.91, delta=0.04)

    def test_the_totals_depend_on_the_seed_and_not_on_the_workers(self):
        def totals(seed, workers):
            result = self.nbody(2, 8, "--seed", seed, "--workers", workers)
            return result["contacts"], result["energy"]

        first = totals(1, 1)
        self.assertEqual([totals(1, 2), totals(1, 5)], [first, first])
        self.assertNotEqual(totals(2, 1), first)


class OnCuda(OnCpu):
    device = "cuda"

    def test_the_particles_go_to_the_gpu_once(self):
        result = self.nbody(2, 16)
        self.assertEqual(result["uploaded_bytes"] // (48 * result["particles"]), 1)


class BadInput(ProgramTest):
    def test_bad_options_name_their_cause(self):
        for option, value in [("--size", 0), ("--size", 257), ("--density", 0), ("--seed", "x")]:
            self.assert_refused(run("nbody", option, value), 2, option)
        self.assert_refused(run("nbody", "--size", 256, "--density", 4096), 2, "GiB of memory")


if __name__ == "__main__":
    main("nbody", "--size", 1, "--density", 1)

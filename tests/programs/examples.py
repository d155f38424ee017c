import os
import pty
import subprocess
import unittest

from support import ProgramTest, path_of, run


class Examples(ProgramTest):
    def test_order_gives_the_serial_sum_on_any_workers_and_schedule(self):
        settings = [{"GEARS_WORKERS": "1"}, {"GEARS_WORKERS": "4"}, {"GEARS_CHECK": "1"},
                    *({"GEARS_SCHEDULE_SEED": str(seed)} for seed in range(1, 6))]
        for setting in settings:
            with self.subTest(**setting):
                done = run("order", env={**os.environ, **setting})
                self.assertEqual((done.returncode, done.stdout), (0, "123\n"), done.stderr)

    def test_minimal_squares_twice(self):
        self.assertEqual(run("minimal").stdout, "1 16 81 256\n")

    @unittest.skipUnless(path_of("squares").exists(), "there is no C++ compiler")
    def test_the_program_in_cpp_adds_up_its_squares(self):
        self.assertEqual(run("squares").stdout, "338350\n")

    def test_minimal_reports_a_refused_submission(self):
        done = subprocess.run(os.environ["GEARS_REFUSED_MINIMAL"], capture_output=True, text=True)
        self.assert_refused(done, 1, "code")

    def test_hello_greets(self):
        self.assertEqual(self.result("hello")["greeting"], "Hello, Gears!")

    def test_tree_finds_the_even_keys(self):
        for keys, found in [(0, 0), (1, 1), (2, 1), (1001, 501)]:
            result = self.result("tree", "--keys", keys)
            self.assertEqual((result["found"], result["not_found"]), (found, keys - found))

    def test_fib_is_right_on_any_number_of_workers(self):
        for workers, n, value in [(1, 0, 0), (2, 1, 1), (1, 20, 6765), (8, 22, 17711)]:
            result = self.result("fib", "--n", n, "--workers", workers)
            self.assertEqual((result["value"], result["workers"]), (value, workers))

    def test_sort_agrees_with_qsort(self):
        for length in [1, 4096, 4097, 100003]:
            self.assertIs(self.result("sort", "--length", length, "--workers", 3)["verified"], True)

    def test_histogram_agrees_with_a_plain_count(self):
        for arguments in [("--length", 1), ("--length", 1001), ("--length", 1001, "--pin")]:
            result = self.result("histogram", *arguments, "--frames", 200, "--workers", 3)
            self.assertIs(result["verified"], True)

    def test_pipeline_keeps_the_order_around_the_edges_of_its_ring(self):
        source, target = self.folder / "in", self.folder / "out"
        for size in [0, 1, 1 << 18, 16 << 18, (20 << 18) + 1]:
            source.write_bytes(os.urandom(size))
            self.result("pipeline", "--input", source, "--output", target, "--workers", 3)
            self.assertEqual(target.read_bytes(), source.read_bytes().upper())

    def test_pipeline_reports_a_full_disk(self):
        done = run("pipeline", "--length", 1 << 20, "--output", "/dev/full")
        self.assert_refused(done, 1, "'write_block' failed: No space left")

    def test_protocol_parses_every_message(self):
        for messages in [0, 1, 300]:
            result = self.result("protocol", "--messages", messages, "--seed", messages)
            self.assertEqual((result["messages"], result["verified"]), (messages, True))

    def test_service_outlasts_the_segment_ids_and_stops_by_a_signal(self):
        result = self.result("service", "--requests", 70000, "--cores", "all")
        self.assertEqual((result["served"], result["verified"]), (70000, True))
        self.assert_refused(run("service", "--cores", "some"), 2, "a list of cores")

    def test_search_finds_the_best_packing_on_any_workers_and_schedule(self):
        for items, seed, workers in [(1, 1, 1), (2, 2, 2), (13, 3, 1), (30, 4, 3), (36, 5, 8)]:
            result = self.result("search", "--items", items, "--seed", seed, "--workers", workers)
            self.assertIs(result["verified"], True)
        for seed in range(1, 4):
            done = run("search", "--items", 10,
                       env={**os.environ, "GEARS_SCHEDULE_SEED": str(seed), "GEARS_CHECK": "1"})
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_search_says_on_a_terminal_that_it_is_still_at_work(self):
        """In virtual time a second may pass at any step."""
        ours, terminal = pty.openpty()
        with open(ours, "rb", 0) as screen, open(terminal, "wb", 0) as stderr:
            subprocess.run([path_of("search"), "--items", "3"], stdout=subprocess.DEVNULL,
                           stderr=stderr, env={**os.environ, "GEARS_SCHEDULE_SEED": "1"},
                           check=True, timeout=60)
            stderr.write(b"end")
            self.assertIn(b"still searching after 1 s", screen.read(4096))

    @unittest.skipUnless(path_of("server").exists(), "there is no libuv")
    def test_server_answers_each_request_once_amid_faults_timeouts_and_backpressure(self):
        for workers, pending in [(1, 1), (2, 8), (4, 64)]:
            result = self.result("server", "--requests", 3000, "--fault-every", 500,
                                 "--timeout", 20, "--pending", pending, "--workers", workers)
            self.assertEqual((result["requests"], result["verified"]), (3000, True))
            self.assertGreaterEqual(result["retried"], 6)
            self.assertGreaterEqual(result["failed"], 2)
            self.assertGreater(result["refusals"], 0)
            self.assertLessEqual(result["median_us"], result["p99_us"])
        for arguments in [("--requests", 1), ("--requests", 30000, "--window", 30000)]:
            self.assertIs(self.result("server", *arguments, "--steps", 1)["verified"], True)

    def test_every_program_takes_the_common_flags(self):
        programs = ("hello tree fib twice sort histogram pipeline protocol jacobi info "
                    "philosophers service search cg nbody heat")
        for program in programs.split():
            self.assertIn("--workers N", run(program, "--help").stdout)
            self.assertRegex(run(program, "--version").stdout, rf"^gears-{program} \d+\.\d+\.\d+$")
            self.assert_refused(run(program, "--colour"), 2, "unknown option '--colour'")
            self.assert_refused(run(program, "--device", "tpu"), 2, "not auto, cpu or cuda")
        self.assert_refused(run("fib", "--device", "cuda"), 2, "CPU alone")


if __name__ == "__main__":
    unittest.main()

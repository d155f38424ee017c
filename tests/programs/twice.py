"""Usage: twice.py OnCpu|OnCuda|BadInput"""

import os
import resource
import struct

from support import ProgramTest, main, run

EDGES = [0, 1, -1, 2**30 - 1, 2**30, 2**31 - 1, -(2**31), -(2**30) - 1, 123456789]


def wrapped(value):
    return (value + 2**31) % 2**32 - 2**31


class OnCpu(ProgramTest):
    device = "cpu"

    def twice(self, *arguments):
        result = self.result("twice", "--device", self.device, *arguments)
        self.assertEqual((result["device"], result["verified"]), (self.device, True))
        return result

    def test_a_file_is_doubled_with_wrapping_also_in_place(self):
        values = EDGES * 13
        path = self.folder / "values"
        for rounds, tasks in [(1, 1), (3, 7), (40, len(values))]:
            path.write_bytes(struct.pack(f"<{len(values)}i", *values))
            self.twice("--input", path, "--output", path, "--rounds", rounds, "--tasks", tasks)
            doubled = struct.unpack(f"<{len(values)}i", path.read_bytes())
            self.assertEqual(list(doubled), [wrapped(value << rounds) for value in values])
        self.assertEqual(os.listdir(self.folder), ["values"])

    def test_slices_may_have_any_length_and_alignment(self):
        for length, tasks in [(1, 1), (3, 2), (1025, 1), (4099, 4), (100003, 997), (70001, 9001)]:
            result = self.twice("--length", length, "--tasks", tasks, "--rounds", 2)
            self.assertEqual((result["length"], result["tasks"]), (length, tasks))

    def test_the_figures_agree(self):
        result = self.twice("--length", 1 << 20, "--rounds", 3, "--workers", 3)
        self.assertEqual((result["workers"], result["rounds"]), (3, 3))
        self.assertAlmostEqual(result["gb_per_s"] * result["ms"], 3 * 8 * 2**20 / 1e6, places=2)
        for key in ["slicing_ms", "kernel_ms", "plain_ms"]:
            self.assertGreater(result[key], 0)


class OnCuda(OnCpu):
    device = "cuda"

    def test_an_array_larger_than_the_budget_is_doubled(self):
        result = self.result("twice", "--device", "cuda", "--length", 3 << 20, "--budget", 4)
        self.assertIs(result["verified"], True)
        self.assertGreater(result["evictions"], 0)

    def test_a_task_larger_than_the_budget_fails_at_once(self):
        done = run("twice", "--device", "cuda", "--length", 1 << 20, "--budget", 1, "--tasks", 2)
        self.assert_refused(done, 2, "2097152 bytes, which is over --budget: give more --tasks")


class BadInput(ProgramTest):
    def test_bad_numbers_name_their_cause(self):
        for arguments, words in [
            (["--length", "-5"], "'-5' is negative"),
            (["--length", "12x"], "'12x' is not a whole number"),
            (["--length", ""], "not a whole number"),
            (["--length", "0"], "too small"),
            (["--length", "9" * 30], "too large"),
            (["--length", 2**50], "GiB of memory"),
            (["--tasks", 2**20 + 1], "from 1 to 1048576"),
            (["--length", 10, "--tasks", 11], "more than the length, 10"),
            (["--rounds", "0"], "--rounds"),
            (["--workers", "1e3"], "--workers"),
            (["--length"], "--length needs a value"),
            (["7"], "unexpected argument '7'"),
        ]:
            self.assert_refused(run("twice", *arguments), 2, words)

    def test_bad_files_name_their_cause_and_leave_the_output_alone(self):
        output = self.folder / "output"
        output.write_text("precious")
        (self.folder / "odd").write_bytes(b"12345")
        (self.folder / "empty").touch()
        os.mkfifo(self.folder / "pipe")
        with open(self.folder / "huge", "wb") as huge:
            huge.truncate(1 << 42)
        for name, words in [
            ("absent", "No such file"),
            (".", "a directory"),
            ("pipe", "not a regular file"),
            ("odd", "5 bytes, which is no multiple of 4"),
            ("empty", "is empty"),
            ("huge", "GiB of memory"),
        ]:
            done = run("twice", "--input", self.folder / name, "--output", output)
            self.assert_refused(done, 2, words)
        self.assertEqual(output.read_text(), "precious")
        done = run("twice", "--length", 4, "--output", self.folder / "absent" / "output")
        self.assert_refused(done, 2, "cannot write")
        done = run("twice", "--length", 4, "--output", "/dev/stdout")
        self.assert_refused(done, 2, "the report goes there too")

    def test_an_output_that_cannot_be_finished_does_not_appear(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        output = self.folder / "output"
        done = run("twice", "--length", 1 << 20, "--output", output, preexec_fn=limit_files)
        self.assert_refused(done, 1, "File too large")
        self.assertEqual(os.listdir(self.folder), [])

    def test_a_missing_gpu_is_an_error_only_when_asked_for(self):
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        done = run("twice", "--length", 4, "--device", "cuda", env=hidden)
        self.assert_refused(done, 1, "--device cuda: ")
        self.assertRegex(done.stderr, "driver|nvcc")
        self.assertRegex(run("twice", "--length", 4, env=hidden).stdout, r"device +cpu")


if __name__ == "__main__":
    main("twice", "--length", 1)

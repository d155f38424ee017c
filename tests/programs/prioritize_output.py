"""What gears-prioritize writes."""

import os
import signal
import subprocess
import time
from xml.etree import ElementTree

from suites import QUICK, SuiteTest, as_lists, suite_with_a_wide_front
from support import main, path_of, run

AWKWARD = ["plain", 'a "b" \\n', "<i>&amp;</i>]]>", "x]=]) y(]==]", "${HOME};#@A@", "é 日本]", "-R"]


class Outputs(SuiteTest):
    def setUp(self):
        super().setUp()
        # Each test covers more than the one before, so the order is the reverse.
        rows = [set(range(20 * size, 21 * size + 2)) for size in range(len(AWKWARD))]
        self.suite = self.write("suite", as_lists(rows, AWKWARD))

    def make_build(self):
        tests = [f"add_test([====[{name}]====] sh -c \"echo {number} >> ran\")\n"
                 for number, name in enumerate(AWKWARD)]
        return self.write("my ]=] build/CTestTestfile.cmake", "".join(tests)).parent

    def test_names_stay_text_in_the_list_the_json_and_the_drawing(self):
        order, drawing = self.folder / "order", self.folder / "drawing.svg"
        result = self.prioritize(self.suite, *QUICK, "--order", order, "--svg", drawing)
        self.assertEqual(result["front"][0]["order"], AWKWARD[::-1])
        self.assertEqual(order.read_text().splitlines(), AWKWARD[::-1])
        titles = [title.text for title in ElementTree.parse(drawing).iterfind(".//{*}title")]
        self.assertEqual(titles[-len(AWKWARD):], AWKWARD[::-1])
        self.assertNotRegex(drawing.read_text(), "nan|inf")

    def test_ctest_runs_the_order_whatever_the_names(self):
        build, folder = self.make_build(), self.folder / "ordered"
        for _ in range(2):
            self.prioritize(self.suite, *QUICK, "--ctest", folder, "--build", build)
        subprocess.run(["ctest", "--test-dir", folder, "-j1"], check=True, capture_output=True)
        self.assertEqual((build / "ran").read_text().split(), list("6543210"))

    def test_ctest_keeps_the_builds_own_settings(self):
        build, folder = self.make_build(), self.folder / "ordered"
        (build / "CTestCustom.cmake").write_text(
            "set(CTEST_CUSTOM_TESTS_IGNORE plain)\n"
            "set(CTEST_CUSTOM_PRE_TEST [[sh -c \"echo pre >> ran\"]])\n"
            "set(CTEST_CUSTOM_POST_TEST [[sh -c \"echo post >> ran\"]])\n")
        (build / "DartConfiguration.tcl").write_text(f"BuildDirectory: {build}\nTimeOut: 77\n")
        for _ in range(2):
            self.prioritize(self.suite, *QUICK, "--ctest", folder, "--build", build)
        done = subprocess.run(["ctest", "--test-dir", folder, "-j1", "-V"], check=True,
                              capture_output=True, text=True)
        self.assertEqual((build / "ran").read_text().split(), ["pre", *"654321", "post"])
        self.assertIn("timeout computed to be: 77", done.stdout)

    def test_names_that_ctest_does_not_know_are_reported(self):
        job = [*QUICK, "--ctest", self.folder / "ordered", "--build", self.make_build()]
        done = run("prioritize", self.write("some", "plain: 2\ngone: 3\n"), *job)
        self.assertEqual(done.returncode, 0)
        self.assertIn("lacks 1 of the 2 tests, such as 'gone'", done.stderr)
        self.refuse("changes no test's place", self.write("none", "2\n3\n"), *job)

    def test_a_hangup_that_was_ignored_stays_so(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        command = ["nohup", path_of("prioritize"), self.suite, "--method", "given",
                   "--order", self.folder / "order", "--svg", pipe]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            while job.poll() is None and not list(self.folder.glob("order.*")):
                time.sleep(0.01)
            time.sleep(0.05)  # It now waits for the pipe's reader.
            job.send_signal(signal.SIGHUP)
            reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            self.addCleanup(os.close, reader)
            self.assertEqual(job.wait(60), 0)

    def test_the_table_marks_one_order_and_another_can_be_picked(self):
        job = [*self.files_of(*suite_with_a_wide_front()), *QUICK]
        front = self.prioritize(*job)["front"]
        self.assertFalse(front[-1]["recommended"])
        table = run("prioritize", *job, "--pick", len(front), "--order", self.folder / "order")
        self.assertEqual((self.folder / "order").read_text().split(), front[-1]["order"])
        self.assertRegex(table.stdout, r"\ngiven .*\ngreedy .*\n1 ")
        self.assertEqual(table.stdout.count("recommended"), 1)
        for point in front:
            self.assertIn(f"{point['apsc']:.9f}", table.stdout)

    def test_nothing_of_the_users_is_lost(self):
        build, kept = self.make_build(), self.write("kept", "old")
        before = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
        self.refuse("is not ours to replace", self.suite, "--ctest", build, "--build", build)
        self.refuse("--build: cannot read", self.suite, "--ctest", build, "--build", self.folder)
        self.refuse("--ctest: cannot write in", self.suite, "--ctest", kept, "--build", build)
        self.refuse("it is an input", self.suite, "--order", self.suite)
        self.refuse("another output", self.suite, "--order", f"{build}/new",
                    "--svg", f"{build}/./new")
        self.refuse("cannot write", self.suite, "--order", kept, "--svg", self.folder / "no/such")
        self.refuse("there is no order", self.suite, "--order", kept, "--pick", 9)
        after = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
        self.assertEqual(after, before)


if __name__ == "__main__":
    main("prioritize")

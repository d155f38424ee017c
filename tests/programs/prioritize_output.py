"""What gears-prioritize writes."""

import subprocess
from xml.etree import ElementTree

from suites import QUICK, SuiteTest, as_lists, suite_with_a_wide_front
from support import main, run

AWKWARD = ["plain", 'a "b" \\n', "<i>&amp;</i>]]>", "x]=]) y(]==]", "${HOME};#", "é 日本]", "-R"]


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
        self.refuse("it is an input", self.suite, "--order", self.suite)
        self.refuse("another output", self.suite, "--order", kept, "--svg", kept)
        self.refuse("cannot write", self.suite, "--order", kept, "--svg", self.folder / "no/such")
        self.refuse("there is no order", self.suite, "--order", kept, "--pick", 9)
        after = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
        self.assertEqual(after, before)


if __name__ == "__main__":
    main("prioritize")

"""What gears-prioritize reads."""

import json
import re
from random import Random

from suites import SuiteTest, apsc, as_lists
from support import damage, main, run

NAMES = ["parse", "io/read", "é-1"]
ROWS = [{2}, {0, 1, 3}, {3, 4}]
TIMES = [0.5, 1024.12, 0.03]
MATRIX = "parse:00100\nio/read:11010\né-1:00011\n"
LISTS = "parse: 12\nio/read: 10 11 13\né-1: 13 14\n"
CSV = "test,a,b,c,d,e\nparse,0,0,1,0,0\nio/read,1,7,0,1,0\né-1,0,0,0,1,1\n"
LCOV = ("TN:parse\nSF:a.c\nFN:1,f\nDA:1,0\nDA:3,2,abc\nDA:4,-1\nLH:1\nend_of_record\n"
        "TN:io/read\nSF:a.c\nDA:1,1\nDA:2,1e+20\nend_of_record\n"
        "TN:é-1\nSF:b.c\nDA:1,1\nDA:2,5\nend_of_record\n"
        "TN:io/read\nSF:b.c\nDA:1,1\nend_of_record\n")
TEXT_IDS = "parse: m.c:3\nio/read: m.c:1 m.c:2 f(int)\né-1: f(int) BUG-1\n"
CONTEXTS = json.dumps({"meta": {"show_contexts": True}, "files": {
    "a.py": {"contexts": {"1": [""], "2": ["parse|run"], "3": ["", "io/read|setup"]}},
    "b.py": {"contexts": {"2": ["io/read|run", "io/read|teardown"], "3": ["io/read", "é-1|run"],
                          "4": ["é-1|run"]}}}}, indent=1) + "\n"
JUNIT = ('<?xml version="1.0"?>\n<testsuites><testsuite name="all" time="9">\n'
         '<testcase classname="c" name="é-1" time="0,03"/>\n'
         '<testcase name="parse" time="0.500"><failure>x</failure></testcase>\n'
         '<testcase name="io&#47;read" time="1,024.12"/>\n</testsuite></testsuites>\n')
TIME_TABLE = "name,seconds\nio/read,1024.12\nparse,0.5\né-1,0.03\n"


def as_people_save(text):
    yield text
    yield text.replace("\n", "\r\n")
    yield text.replace("\n", "\r")
    yield "\ufeff" + text
    yield text.rstrip("\n")
    yield text.replace("\n", " \n\n")


def tracefile(names):
    return "".join(f"TN:{name}\nSF:a\nDA:{line},1\nend_of_record\n"
                   for line, name in enumerate(names))


def testsuite(name, *cases):
    """A case is XML, or its class, name and time."""
    form = '<testcase classname="{}" name="{}" time="{}"/>\n'
    inside = "".join(case if isinstance(case, str) else form.format(*case) for case in cases)
    return f'<testsuite name="{name}">\n{inside}</testsuite>\n'


class InputTest(SuiteTest):
    def read(self, *arguments, **options):
        done = run("prioritize", "--json", "--method", "greedy", "--workers", 1, *arguments,
                   **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout) | {"notes": done.stderr}

    def assert_sample(self, result, names=NAMES):
        self.assertEqual((result["tests"], result["covered"]), (3, 5))
        self.assertAlmostEqual(result["given"]["apsc"], apsc(ROWS, [0, 1, 2]), places=12)
        self.assertEqual(result["front"][0]["order"], [names[1], names[0], names[2]])


class Coverage(InputTest):
    def test_every_format_gives_one_result_however_it_is_saved(self):
        for text in (MATRIX, LISTS, TEXT_IDS, CSV, LCOV, CONTEXTS):
            for saved in as_people_save(text):
                with self.subTest(saved):
                    self.assert_sample(self.read(self.write("suite", saved)))

    def test_other_spellings_give_it_too(self):
        for text in [
            CSV.replace(",", ";"), CSV.replace(",", "\t"), CSV.replace(",", ", "),
            "sep=;\n" + CSV.replace(",", ";").replace(";1", ";1,0"),
            "Coverage, by test\n\n" + CSV, "Coverage,,,,,\n,,,,,\n" + CSV,
            CSV.replace("\n", ",,\n"), CSV.replace(",0", ",").replace(",1", ",X"),
            CSV.replace("test,a,b,c,d,e", ",0,1,2,3,4"), CSV.replace("parse", '"parse"'),
            CSV.replace("a,b,c,d,e", "7,7,8,8,9"), CSV.replace(",b,", ',"b\nb",'),
            LISTS.replace(" 1", ",1"), LISTS.replace(" ", "\t"), "# note\nOur suite\n" + LISTS,
            MATRIX.replace("0", " 0").replace("1", " 1").replace("é- 1", "é-1"),
            CSV.replace("test,a,b,c,d,e", ",0,1,2,3,4").replace(",", "\t"), "Tests:\n" + LISTS,
            TEXT_IDS.replace(" ", ","), CONTEXTS.replace("\n", ""), "test: lines\n" + TEXT_IDS,
            LCOV.replace("DA:", "da:"), "," + CSV.replace("\n", "\n,"),
        ]:
            with self.subTest(text):
                self.assert_sample(self.read(self.write("suite", text)))

    def test_a_pipe_is_read_as_a_file_is(self):
        self.assert_sample(self.read("-", input=CSV))

    def test_a_line_may_end_anywhere_in_a_block_that_is_read(self):
        for padding in range(65533, 65538):
            text = "#" * padding + "\r\n12\r\n10 11 13\r\n13 14\r\n"
            self.assert_sample(self.read(self.write("suite", text)), "123")

    def test_a_long_line_is_not_judged_by_half_an_id(self):
        ids = " ".join(map(str, [1, *range(1000, 2000)]))  # Cut short, it could repeat its 1.
        text = "".join(f"{'n' * length}: {ids}\n" for length in range(1, 6))
        self.assertEqual(self.read(self.write("suite", text))["covered"], 1001)
        result = self.read(self.write("suite", "0" * 9999 + "1\n" + "1" + "0" * 9999 + "\n"))
        self.assertEqual((result["format"], result["covered"]), ("matrix", 2))

    def test_a_name_may_start_as_another_format_does(self):
        for name in ("<b> is bold", "TN", "mode", "{a}"):
            result = self.read(self.write("suite", f"{name}: 2 3\n{{}} is empty: 4\n"))
            self.assertEqual(result["front"][0]["order"], [name, "{} is empty"])

    def test_a_blank_line_among_lists_with_no_names_is_a_test(self):
        result = self.read(self.write("suite", "\n5 6\n\n7\n\n"))
        self.assertEqual(result["front"][0]["order"], ["2", "4", "1", "3", "5"])
        self.assertIn("tests that cover nothing: 3 of the 5", result["notes"])

    def test_several_files_make_one_suite(self):
        first = self.write("first", "test,a,b,c,d\nparse,0,0,1,0\nio/read,1,1,0,1\n")
        self.assert_sample(self.read(first, self.write("second", "test,e,d\né-1,1,1\n")))

    def test_a_tracefile_with_no_test_name_goes_by_its_own(self):
        texts = ["TN:\n" * (len(row) % 2) + "SF:a.c\n" + "".join(f"DA:{s},1\n" for s in row)
                 + "end_of_record\n" for row in ROWS]
        paths = [self.write(f"{name}.info", text) for name, text in zip("abc", texts)]
        self.assert_sample(self.read(*paths), "abc")
        paths = [self.write(f"{name}/lcov.info", text) for name, text in zip("abc", texts)]
        self.assert_sample(self.read(*paths), [str(path) for path in paths])

    def test_an_empty_tracefile_is_a_test_that_covers_nothing(self):
        times = self.write("times", TIME_TABLE + "lint/all,1\n")
        result = self.read(self.write("lint-all.info", ""), self.write("b", LCOV), "--times", times)
        self.assertEqual(result["front"][0]["order"], ["io/read", "parse", "é-1", "lint/all"])
        self.assertIn("empty files are taken as tests that cover nothing: 1 of", result["notes"])

    def test_what_may_be_a_mistake_is_noted(self):
        twins = [self.write(name, tracefile(["op_1_2"])) for name in ("plus.info", "minus.info")]
        self.assertIn("merged into one test", self.read(*twins)["notes"])
        self.assertIn("words such as 'none'", self.read(self.write("s", "a: 1\nb: none"))["notes"])
        result = self.read(self.write("suite", "test,s,All\na,1,1\nAll,0,1\n"))
        self.assertEqual(result["tests"], 2)
        self.assertIn("the column 'All' is taken for a statement", result["notes"])

    def test_a_name_may_have_colons(self):
        text = "t.py::a[x: y]: m.c:1 m.c:2\nsuite: b: m.c:3\nc[1,2]: m.c:3\n"
        result = self.read(self.write("suite", text))
        self.assertEqual(result["front"][0]["order"], ["t.py::a[x: y]", "suite: b", "c[1,2]"])
        self.assertEqual(result["covered"], 3)

    def test_ambiguous_content_needs_a_format(self):
        path = self.write("suite", "101\n110\n100\n")
        self.refuse("give --format matrix or --format lists", path)
        self.assertEqual(self.read(path, "--format", "matrix")["columns"], 3)
        self.assertEqual(self.read(path, "--format", "lists")["greedy"]["needed"], 3)
        self.refuse("--faults-format matrix", self.write("good", LISTS), "--faults", path)

    def test_a_wrong_file_gets_its_name_its_line_and_the_cause(self):
        for text, words in [
            ("", ": it is empty"),
            ("Dear reader\n", ":1: it is not a matrix"),
            ("0000\n0000\n", ": no test covers any statement"),
            ("0110\n011\n", ":2: this row of a matrix has 3 cells, and the first has 4"),
            ("0110\n0101\n0121\n", ":3: cell 3 of this row of a matrix is not 0 or 1"),
            ("2 3\n4 -5\n", ":2: '-5' is not an id"),
            ("a long name: 2 4-7\nb: 3\n", ":1: '4-7' is not an id"),
            ("2 3\n4 x\n5 6\n", ":2: 'x' is not an id"),
            ("2 3\n" + "9" * 20, ":2: '99999999999999999999' is not an id"),
            ("a: 2\n3\n", ":2: this test has no name"),
            ("a: 2\nb: 3\na: 4\n", ":3: there is a test named 'a' already"),
            (": 2\n", ":1: the test's name is empty"),
            (b"a: 2\n\xe9: 3\n", ":2: the test's name is not UTF-8"),
            (LISTS.encode("utf-16"), ":1: this is not UTF-8 text"),
            (CSV + "late,1,0\n", ":5: this row has 3 fields, and the header has 6"),
            (CSV.replace(",7", ",maybe"), ":3: column 3 has 'maybe'"),
            (CSV.replace("io/", '"io/'), ":3: a quote is never closed"),
            (CSV.replace(",e", ",Total"), ":1: column 6, 'Total', does not look like a statement"),
            (CSV + "Total,1,7,1,2,1\n", ":5: 'Total' looks like a row of sums"),
            (CSV.partition("\n")[2], ":1: this looks like a test, but the table must start"),
            ("test,a.c:1,a.c:2\n", ": read as csv, it has no tests"),
            (CSV + "Sum,1,7,1,2,1\n", ":5: 'Sum' looks like a row of sums"),
            (CSV.replace(",e", ",Time (s)"), ":1: column 6, 'Time (s)', does not look like"),
            ("t1,3,5,7,9\nt2,4,6,,\n", ":1: this looks like a test"),
            ("test,fault\na,12\nc,13\n", ":2: '12' in the only column looks like an id"),
            ('test,x,y\na,"1,2,3",4\nb,"4 5",6\n', ":2: column 2 has '1,2,3'"),
            ("0,3,0,0\n2,0,0,0\n", ": it is ambiguous: its numbers repeat"),
            ("1,0,1,0\n2,1,0,0\n3,0,1,1\n", ": it is ambiguous: its numbers repeat"),
            ("auth.c:10 db.c:5\n", ":1: 'auth.c:10 db.c' does not look like one"),
            ("test,s,t,All\na,1,0,1\nb,0,1,1\nAll,1,1,2\n", ":4: 'All' looks like a row of sums"),
            ("test,s,t,Σ\na,1,0,1\nb,0,1,1\nΣ,1,1,2\n", ":4: 'Σ' looks like a row of sums"),
            ("mode: atomic\nex/a.go:3.20,5.2 1 1\n", ":1: this is a Go coverage profile"),
            ('{"files": {"m.py": {"executed_lines": [1]}}}', ":1: this JSON names no test"),
            ('{"files": {"m.py": {"contexts": {"1": [2]}}}}', ":1: a context is not a string"),
            ('{"files":\n{"m.py": ', ":2: this is not well-formed JSON"),
            (JUNIT, ": it is XML, which is no format of coverage"),
            (LCOV[:-14], ":21: the file is cut short"),
            (LCOV.replace("DA:1,0", "DA:1"), ":4: 'DA:1' is not DA:line,count"),
            (LCOV + "DA:1,1\n", ":23: a DA comes with no SF"),
        ]:
            with self.subTest(text):
                self.refuse("suite" + words, self.write("suite", text))
        self.refuse("its format is csv, but", self.write("one", LISTS), self.write("other", CSV))

    def test_sizes_past_a_limit_are_refused(self):
        self.refuse(":250001: there are more tests than", self.write("many", "2\n" + "\n" * 250000))
        self.refuse("longer than the limit of 4096", self.write("long", "n" * 4097 + ": 2\n"))
        with self.write("huge", "").open("wb") as sparse:
            sparse.truncate(65 << 30)
        self.refuse("larger than the limit", self.folder / "huge")


class TimesAndFaults(InputTest):
    def timed(self, times, suite=LISTS):
        return [self.write("suite", suite), "--times", self.write("times", times)]

    def test_every_format_gives_one_result_however_it_is_saved(self):
        for text in [
            *as_people_save("0.5\n1024.12\n3e-2\n"), *as_people_save(JUNIT),
            *as_people_save(TIME_TABLE), "Seconds\n0,5\n1.024,12\n0,03\n",
            "0,5\n1\u00a0024,12\n0,03\n", "," + TIME_TABLE.replace("\n", "\n,"),
            TIME_TABLE.replace(",", ": "), TIME_TABLE.replace(",", " "),
            TIME_TABLE.replace(",", ", "), TIME_TABLE.partition("\n")[2],
            "Times, in March\n" + TIME_TABLE,
            TIME_TABLE.replace(",", ";").replace(".", ","),
            TIME_TABLE.replace("1024.12", '"1,024.12"'),
            "Time (s),Result,Test\n0.5,ok,parse\n1024.12,ok,io/read\n0.03,ok,é-1\n",
            JUNIT.replace("<testsuites>", "").replace("</testsuites>", ""),
        ]:
            with self.subTest(text):
                result = self.read(*self.timed(text))
                self.assertAlmostEqual(result["given"]["eet"], sum(TIMES), places=9)
                short = self.read(*self.timed(text, "parse: 2\nio/read: 2\né-1: 2\n"))
                self.assertEqual(short["given"]["eet"], TIMES[0])

    def test_the_other_times_tell_what_a_comma_means(self):
        self.assertEqual(self.read(*self.timed("1,024\n0.5\n1\n"))["given"]["eet"], 1025.5)
        self.assertEqual(self.read(*self.timed("1,024\n0,5\n1\n"))["given"]["eet"], 2.524)
        self.refuse("times:1: the time '1,024' is ambiguous", *self.timed("1,024\n5\n1\n"))
        self.refuse("times:1: the time '1.024' is ambiguous", *self.timed("1.024\n0,5\n1\n"))

    def test_numbers_with_commas_that_could_be_tests_and_times_need_a_header(self):
        self.refuse("'1,5' is ambiguous", *self.timed("1,5\n2,25\n", "3\n4\n"))
        self.refuse("'1 500' is ambiguous", *self.timed("1 500\n2 300\n", "3\n4\n"))
        self.refuse("'0,5' is ambiguous", *self.timed("0,5\n1,25\n", "3\n4\n"))
        for header, total in [("time", 3.75), ("test,time", 30)]:
            result = self.read(*self.timed(header + "\n1,5\n2,25\n", "3\n4\n"))
            self.assertEqual(result["given"]["eet"], total)

    def test_names_that_lcov_changed_come_back(self):
        changed = LCOV.replace("io/read", "io_read").replace("é-1", "___1")
        self.assert_sample(self.read(*self.timed(JUNIT, changed)))
        for twin in ("io-read", "io_read"):
            self.refuse("the names collide", *self.timed(f"{TIME_TABLE}{twin},1\n", changed))

    def test_pytest_ids_are_found_in_its_report_and_come_back_from_lcov(self):
        report = ('<testsuite><testcase classname="tests.a" name="x[1]" time="1"/>'
                  '<testcase classname="tests.a" name="x[-1]" time="2"/>'
                  '<testcase classname="tests.b.B" name="x[1]" time="3"/></testsuite>')
        ids = ["tests/b.py::B::x[1]", "tests/a.py::x[-1]", "tests/a.py::x[1]"]
        changed = [re.sub(r"\W", "_", name) for name in ids]
        for suite in ("".join(f"{name}: 2\n" for name in ids),
                      "".join(f"TN:{name}\nSF:a\nDA:1,1\nend_of_record\n" for name in changed)):
            result = self.read(*self.timed(report, suite))
            self.assertEqual((result["front"][0]["order"], result["given"]["eet"]), (ids, 3))
        self.refuse("the names collide", *self.timed(report, "x[1]: 2\n"))

    def test_a_name_in_another_spelling_is_noted_and_another_name_is_not_taken(self):
        result = self.read(*self.timed(JUNIT, LISTS.replace("io/read", "IO::read")))
        self.assert_sample(result, ["parse", "IO::read", "é-1"])
        self.assertIn("'io/read' is taken for the test 'IO::read'", result["notes"])
        for own, other in [("登录", "注销"), ("add[1]", "add[-1]")]:
            self.refuse("no time for the test", *self.timed(f"{other},99\n", f"{own}: 2\n"))

    def test_a_folder_of_reports_is_read_as_one(self):
        for number, (name, time) in enumerate(zip(NAMES, TIMES)):
            self.write(f"reports/TEST-{number}.xml", f'<testcase name="{name}" time="{time}"/>')
        self.write("reports/summary.xml", "<summary/>")
        self.write("reports/log.txt", "no report")
        job = [self.write("suite", LISTS), "--times", self.folder / "reports"]
        self.assertAlmostEqual(self.read(*job)["given"]["eet"], sum(TIMES), places=9)
        self.refuse("--times is given twice", *job, *job[1:])

    def test_a_test_with_a_time_and_no_coverage_comes_last(self):
        job = [*self.timed(TIME_TABLE + "lint,3\nTotal,1027.65\n"),
               "--faults", self.write("faults", "7\n\n\n")]
        result = self.read(*job)
        self.assertEqual(result["front"][0]["order"], ["io/read", "parse", "é-1", "lint"])
        self.assertAlmostEqual(result["given"]["apfd"], 7 / 8, places=12)
        self.assertIn("'lint' has a time and no coverage", result["notes"])
        result = self.read(*job, "--only-covered")
        self.assert_sample(result)
        self.assertIn("times:5: 'lint' has no coverage", result["notes"])

    def test_a_second_header_and_a_total_are_no_tests(self):
        result = self.read(*self.timed(TIME_TABLE + "name,seconds\nTotal time (s),1024.65\n"))
        self.assert_sample(result)
        self.assertIn("'name' has no coverage, and is left out (2 such in all)", result["notes"])

    def test_wrong_times_get_their_line_and_the_cause(self):
        for text, words in [
            ("1\n2\n", ": it has 2 times, for 3 tests"),
            ("1\n-2\n3\n", ":2: the time '-2' is negative"),
            ("1\nnan\n3\n", ":2: the time 'nan' is not a number"),
            ("1\n1e99\n3\n", ":2: the time '1e99' is more than the limit"),
            (JUNIT.replace("0.500", "5ms"), ":4: the time '5ms' has a unit"),
            (re.sub(' time="[^"]*"', "", JUNIT), ": none of the tests has a time"),
            (JUNIT.replace("</failure>", ""), ":4: this is not well-formed XML"),
            ("<html/>", ": it has no JUnit <testcase>"),
            (TIME_TABLE.replace("parse", "prase"), ": it has no time for the test 'parse'"),
            (TIME_TABLE.replace("0.5", "0,5"), ":3: this row has 3 fields, and should have 2"),
            (TIME_TABLE.replace("1024.12", "n/a"), ":2: the time 'n/a' is not a number"),
            (TIME_TABLE + "parse,1\n", ":5: the names collide"),
        ]:
            with self.subTest(text):
                self.refuse("times" + words, *self.timed(text))

    def test_faults_go_by_name_or_by_position(self):
        suite = self.write("suite", LISTS)
        for text in ("é-1: 7\n", "\n\n7\n"):
            result = self.read(suite, "--faults", self.write("faults", text))
            self.assertAlmostEqual(result["given"]["apfd"], 1 / 6, places=12)
        result = self.read(suite, "--faults", self.write("faults", "7\n\n\n\n\n"))
        self.assertAlmostEqual(result["given"]["apfd"], 5 / 6, places=12)
        for text, words in [("x: 7\n", ":1: the coverage has no test named 'x'"),
                            ("# faults\n\n7\n\n\n", ": it has 4 rows, for 3 tests"),
                            ("7\n8\n", ": it has 2 rows, for 3 tests")]:
            self.refuse("faults" + words, suite, "--faults", self.write("faults", text))


class Runners(InputTest):
    """JUnit XML as each runner writes it, and the names that the runner takes."""

    def check(self, names, report, eet, order, *options):
        for suite in (tracefile(names), as_lists([{n + 2} for n in range(len(names))], names)):
            result = self.read(self.write("suite", suite), "--times", report, *options)
            self.assertEqual((result["front"][0]["order"], result["given"]["eet"]), (order, eet))
        return result["notes"]

    def restored(self, names, report, *options):
        suite = self.write("suite", tracefile(re.sub(r"\W", "_", name) for name in names))
        return self.read(suite, "--times", report, *options)["front"][0]["order"]

    def test_pytest(self):
        report = self.write("report", testsuite(
            "pytest", ("", "t.test_gone", 0), ("t.a", "x[1]", 1), ("t.a", "x[1]", 2),
            ("t.a", "x[a.b c]", 4), ("t.a.B", "idle", 8), ("t.c", "y", 16)))
        ids = ["t/a.py::x[1]", "t/a.py::x[a.b c]", "t/a.py::B::idle", "t/c.py::y"]
        notes = self.check(ids[:2], report, 7, ids)
        self.assertIn("'x[1]' ran more than once", notes)
        self.assertIn("'t.test_gone' has no coverage, and is left out", notes)
        self.check(["t/a.py::x"], report, 7, ["t/a.py::x", *ids[2:]])
        self.check(["t/a.py"], report, 15, ["t/a.py", "t/c.py"])

    def test_the_coverage_tells_where_a_pytest_module_ends(self):
        for path in ("t/a", "t/v1.2/a", "t/Foo_test"):
            module = path.replace("/", ".")
            report = self.write("report", testsuite(
                "pytest", (f"{module}.low", "x", 1), (module, "y", 2), (f"{module}._B.C", "z", 4),
                ("t.Unit.b.D", "w", 8)))
            ids = [f"{path}.py::{test}" for test in ("low::x", "y", "_B::C::z")]
            self.check(ids[:1], report, 1, [*ids, "t/Unit/b.py::D::w"])

    def test_surefire_and_junit_5(self):
        self.write("reports/TEST-p.ATest.xml", testsuite(
            "p.ATest", ("p.ATest", "each(String, int)[1]", 1), ("p.ATest", "each{int}[2]", 2),
            '<testcase classname="p.ATest" name="flaky" time="4"><flakyFailure/></testcase>',
            '<testcase classname="p.ATest" name="bad()" time="8"><failure/><rerunFailure time="9"/>'
            '</testcase><testcase classname="p.ATest" name="off"><skipped/></testcase>',
            ("p.ATest$Inner", "deep", 16)))
        reports = self.write("reports/TEST-p.BTest.xml", testsuite(
            "p.BTest", ("p.BTest", "", 32), ("p.BTest", "flaky()", 64))).parent
        names = ["p.ATest#each", "p.ATest#flaky", "p.ATest#bad", "p.ATest#off"]
        notes = self.check(names, reports, 15, [*names, "p.ATest$Inner#deep", "p.BTest#flaky"])
        self.assertIn("testcases with no time", notes)
        self.check([names[1]], reports, 4,
                   [names[1], names[0], *names[2:], "p.ATest$Inner#deep", "p.BTest#flaky"])
        self.check(["ATest", "BTest"], reports, 127, ["ATest", "BTest"])
        self.check(["p.ATest"], reports, 31, ["p.ATest", "p.BTest"])
        self.assertEqual(self.restored(names, reports, "--separator", "#")[:4], names)
        self.assertEqual(self.restored(names, reports)[0], "p.ATest.each")

    def test_a_method_takes_the_time_of_its_overloads(self):
        report = self.write("report", testsuite("s", ("p.A", "x", 1), ("p.A", "x(int)[1]", 2)))
        for options in ([], ["--only-covered"]):
            self.check(["p.A#x"], report, 3, ["p.A#x"], *options)

    def test_a_method_of_two_classes_needs_its_class(self):
        report = self.write("report", testsuite("s", ("A", "x()", 1), ("B", "x()", 2)))
        suite = self.write("suite", "x: 2\n")
        self.refuse("could both be the test 'x'; name its class", suite, "--times", report)

    def test_node(self):
        deep = testsuite("deep", ("test", "works", 2))
        report = self.write("report", "<testsuites>{}{}{}</testsuites>".format(
            testsuite("neg", ("test", "works", 1), deep), testsuite("pos", ("test", "works", 4)),
            '<testcase classname="test" name="a &amp;quot;b&amp;quot;" time="8"/>'))
        names = ["neg works", "neg deep works", "pos works", 'a "b"']
        self.check(names, report, 15, names)
        self.check(names[:1], report, 1, names)
        self.check(["neg"], report, 3, ["neg", "pos", 'a "b"'])
        self.assertEqual(self.restored(names, report), names)

    def test_mocha(self):
        report = self.write("report", testsuite(
            "Mocha Tests", ("sign", "is negative", 1), ("sign", "works", 2)))
        names = ["sign is negative", "sign works"]
        self.check(names, report, 3, names)
        others = ["Sign/is negative", "sign-works"]
        self.check(others, report, 3, others)
        self.assertEqual(self.restored(names, report), names)


class Fuzz(SuiteTest):
    def test_a_damaged_file_gives_an_order_or_a_message_that_names_a_file(self):
        random = Random(1)
        good = self.write("good", LISTS)
        roles = [([], [MATRIX, TEXT_IDS, CSV, LCOV, CONTEXTS]),
                 ([good, "--faults"], [LISTS, "\n7\n8\n"]),
                 ([good, "--times"], [JUNIT, TIME_TABLE, "0,5\n1.024,12\n3\n"])]
        for before, text in [(before, text) for before, texts in roles for text in texts] * 14:
            data = damage(random, text)
            done = run("prioritize", "--json", "--method", "greedy", "--workers", 1, *before,
                       self.write("damaged", data), errors="replace")
            if done.returncode == 0:
                result = json.loads(done.stdout)
                self.assertEqual(len(set(result["front"][0]["order"])), result["tests"], data)
            else:
                self.assert_refused(done, 2, str(self.folder / "damaged"))


if __name__ == "__main__":
    main("prioritize")

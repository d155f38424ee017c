"""The public headers: each compiles by itself, and together they keep what was released."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
HEADERS = sorted(INCLUDE.glob("gears/*.h"))
MPI_FLAGS = [f"-isystem{folder}" for folder in os.environ.get("GEARS_MPI_INCLUDE", "").split(":")
             if folder]
STRICT = ["-Werror", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef"]
NOT_FOR_USERS = {"GEARS_API", "GEARS_ENDING", "GEARS_CHECK_FRAME", "reserved", "text",
                 "alignment"}


def complaints(compiler, *arguments, text=None):
    done = subprocess.run([compiler, "-fsyntax-only", *MPI_FLAGS, *map(str, arguments)], input=text,
                          capture_output=True, text=True)
    return done.stderr or done.returncode * "it failed"


def check_record(include):
    return complaints("cc", "-std=c11", f"-I{include}", *["-DWITH_MPI"] * bool(MPI_FLAGS),
                      HERE / "check.c")


class Headers(unittest.TestCase):
    def compile_each(self, compiler, *language):
        if not shutil.which(compiler):
            self.skipTest(f"there is no {compiler}")
        for header in [*HEADERS, *INCLUDE.glob("gears/*.hpp" if "+" in compiler else "none")]:
            if header.name != "mpi.h" or MPI_FLAGS:
                self.assertEqual(complaints(compiler, *language, *STRICT, f"-I{INCLUDE}", "-",
                                            text=f"#include <gears/{header.name}>\n"), "")

    def test_each_is_c11_to_gcc(self):
        self.compile_each("gcc", "-xc", "-std=c11")

    def test_each_is_c11_to_clang(self):
        self.compile_each("clang", "-xc", "-std=c11")

    def test_each_is_cpp17_to_gcc(self):
        self.compile_each("g++", "-xc++", "-std=c++17")

    def test_each_is_cpp17_to_clang(self):
        self.compile_each("clang++", "-xc++", "-std=c++17")

    def test_every_public_name_of_cpp_is_recorded(self):
        """Each has a Doxygen comment, which `make reference` sees to."""
        code = (INCLUDE / "gears/gears.hpp").read_text()
        names = set()
        for declaration in re.findall(r"(?s)/\*\* (?!@).*?\*/\n([^{;]*)", code):
            plain = re.sub(r"(?s)^\s*template <.*?>\n", "", declaration)
            found = re.search(r"(?:class|struct) (?:\S+\] )?(\w+)|(\w+)\(", plain)
            if found and "operator" not in plain:
                names.add(found.group(found.lastindex))
        names |= set(re.findall(r"(\w+)(?: = \w+)?; +/\*\*<", code))
        recorded = set(re.findall(r"\w+", (HERE / "check.cpp").read_text()))
        self.assertEqual((len(names) > 50, names - recorded), (True, set()))

    def test_the_compilers_refuse_the_traps_of_a_resumable_function(self):
        program = """#include <gears/resumable.h>
            GEARS_CODE(waits, gears_resume_point, point) { GEARS_RESUMABLE(*point) { BODY } }
            gears_code *code = &waits;\n"""
        wait = "GEARS_WAIT(gears_join);"
        for compiler in filter(shutil.which, ["gcc", "clang", "g++", "clang++"]):
            traps = [f"switch (*point) {{ default: {wait} }}", wait + wait]
            if compiler != "clang":
                traps.append(f"for (int round = 0; round < 2; round++) {{ {wait} }}")
            start = [compiler, "-xc++" if "+" in compiler else "-xc", f"-I{INCLUDE}", "-"]
            self.assertEqual(complaints(*start, *STRICT, text=program.replace("BODY", wait)), "")
            for trap in traps:
                with self.subTest(compiler=compiler, trap=trap):
                    self.assertIn("error", complaints(*start, text=program.replace("BODY", trap)))

    def test_all_that_was_released_is_as_it_was(self):
        self.assertEqual(check_record(INCLUDE), "")

    def test_every_public_name_is_recorded(self):
        code = re.sub(r"(?s)/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS))
        names = set(re.findall(r"\b(?:gears|GEARS)_\w+(?<!_H)(?<!_)\b", code))
        for members in re.findall(r"(?s)struct [\w ()]+\{(.*?)\n\}", code):
            names |= set(re.findall(r"(\w+)(?:\[\w+\])?;", members))
        recorded = (HERE / "released.def").read_text() + (HERE / "check.c").read_text()
        self.assertEqual(names - NOT_FOR_USERS - set(re.findall(r"\w+", recorded)), set())

    def test_each_kind_of_break_is_caught(self):
        for header, before, after, words in [
                ("runtime.h", "int gears_cancel(", "int gears_abort(", "gears_cancel"),
                ("runtime.h", "int64_t timeout_ms", "int timeout_ms", "gears_wait has changed"),
                ("status.h", "LIMIT = -3", "LIMIT = -30", "GEARS_ERROR_LIMIT has changed"),
                ("task.h", "size_t begin;", "size_t step, begin;", "gears_range.begin has moved"),
                ("task.h", "size_t end;", "int64_t end;", "gears_range.end has changed"),
                ("data.h", "define GEARS_VALUE", "define GEARS_SCALAR", "GEARS_VALUE")]:
            with tempfile.TemporaryDirectory() as folder:
                path = shutil.copytree(INCLUDE, Path(folder) / "include") / "gears" / header
                path.write_text(path.read_text().replace(before, after))
                self.assertIn(words, check_record(path.parents[1]))


if __name__ == "__main__":
    unittest.main()

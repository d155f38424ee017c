"""Release 1.0 had gears.py as a binding for users to copy. Such a copy, with its first example,
runs on the shared library that GEARS_LIBRARY names."""

import ctypes
import re
import subprocess
import sys
import unittest
from pathlib import Path

import gears

HERE = Path(__file__).resolve().parent


class CopiedBinding(unittest.TestCase):
    def test_the_squares_add_up(self):
        done = subprocess.run([sys.executable, "-B", HERE / "squares.py"], capture_output=True,
                              text=True)
        self.assertEqual(done.stdout, "The squares of 1 to 100 add up to 338350.\n")

    def test_an_exception_fails_its_task_and_comes_out_of_the_wait(self):
        @gears.segment
        def divide():
            return 1 / 0

        with gears.Runtime() as runtime:
            runtime.submit(divide)
            with self.assertRaisesRegex(gears.GearsError, "'divide' failed: ZeroDivisionError"):
                runtime.wait()

    def test_the_structs_are_laid_out_as_they_were_released(self):
        record = (HERE.parents[1] / "api/released.def").read_text()
        places = {(struct, member): int(offset) for struct, member, offset
                  in re.findall(r"MEMBER\(gears_(\w+), (\w+), (\d+)", record)}
        places.update({("data", member): places["data", "array"] + offset
                       for (struct, member), offset in places.items() if struct == "array"})
        sizes = dict(re.findall(r"SIZE\(gears_(\w+), (\d+)", record))
        for name in ["data", "cuda_task", "code", "access", "task", "cuda_info"]:
            struct = getattr(gears, name.title().replace("_", ""))
            for member in dict(struct._fields_).keys() - {"reserved"}:
                self.assertEqual(getattr(struct, member).offset, places[name, member], member)
            if name in sizes:
                self.assertEqual(ctypes.sizeof(struct), int(sizes[name]), name)


if __name__ == "__main__":
    unittest.main()

"""The environment variables that have been released. Names are added here, and never removed."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = """base allocator llrb queue context codegear task cuda inspect mpi python examples
             tests/compatibility/python""".split()
RELEASED = {"GEARS_CHECK", "GEARS_CORES", "GEARS_CUDA_SYNC", "GEARS_DOT", "GEARS_LIBRARY",
            "GEARS_PIN", "GEARS_SCHEDULE_SEED", "GEARS_STATS", "GEARS_TRACE",
            "GEARS_TRACE_EVENTS", "GEARS_WORKERS"}


class Variables(unittest.TestCase):
    def test_nothing_is_gone_and_all_is_recorded(self):
        sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")
                   if path.suffix in (".c", ".py")]
        code = "".join(path.read_text() for path in sources)
        self.assertEqual(set(re.findall(r'"(GEARS_[A-Z_]+)"', code)), RELEASED)

    def test_each_is_in_the_docs(self):
        text = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
        self.assertEqual(RELEASED - set(re.findall(r"\w+", text)), set())


if __name__ == "__main__":
    unittest.main()

"""Runs the programs in the folder that GEARS_BIN names, as a user would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

# ThreadSanitizer would sleep for a second at each exit that leaves the workers running.
os.environ.setdefault("TSAN_OPTIONS", "atexit_sleep_ms=0")


def path_of(program):
    return Path(os.environ["GEARS_BIN"]) / f"gears-{program}"


def run(program, *arguments, **options):
    command = [path_of(program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def damage(random, text):
    data = bytearray(text.encode())
    for _ in range(random.randint(1, 4)):
        place = random.randrange(len(data) + 1)
        piece = random.choice([b"", bytes([random.randrange(256)]), data[place // 2:place],
                               bytes([random.choice(b'\n\r,;:"<. -#019')]), b"9" * 70])
        data[place:place + random.choice([0, 1, 1, 9, 200])] = piece
    return bytes(data)


def drawn(path):
    """The texts that Graphviz draws for a DOT file: the nodes', and each edge's after its ends."""
    if not shutil.which("dot"):
        raise unittest.SkipTest("there is no Graphviz")
    picture = json.loads(subprocess.run(["dot", "-Tjson", path], capture_output=True, text=True,
                                        check=True).stdout)

    def text_of(item):
        return "\n".join(step["text"] for step in item.get("_ldraw_", []) if step["op"] == "T")

    return ([text_of(node) for node in picture["objects"]],
            [(edge["tail"], edge["head"], text_of(edge)) for edge in picture["edges"]])


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def result(self, program, *arguments):
        done = run(program, "--json", *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return json.loads(done.stdout)

    def assert_refused(self, done, status, words):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertIn(words, done.stderr)


def main(program, *small_job, **options):
    """Runs the tests. It reports a skip if the program is not built, or OnCuda has no GPU."""
    if not path_of(program).exists():
        print(f"skipped: gears-{program} is not built")
        sys.exit(77)
    if sys.argv[1:] == ["OnCuda"]:
        probe = run(program, *small_job, "--device", "cuda", **options)
        if "--device cuda: " in probe.stderr:
            print("skipped:", probe.stderr)
            sys.exit(77)
    unittest.main()

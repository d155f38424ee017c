"""What the tests of the Python package share."""

import importlib
import subprocess
import sys
import textwrap
import threading
import unittest
from pathlib import Path

import gears
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PRELUDE = """
import gc, os, signal, sys, threading, time
import gears
import numpy as np
from gears import read, reduce, update, write
"""


def run_python(*arguments):
    return subprocess.run([sys.executable, "-B", *map(str, arguments)], capture_output=True,
                          text=True, timeout=240)


def need(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"there is no {name}") from None


def append(number, digit):
    number[...] = 10 * number + digit


def fail(*_):
    raise KeyError("planned")


class RuntimeTest(unittest.TestCase):
    def setUp(self):
        self.runtime = gears.Runtime(2)
        self.addCleanup(self.runtime.close)

    def number(self, value=0, dtype=np.int64):
        return self.runtime.borrow(np.array(value, dtype))

    def block(self, *accesses):
        """Submits a task that lasts until the event is set, or the test ends."""
        gate = threading.Event()
        self.addCleanup(gate.set)
        self.runtime.submit(lambda *_: gate.wait(), *accesses, blocking=True)
        return gate

    def assert_equal(self, actual, expected):
        np.testing.assert_array_equal(actual, expected)


class ScriptTest(unittest.TestCase):
    def output_of(self, script, status=0):
        done = run_python("-c", PRELUDE + textwrap.dedent(script))
        self.assertEqual(done.returncode, status, done.stderr)
        if status == 0:
            self.assertEqual(done.stderr, "")
        return done.stdout


def main(lack=None):
    """The whole file is reported as a skip if there is a `lack`, or if every test was skipped."""
    if lack:
        print("skipped:", lack)
        sys.exit(77)
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)


def lack_of_gpu():
    try:
        with gears.Runtime(1) as runtime:
            runtime.describe_gpu()
    except gears.Error as error:
        return str(error)
    return None

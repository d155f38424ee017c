"""Each way in which pip gets the Python package, in a fresh environment and with no network.

The build back end, NumPy and what the examples use come from conda-forge, with a newer Python than
Debian's. The package's own tests then run on the wheel."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["GEARS_BUILD"])
BASE = BUILD / "python-environment"
PACKAGES = """python>=3.13 pip scikit-build-core numpy scipy numba dask-core threadpoolctl
              mypy""".split()
OFFLINE = ["--no-build-isolation", "--no-index"]
JOBS = str(len(os.sched_getaffinity(0)))


def run(*command, **variables):
    """With none of the variables by which the package could be found elsewhere."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "GEARS", "LD_"))}
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          cwd=tempfile.gettempdir(),
                          env={**kept, "CMAKE_BUILD_PARALLEL_LEVEL": JOBS, **variables})
    if done.returncode != 0:
        raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Routes(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)
        self.sources = shutil.copytree(ROOT, self.scratch / "sources",
                                       ignore=shutil.ignore_patterns("build", "build-*", ".*"))
        run(BASE / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip",
            self.scratch / "environment")
        self.python = self.scratch / "environment/bin/python"

    def install(self, what):
        """The sources are gone before the package is used."""
        run(self.python, "-m", "pip", "install", *OFFLINE, what)
        shutil.rmtree(self.sources)
        self.assertIn("338350", run(self.python, ROOT / "examples/python/squares.py"))

    def test_from_the_checkout_with_types_and_headers(self):
        self.install(self.sources)
        folder = run(self.python, "-c", "import gears; print(gears.get_include())").strip()
        self.assertTrue(Path(folder).is_relative_to(self.scratch))
        self.assertTrue((Path(folder) / "gears/reduce.cuh").exists())
        run(self.python, "-m", "mypy", "--strict", "--cache-dir", self.scratch / "cache",
            ROOT / "examples/python/squares.py")

    def test_from_a_git_url(self):
        git = ["git", "-C", self.sources, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in ["init"], ["add", "."], ["commit", "--message=all"]:
            run(*git, *step)
        self.install(f"git+file://{self.sources}")

    def test_from_a_wheel_that_passes_the_packages_tests(self):
        run(self.python, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "--wheel-dir", self.scratch,
            self.sources)
        self.install(next(self.scratch.glob("gears-*-abi3-*.whl")))
        for script in "arrays", "tasks", "native", "process", "programs":
            run(self.python, "-B", ROOT / f"tests/python/{script}.py",
                GEARS_TEST_NATIVE=str(BUILD / "tests/python/libtest_python_native.so"))


if __name__ == "__main__":
    if not shutil.which("micromamba"):
        print("skipped: the build back end comes from conda-forge, and there is no micromamba")
        sys.exit(77)
    if not (BASE / "bin/mypy").exists():
        run("micromamba", "create", "--yes", "--quiet", "--prefix", BASE, "--override-channels",
            "--channel", "conda-forge", *PACKAGES)
    unittest.main()

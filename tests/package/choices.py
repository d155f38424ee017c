"""What a user chooses when configuring a project: components, the MPI, nvcc and the GPU."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
NVCC = os.environ["GEARS_NVCC"]
MPI_COMPILER = os.environ["GEARS_MPICC"]
DEBIANS_MPIS = {"MPICH": shutil.which("mpicc.mpich"), "Open MPI": shutil.which("mpicc.openmpi")}
CHOICES = ["CUDACXX", "CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDAARCHS"]


def cmake(*arguments, **variables):
    """Returns what it printed, with CMake's line breaks taken out."""
    environment = {name: value for name, value in os.environ.items() if name not in CHOICES}
    done = subprocess.run(["cmake", *map(str, arguments)], stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.STDOUT, env={**environment, **variables})
    words = " ".join(done.stdout.split())
    if done.returncode != 0:
        raise AssertionError(words)
    return words


class ChoiceTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.scratch)
        self.folder = self.scratch / "build"

    def configure(self, project, *options, **variables):
        """As a first run does, but with what CMake has learned of the C compiler kept."""
        return cmake("-S", HERE / project, "-B", self.folder, "-U*CUDA*", "-UGEARS_*", "-UMPI*",
                     "-UOPTIONS", "-UPROPERTY", *options, **variables)


class InstalledTest(ChoiceTest):
    def setUp(self):
        super().setUp()
        cmake("--install", os.environ["GEARS_BUILD"], "--prefix", self.scratch / "prefix")

    def find(self, request, *options):
        output = self.configure("components", f"-DCMAKE_PREFIX_PATH={self.scratch / 'prefix'}",
                                f"-DREQUEST={request}", *options)
        return re.findall(r"has (?:component|target) (\S+) --", output)


class Components(InstalledTest):
    def test_an_unknown_one_fails_unless_it_is_optional(self):
        with self.assertRaisesRegex(AssertionError, "no component 'colour'"):
            self.find("COMPONENTS;shared;colour")
        self.assertEqual(self.find("COMPONENTS;gears;shared;OPTIONAL_COMPONENTS;colour"),
                         ["gears", "shared"])


class Mpi(InstalledTest):
    def test_only_the_family_that_it_was_built_with_is_taken(self):
        is_open_mpi = subprocess.run([MPI_COMPILER, "--showme:version"],
                                     capture_output=True).returncode == 0
        own, other = ("Open MPI", "MPICH") if is_open_mpi else ("MPICH", "Open MPI")
        self.assertEqual(self.find("COMPONENTS;mpi", f"-DMPI_C_COMPILER={DEBIANS_MPIS[own]}"),
                         ["mpi", "Gears::mpi"])
        wrong = f"-DMPI_C_COMPILER={DEBIANS_MPIS[other]}"
        with self.assertRaisesRegex(AssertionError, f"built with {own}, and this project has found "
                                    f"{other} .* set MPI_C_COMPILER to the mpicc of {own}"):
            self.find("COMPONENTS;mpi", wrong)
        self.assertEqual(self.find("OPTIONAL_COMPONENTS;mpi", wrong), [])


class Nvcc(ChoiceTest):
    def toolkit(self, name):
        """A folder whose nvcc notes its arguments, and hands them on to the real one."""
        nvcc = self.scratch / name / "bin/nvcc"
        nvcc.parent.mkdir(parents=True)
        nvcc.write_text(f'#!/bin/sh\necho "$@" >>"$0.log"\nexec "{NVCC}" "$@"\n')
        nvcc.chmod(0o755)
        return nvcc.parents[1]

    def test_each_way_to_choose_beats_all_that_follow_it(self):
        ways = [("-DGEARS_NVCC", "{}/bin/nvcc"), ("-DCMAKE_CUDA_COMPILER", "{}/bin/nvcc"),
                ("CUDACXX", "{}/bin/nvcc"), ("-DCUDAToolkit_ROOT", "{}"),
                ("CUDAToolkit_ROOT", "{}"), ("CUDA_HOME", "{}"), ("CUDA_PATH", "{}"),
                ("PATH", "{}/bin:" + os.environ["PATH"])]
        given = {name: form.format(self.toolkit(f"by {name}")) for name, form in ways}
        for name, _ in ways:
            options = [f"{key}={value}" for key, value in given.items() if key.startswith("-D")]
            variables = {key: value for key, value in given.items() if not key.startswith("-D")}
            self.assertIn(f"nvcc is '{self.scratch}/by {name}/bin/nvcc'",
                          self.configure("kernel", *options, **variables))
            del given[name]

    def test_path_beats_the_usual_place_though_cuda_home_names_that(self):
        own = self.toolkit("own") / "bin"
        self.assertIn(f"nvcc is '{own}/nvcc'", self.configure(
            "kernel", PATH=f"{own}:{os.environ['PATH']}", CUDA_HOME="/usr/local/cuda"))

    def test_cudacxx_compiles_the_kernel_with_its_options(self):
        nvcc = self.toolkit("own") / "bin/nvcc"
        self.configure("kernel", CUDACXX=f"{nvcc} -lineinfo")
        cmake("--build", self.folder)
        self.assertIn("-lineinfo --ptx", nvcc.with_suffix(".log").read_text())

    def test_a_choice_that_is_no_nvcc_is_named_and_passed_over(self):
        output = self.configure("kernel", "-DCMAKE_CUDA_COMPILER=cc", CUDACXX="/no/nvcc",
                                CUDAToolkit_ROOT=str(self.toolkit("own")))
        self.assertIn("CMAKE_CUDA_COMPILER is no nvcc", output)
        self.assertIn("CUDACXX is '/no/nvcc', and there is no such program", output)
        self.assertIn(f"nvcc is '{self.scratch}/own/bin/nvcc'", output)


class Architectures(ChoiceTest):
    def target(self, *options, **variables):
        """The architecture in the PTX that is built."""
        self.configure("kernel", f"-DGEARS_NVCC={NVCC}", *options, **variables)
        cmake("--build", self.folder)
        return self.target_in((self.folder / "gears_ptx/kernel/square_ptx.ptx").read_text())

    def target_in(self, ptx):
        return re.search(r"\.target sm_(\w+)", ptx)[1]

    def by_nvcc(self, *options):
        return subprocess.run([NVCC, *options], capture_output=True, text=True, check=True).stdout

    def test_the_ptx_is_for_the_oldest_of_a_list(self):
        for given, oldest in [("86", "86"), ("100;90-real;80-virtual", "80"), ("90a-real", "90a"),
                              ("90a;100", "90")]:
            self.assertEqual(self.target(f"-DCMAKE_CUDA_ARCHITECTURES={given}"), oldest)

    def test_the_words_mean_what_they_do_to_nvcc(self):
        source = HERE.parents[1] / "examples/minimal/square.cu"
        for word, options in [("OFF", []), ("native", ["-arch=native"])]:
            self.by_nvcc("--ptx", source, "-o", self.scratch / "own.ptx", *options)
            self.assertEqual(self.target(f"-DCMAKE_CUDA_ARCHITECTURES={word}", CUDAARCHS="86"),
                             self.target_in((self.scratch / "own.ptx").read_text()))
        oldest = min(re.findall(r"\d+", self.by_nvcc("--list-gpu-arch")), key=int)
        for word in ["all", "all-major"]:
            self.assertEqual(self.target(f"-DCMAKE_CUDA_ARCHITECTURES={word}"), oldest)

    def test_an_option_beats_the_property_the_variable_and_the_environment_in_turn(self):
        options = ["-DCMAKE_CUDA_ARCHITECTURES=86", "-DPROPERTY=87", "-DOPTIONS=-arch=sm_80"]
        for count, expected in enumerate(["90", "86", "87", "80"]):
            self.assertEqual(self.target(*options[:count], CUDAARCHS="90"), expected)

    def test_nonsense_is_refused(self):
        with self.assertRaisesRegex(AssertionError, "'sm_80' is no CUDA architecture"):
            self.target("-DCMAKE_CUDA_ARCHITECTURES=sm_80")


def reason_to_skip(name):
    if name == "Mpi" and not (MPI_COMPILER and all(DEBIANS_MPIS.values())):
        return "it needs a build with MPI, and Debian's libmpich-dev and libopenmpi-dev"
    if name in ["Nvcc", "Architectures"] and not NVCC:
        return "the build has no nvcc"
    return None


if __name__ == "__main__":
    if reason := reason_to_skip(sys.argv[1]):
        print("skipped:", reason)
        sys.exit(77)
    unittest.main()

"""Kernels from PTX, and arrays in device memory, on a GPU or on the driver's double.
GEARS_TEST_PTX names the PTX of tests/cuda/kernels.cu."""

import ctypes
import os
import time
import weakref
from pathlib import Path

import gears
import numpy as np
from gears import read, update, write
from support import RuntimeTest, append, fail, lack_of_gpu, main

PTX = Path(os.environ["GEARS_TEST_PTX"])


def kernel(name):
    return gears.Kernel(PTX.read_text(), name)


def launch_append(to, gear, digit):
    length = len(gear)
    to.launch(kernel("append"), (length + 63) // 64, 64, update(gear), length, length, length,
              np.int64(digit), 0)


def drive(name, *arguments):
    assert ctypes.CDLL("libcuda.so.1")[name](*arguments) == 0, name


class DeviceArray:
    """Of int64, from the driver itself. `ends` gets the calls that free it."""

    def __init__(self, ends, contents, **changes):
        self.size = ctypes.c_size_t(contents.nbytes)
        self.address, self.pinned, context = ctypes.c_uint64(), ctypes.c_void_p(), ctypes.c_void_p()
        drive("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        drive("cuCtxPushCurrent_v2", context)
        drive("cuMemAlloc_v2", ctypes.byref(self.address), self.size)
        drive("cuMemHostAlloc", ctypes.byref(self.pinned), self.size, 0)
        ends += [("cuMemFree_v2", self.address), ("cuMemFreeHost", self.pinned),
                 ("cuCtxPopCurrent_v2", ctypes.byref(context)), ("cuDevicePrimaryCtxRelease_v2", 0)]
        self.contents = contents
        ctypes.memmove(self.pinned, contents.ctypes.data, contents.nbytes)
        drive("cuMemcpyHtoDAsync_v2", self.address, self.pinned, self.size, None)
        self.__cuda_array_interface__ = {"shape": contents.shape, "typestr": "<i8", "version": 3,
                                         "data": (self.address.value, False), **changes}

    def download(self):
        drive("cuMemcpyDtoHAsync_v2", self.pinned, self.address, self.size, None)
        drive("cuStreamSynchronize", None)
        ctypes.memmove(self.contents.ctypes.data, self.pinned, self.contents.nbytes)
        return self.contents


class Kernels(RuntimeTest):
    def test_kernels_and_functions_take_turns_and_closing_brings_the_data_back(self):
        values = np.zeros(100, np.int64)
        with self.runtime.borrow(values) as gear:
            for part in gear.split(2):
                launch_append(self.runtime, part, 1)
            self.runtime.submit(append, update(gear), 2)
            launch_append(self.runtime, gear, 3)
        self.assert_equal(values, 123)
        self.assertEqual(self.runtime.describe_gpu()["launches"], 3)

    def test_recorded_kernels_become_a_cuda_graph(self):
        gear = self.runtime.borrow(np.zeros(100, np.int64))
        with self.runtime.record() as graph:
            launch_append(graph, gear, 1)
            launch_append(graph, gear, 2)
        for _ in range(3):
            self.runtime.replay(graph)
        self.assert_equal(gear.get(), 121212)
        self.assertGreater(self.runtime.describe_gpu()["graphs"], 0)

    def test_gears_on_the_gpu_keep_within_the_budget(self):
        with gears.Runtime(device_budget=3 << 20) as runtime:
            arrays = [runtime.borrow(np.zeros(1 << 17, np.int64)) for _ in range(5)]
            for gear in arrays:
                launch_append(runtime, gear, 7)
            runtime.wait()
            self.assertGreaterEqual(runtime.describe_gpu()["downloaded"], 2 << 20)  # by eviction
            self.assertEqual([gear.get()[0] for gear in arrays], [7] * 5)

    def test_a_bad_launch_names_its_cause(self):
        launch, number, trap = self.runtime.launch, self.number(), kernel("trap")
        for call, kind, words in [
                (["trap", 1, 1], TypeError, "gears.Kernel"), ([trap, -1, 1], ValueError, "grid"),
                ([trap, 1, (1, 1, 1, 1)], ValueError, "three"), ([trap, 1.5, 1], TypeError, "int"),
                ([trap, 1, 1, np.zeros(2), 1], TypeError, "borrow"),
                ([trap, 1, 1, number, 1], TypeError, "gears.read"),
                ([trap, 1, 1, *range(33)], ValueError, "at most 32"),
                ([gears.Kernel("", "trap"), 1, 1], gears.Error, "empty")]:
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, launch, *call)
        for call, words in [([trap, 1, 1, read(number)], "takes 2 parameters, and is given 1"),
                            ([trap, 1, 1, read(number), np.int32(1)], "8 bytes, and is given 4"),
                            ([kernel("none"), 1, 1], "finding it"),
                            ([gears.Kernel("no PTX", "trap"), 1, 1], "loading it")]:
            launch(*call)
            self.assertRaisesRegex(gears.Error, words, self.runtime.wait)
        launch(trap, 0, 1, read(number), 1)


class DeviceArrays(RuntimeTest):
    def setUp(self):
        self.ends = []
        self.addCleanup(lambda: [drive(*call) for call in self.ends])
        super().setUp()

    def test_kernels_use_the_memory_in_place_and_it_is_kept_until_they_end(self):
        array = DeviceArray(self.ends, np.arange(5))
        with self.runtime.borrow(array) as gear:
            launch_append(self.runtime, gear, 7)
        self.assert_equal(array.download(), [7, 17, 27, 37, 47])
        facts = self.runtime.describe_gpu()
        self.assertEqual(facts["uploaded"] + facts["downloaded"], 0)
        watch = weakref.ref(array)
        gear = self.runtime.borrow(array)
        gate = self.block(update(gear))
        del array, gear
        self.number().get()
        self.assertIsNotNone(watch())
        gate.set()
        self.runtime.wait()
        self.assertIsNone(watch())

    def test_a_python_function_and_an_acquire_get_copies_of_it(self):
        array = DeviceArray(self.ends, np.zeros((2, 4), np.int64))
        with self.runtime.borrow(array) as gear:
            tile = gear.tile(1, 2)[0][1]
            self.runtime.submit(np.copyto, write(tile), [[1, 2], [3, 4]])
            with self.runtime.acquire(update(gear[1:, 1:3])) as contents:
                append(contents, 5)
            self.assert_equal(tile.get(), [[1, 2], [35, 4]])
        self.assert_equal(array.download(), [[0, 0, 1, 2], [0, 5, 35, 4]])

    def test_its_tasks_may_submit_more_on_it_while_it_is_being_closed(self):
        array = DeviceArray(self.ends, np.arange(2))
        with self.runtime.borrow(array) as gear:
            self.runtime.submit(lambda _: (time.sleep(0.05), launch_append(self.runtime, gear, 7)),
                                read(gear))
        self.assert_equal(array.download(), [7, 17])

    def test_one_that_is_spoilt_or_cannot_be_a_gear_is_refused(self):
        array = DeviceArray(self.ends, np.arange(4))
        with self.assertRaisesRegex(gears.Error, "poisoned"), self.runtime.borrow(array) as gear:
            self.runtime.submit(fail, update(gear))
        self.assertRaises(KeyError, self.runtime.wait)
        self.runtime.borrow(array).close()
        address = array.address.value
        for changes, words in [({"strides": (-8,)}, "negative"), ({"mask": array}, "mask"),
                               ({"data": (0, False)}, "empty"),
                               ({"data": (address, True)}, "read-only")]:
            with self.assertRaisesRegex(ValueError, words):
                update(self.runtime.borrow(DeviceArray(self.ends, np.arange(4), **changes)))


if __name__ == "__main__":
    main(lack_of_gpu() if PTX.exists() else "there is no nvcc")

"""Functions of ctypes and of Numba as tasks. GEARS_TEST_NATIVE names the library of native.c."""

import ctypes
import gc
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int, c_int8, c_int16, c_int32
from ctypes import c_int64, c_long, c_size_t, c_uint16, c_uint64, c_void_p

import numpy as np
from gears import read, reduce, update, write
from support import RuntimeTest, main, need


def native(name, *kinds, loader=ctypes.CDLL):
    function = loader(os.environ["GEARS_TEST_NATIVE"])[name]
    function.argtypes = kinds
    return function


def scale_matrix():
    return native("scale_matrix", POINTER(c_double), c_int, c_size_t, c_float, c_long)


class Native(RuntimeTest):
    def test_a_matrix_is_a_pointer_and_a_stride(self):
        grid = self.runtime.borrow(np.ones((2, 6)))
        with self.runtime.record() as graph:
            graph.submit(scale_matrix(), update(grid.tile(1, 3)[0][1]), 2, 1.5, np.int64(2))
        gc.collect()
        self.runtime.replay(graph)
        self.runtime.replay(graph)
        self.assert_equal(grid.get(), [[1, 1, 2.25, 2.25, 1, 1]] * 2)

    def test_every_type_of_argument_arrives(self):
        function = native("list_arguments", c_void_p, c_int8, c_double, c_uint16, c_float, c_int32,
                          c_int64, c_char_p, c_uint64, c_bool, POINTER(c_int32), c_int16, c_float)
        seen = self.runtime.borrow(np.zeros(12))
        self.runtime.submit(function, reduce(seen), -1, 2.5, 65535, -4.5, -5, -2**40, b"A", 2**63,
                            True, read(self.number(10, np.int32)), c_int16(-11), 12)
        self.assert_equal(seen.get(), [-1, 2.5, 65535, -4.5, -5, -2**40, 65, 2**63, 1, 10, -11, 12])

    def test_it_runs_without_the_gil(self):
        """This thread keeps the GIL until the task has arrived too."""
        arrived, gate = c_int(), self.number()
        with self.runtime.acquire(update(gate)):
            self.runtime.submit(native("meet", c_void_p, c_void_p), ctypes.byref(arrived),
                                read(gate))
        native("meet", c_void_p, loader=ctypes.PyDLL)(ctypes.byref(arrived))
        self.runtime.wait()
        self.assertEqual(arrived.value, 2)

    def test_a_call_that_does_not_fit_is_refused(self):
        class Pair(ctypes.Structure):
            _fields_ = [("first", c_double), ("second", c_double)]

        untyped, returns_struct = native("meet"), native("meet")
        untyped.argtypes, returns_struct.restype = None, Pair
        grid = self.runtime.borrow(np.ones((2, 2)))
        singles = self.runtime.borrow(np.ones((2, 2), np.float32))
        for call, kind, words in [
                ([untyped], TypeError, "argtypes"), ([returns_struct], TypeError, "only pointers"),
                ([native("meet", Pair), Pair()], TypeError, "only pointers"),
                ([native("meet", loader=ctypes.PyDLL)], ValueError, "GIL"),
                ([ctypes.CFUNCTYPE(None)()], ValueError, "NULL"),
                ([scale_matrix(), update(grid), 2, 2, 1.0, 2], TypeError, "takes 5 .* given 6"),
                ([scale_matrix(), update(singles), 2, 1.0, 2], TypeError, "float32 cannot"),
                ([scale_matrix(), update(grid), -2, 1.0, 2], OverflowError, "-2 does not fit"),
                ([scale_matrix(), update(grid), 2, "x", 2], TypeError, "str"),
                ([native("meet", np.ctypeslib.ndpointer(np.float32)), read(self.number())],
                 TypeError, "int64 cannot"),
                ([native("meet", c_int), read(self.number())], TypeError, "cannot be passed"),
                ([native("meet", c_void_p, c_float), read(grid)], TypeError, "stride"),
                ([native("meet", c_void_p), np.zeros(1)], TypeError, "an access"),
                ([native("meet", c_void_p), grid], TypeError, "gears.read"),
                ([native("meet", *[c_float] * 9), *[0] * 9], TypeError, "at most 8")]:
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, self.runtime.submit, *call)

    def test_a_cfunc_of_numbas_is_native(self):
        numba = need("numba")

        @numba.cfunc("void(CPointer(float64), intp, float64)")
        def ramp(values, length, step):
            for index in range(length):
                values[index] = index * step

        values = self.runtime.borrow(np.zeros(5))
        for part in values.split(2):
            self.runtime.submit(ramp, write(part), len(part), 0.5)
        del ramp
        gc.collect()
        self.assertIn(list(values.get()), ([0, 0.5, 1, 0, 0.5], [0, 0.5, 0, 0.5, 1]))


if __name__ == "__main__":
    main()

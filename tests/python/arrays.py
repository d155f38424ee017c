"""Which arrays become gears, and their parts, views and ends."""

import array
import copy
import pickle
import random
import threading
import time
import weakref

import gears
import numpy as np
from gears import read, update, write
from numpy.lib.stride_tricks import as_strided
from support import RuntimeTest, append, fail, main


def fill(contents, value):
    contents[...] = value


class Borrowing(RuntimeTest):
    def test_a_task_sees_the_arrays_own_memory_with_its_type_and_shape(self):
        record = np.dtype([("mass", "f4"), ("place", "f8", 3)])
        big = np.zeros((6, 8))
        for given in [np.zeros(()), np.zeros(5, "u1"), np.zeros((2, 3), ">f4"), np.zeros(3, record),
                      np.zeros((2, 3, 4), complex), big[1::2, 2:5], np.zeros((4, 1))[::2],
                      np.zeros(2, "M8[s]"), np.zeros((1, 3), order="F")]:
            seen = []
            with self.subTest(given), self.runtime.borrow(given) as gear:
                self.runtime.submit(seen.append, update(gear))
                self.assertEqual((gear.shape, gear.dtype), (given.shape, given.dtype))
                self.runtime.wait()
                self.assertEqual(seen[0].__array_interface__["data"],
                                 given.__array_interface__["data"])
                self.assertEqual((seen[0].shape, seen[0].dtype), (given.shape, given.dtype))

    def test_empty_arrays_buffers_and_dlpack_will_do(self):
        class Foreign:
            def __dlpack__(self, **options):
                return np.arange(3).__dlpack__(**options)

        self.assertEqual(self.runtime.borrow(np.zeros((0, 3))).get().shape, (0, 3))
        self.assert_equal(self.runtime.borrow(Foreign()).get(), [0, 1, 2])
        numbers = array.array("i", [1, 2])
        with self.runtime.borrow(numbers) as gear:
            self.runtime.submit(append, update(gear), 5)
        self.assertEqual(list(numbers), [15, 25])

    def test_what_cannot_be_a_gear_is_refused_with_the_cause(self):
        matrix = np.zeros((4, 4))
        for given, words in [
                (matrix[::-1], "negative stride"), (matrix[0, ::-1], "negative stride"),
                (np.zeros(2, object), "Python objects"), (np.zeros(2, "i4,O"), "Python objects"),
                (matrix.T, "Fortran"), (matrix[:, 0], "not adjacent"),
                (np.zeros((2, 2, 4))[..., :2], "not adjacent"),
                (np.broadcast_to(matrix[0], (3, 4)), "broadcasting"),
                (as_strided(matrix, (3, 4), (8, 8)), "rows overlap"),
                (np.zeros(17, "u1")[1:].view("f8"), "not aligned"),
                (np.zeros((2, 2, 0)), "no bytes"), (np.ma.array([1, 2], mask=[0, 1]), "mask")]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                self.runtime.borrow(given)
        for given in [1, 2], 3.0, np.float64(3), None:
            with self.assertRaisesRegex(TypeError, "no memory to borrow"):
                self.runtime.borrow(given)

    def test_memory_that_is_a_gear_already_is_refused_until_that_is_closed(self):
        values = np.zeros(8)
        first = self.runtime.borrow(values, "first")
        with self.assertRaisesRegex(gears.Error, "overlaps gear 'first'"):
            self.runtime.borrow(values[2:])
        self.runtime.submit(fill, write(first), 3)
        first.close()
        self.assertEqual(values[7], 3)
        self.assertEqual(len(self.runtime.borrow(values[2:])), 6)

    def test_a_task_that_changes_its_view_changes_no_other(self):
        gear = self.runtime.borrow(np.zeros(2))
        self.runtime.submit(lambda contents: contents.setflags(write=False), update(gear))
        self.runtime.submit(fill, write(gear), 1)
        self.assert_equal(gear.get(), [1, 1])

    def test_a_read_only_array_or_access_cannot_be_written(self):
        fixed = self.runtime.borrow(b"abc")
        for access in write, update, gears.commute:
            with self.assertRaisesRegex(ValueError, "read-only"):
                access(fixed)
        self.assert_equal(fixed.get(), [97, 98, 99])
        self.runtime.submit(fill, read(self.number()), 1)
        with self.assertRaisesRegex(ValueError, "read-only"):
            self.runtime.wait()

    def test_an_array_lives_until_its_tasks_have_ended_and_no_longer(self):
        values = np.zeros(4)
        watch = weakref.ref(values)
        gate = self.block(update(self.runtime.borrow(values).split(2)[0]))
        del values
        self.runtime.borrow(np.zeros(1)).get()
        self.assertIsNotNone(watch())
        gate.set()
        self.runtime.wait()
        self.assertIsNone(watch())

    def test_closing_tells_of_contents_that_a_failure_has_spoilt(self):
        values = np.zeros(2)
        with self.assertRaisesRegex(gears.Error, "poisoned") as caught:
            with self.runtime.borrow(values) as gear:
                self.runtime.submit(fail, update(gear))
        self.assertIsInstance(caught.exception.__cause__, KeyError)
        self.assertRaises(KeyError, self.runtime.wait)
        self.runtime.borrow(values).close()


class Cutting(RuntimeTest):
    def test_parts_and_views_of_any_shape_agree_with_numpy(self):
        chance = random.Random(1)
        for _ in range(60):
            shape = [chance.randint(8, 12) for _ in range(chance.randint(1, 3))]
            expected = np.zeros(shape, np.int64)
            whole = self.runtime.borrow(expected.copy())
            parts = whole.split(chance.randint(1, 4))
            if len(shape) > 1:
                parts += [tile for row in parts.pop().tile(2, 3) for tile in row]
            for digit in range(1, 9):
                gear = chance.choice(parts)
                wanted = expected[gear.slices]
                if chance.random() < 0.5:
                    gear, wanted = chance.choice([(gear, wanted), (whole, expected)])
                    index = tuple(slice(chance.randrange(-n, n), None) for n in wanted.shape[:2])
                    gear, wanted = gear[index], wanted[index]
                self.assertEqual(gear.shape, wanted.shape)
                self.runtime.submit(append, update(gear), digit)
                append(wanted, digit)
            self.assert_equal(whole.get(), expected)

    def test_an_unsplit_ends_the_parts_and_not_the_views(self):
        whole = self.runtime.borrow(np.zeros((4, 4)))
        part = whole.split(2)[1]
        inner, view = part.split(2)[0], part[:1]
        self.runtime.submit(fill, write(inner), 1)
        whole.unsplit()
        self.runtime.submit(fill, write(whole.tile(1, 2)[0][1]), 2)
        self.assert_equal(view.get(), [[1, 1, 2, 2]])
        for dead in part, inner:
            for use in dead.get, dead.unsplit, lambda: dead.split(2), lambda: dead[:1]:
                self.assertRaisesRegex(ValueError, "unsplit", use)

    def test_bad_cuts_name_their_cause(self):
        vector, value = self.runtime.borrow(np.zeros(4)), self.number()
        parts = vector.split(2)
        for use, kind, words in [
                (lambda: vector.split(0), ValueError, "from 1 to"),
                (lambda: vector.split(1 << 40), ValueError, "from 1 to"),
                (lambda: vector.split(3), gears.Error, "split"),
                (lambda: vector.tile(1, 2), ValueError, "only a matrix"),
                (lambda: value.split(1), ValueError, "single value"),
                (lambda: vector[1], TypeError, "slice"), (lambda: vector[::2], TypeError, "step"),
                (lambda: vector[:, :], TypeError, "axes"),
                (lambda: vector[3:1], gears.Error, "empty"),
                (lambda: vector[:1].split(1), gears.Error, "view"),
                (parts[0].close, ValueError, "the whole"),
                (lambda: np.asarray(vector), TypeError, "get()"),
                (lambda: copy.copy(vector), TypeError, "copied"),
                (lambda: pickle.dumps(vector), TypeError, "pickled")]:
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, use)


class Acquiring(RuntimeTest):
    def test_an_acquire_is_ordered_as_a_task_is(self):
        number = self.number()
        self.runtime.submit(append, update(number), 1)
        with self.runtime.acquire(update(number)) as contents:
            self.runtime.submit(append, update(number), 3)
            append(contents, 2)
            self.assertRaisesRegex(ValueError, "is acquired", number.unsplit)
        self.assertEqual(number.get(), 123)

    def test_a_long_acquire_keeps_its_place(self):
        number = self.number()

        def step(contents):
            time.sleep(0.05)
            contents += 1
            if contents < 4:
                self.runtime.submit(step, update(number))

        self.runtime.submit(step, update(number))
        self.assertEqual(number.get(), 1)
        self.runtime.wait()

    def test_to_end_an_acquisition_on_another_thread_is_an_error_and_no_hang(self):
        with self.assertRaisesRegex(gears.Error, "has not acq"), gears.Runtime(1) as runtime:
            number = runtime.borrow(np.zeros(()))
            held = runtime.acquire(update(number))
            thread = threading.Thread(target=held.__enter__)
            thread.start()
            thread.join()
            runtime.submit(append, update(number), 1)
            held.__exit__(None, None, None)

    def test_a_deadlock_is_reported_and_a_timeout_leaves_the_tasks_pending(self):
        number = self.number()
        with self.runtime.acquire(update(number)):
            self.runtime.submit(append, update(number), 1)
            self.assertRaisesRegex(gears.Error, "never end(.|\n)*'append'", self.runtime.wait)
            self.assertRaisesRegex(gears.Error, "never end", number.get)
        gate = self.block(update(number))
        self.assertRaises(TimeoutError, self.runtime.wait, 0.03)
        with self.assertRaises(TimeoutError), self.runtime.acquire(read(number), 0):
            pass
        gate.set()
        self.assertEqual(number.get(), 1)


if __name__ == "__main__":
    main()

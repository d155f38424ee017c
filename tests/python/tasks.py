"""Python functions as tasks: their arguments, failures, reductions and graphs."""

import asyncio
import functools
import sys
import threading
import traceback
import weakref

import gears
import numpy as np
from gears import commute, read, reduce, update, write
from support import RuntimeTest, append, fail, main


class Token:
    """Something to watch the end of."""


class Submitting(RuntimeTest):
    def test_any_callable_is_a_task_with_any_arguments(self):
        number, other = self.number(), self.number(5)
        self.runtime.submit(append, update(number), 1)
        self.runtime.submit(functools.partial(append, digit=2), commute(number))
        self.runtime.submit(np.add, read(number), read(other), write(other))
        many = [self.number(1) for _ in range(40)]
        self.runtime.submit(lambda to, *terms: append(to, sum(terms)), update(other),
                            *map(read, many))
        self.assertEqual((number.get(), other.get(), self.runtime.workers), (12, 210, 2))

    def test_tasks_run_side_by_side_and_each_worker_keeps_its_locals(self):
        meeting, local, counts = threading.Barrier(2), threading.local(), []

        def count():
            meeting.wait(60)
            local.count = getattr(local, "count", 0) + 1
            counts.append(local.count)

        for _ in range(2):
            self.runtime.submit(count)
            self.runtime.submit(count)
            self.runtime.wait()
        self.assertEqual(counts, [1, 1, 2, 2])

    def test_priorities_and_precedences_order_ready_tasks(self):
        order, has_begun, gate = [], threading.Event(), threading.Event()
        with gears.Runtime(1) as runtime:
            runtime.submit(lambda: (has_begun.set(), gate.wait()))
            has_begun.wait()
            runtime.submit(order.append, "d", priority=-1)
            runtime.submit(order.append, "c", precedence=1)
            runtime.submit(order.append, "b", precedence=2)
            runtime.submit(order.append, "a", priority=1)
            runtime.submit(gate.set, blocking=True)
        self.assertEqual(order, list("abcd"))

    def test_a_task_may_submit_but_not_wait_or_close(self):
        number = self.number()
        self.runtime.submit(lambda: self.runtime.submit(append, update(number), 7))
        self.runtime.wait()
        for call in self.runtime.wait, self.runtime.close, number.get, number.close, gears.Runtime:
            self.runtime.submit(call)
            self.assertRaisesRegex(gears.Error, "a task must not", self.runtime.wait)
        self.assertEqual(number.get(), 7)

    def test_mistakes_name_their_cause(self):
        submit, number = self.runtime.submit, self.number()
        with gears.Runtime(1) as other:
            self.assertRaisesRegex(gears.Error, "runtime", other.submit, print, read(number))
        for use, kind, words in [
                (lambda: submit(append, number, 1), TypeError, "gears.read"),
                (lambda: submit(print, [read(number)]), TypeError, "in a list"),
                (lambda: submit(lambda: (yield)), TypeError, "generator"),
                (lambda: submit(functools.partial(asyncio.sleep, 0)), TypeError, "async"),
                (lambda: gears.Access(number, 32, 8), ValueError, "no reduction 8"),
                (lambda: submit(None), TypeError, "is a function"),
                (lambda: read(np.zeros(1)), TypeError, "borrow"),
                (lambda: self.runtime.acquire(number).__enter__(), TypeError, "gears.read"),
                (lambda: submit(print, priority=2), gears.Error, "priority 2"),
                (lambda: submit(print, precedence=-1), ValueError, "negative"),
                (lambda: other.submit(print), ValueError, "runtime is closed"),
                (lambda: gears.Runtime(0), ValueError, "at least 1"),
                (lambda: gears.Runtime(10**6), gears.Error, "workers"),
                (lambda: reduce(number, "product"), ValueError, "no reduction 'product'"),
                (lambda: reduce(number, max), ValueError, "they are 'sum', 'min'"),
                (lambda: reduce(self.number(0, "i2")), ValueError, "of int16"),
                (lambda: reduce(self.number(0, ">f8")), ValueError, "no reduction")]:
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, use)


class Failing(RuntimeTest):
    def test_the_earliest_exception_comes_back_with_its_traceback(self):
        gate, number = threading.Event(), self.number()

        def divide(_):
            gate.wait()
            return 1 / 0

        self.runtime.submit(divide, update(number))
        self.runtime.submit(append, update(number), 1)
        self.runtime.submit(lambda: (gate.set(), fail()))
        try:
            self.runtime.wait()
        except ZeroDivisionError:
            self.assertRegex(traceback.format_exc(), "in divide\n *return 1 / 0")
        else:
            self.fail("nothing was raised")
        self.assertRaisesRegex(gears.Error, "divide' failed: ZeroDivisionError", number.get)
        self.runtime.submit(np.copyto, write(number), 4)
        self.assertEqual(number.get(), 4)

    def test_any_exception_will_do_and_leaving_the_runtime_raises_it(self):
        class Unprintable(BaseException):
            def __repr__(self):
                raise self

        def throw(error):
            raise error

        for error in Unprintable(), SystemExit(3), ValueError("é" * 5000):
            with self.assertRaises(BaseException) as caught, gears.Runtime(1) as runtime:
                number = runtime.borrow(np.zeros(1))
                runtime.submit(lambda _: throw(error), update(number))
                self.assertRaises(gears.Error, number.get)
            self.assertIs(caught.exception, error)

    def test_a_tasks_exception_does_not_replace_one_that_is_leaving(self):
        with self.assertRaises(KeyError), gears.Runtime(1) as runtime:
            number = runtime.borrow(np.zeros(1))
            runtime.submit(sys.exit, update(number))
            self.assertRaises(gears.Error, number.get)
            fail()
        self.assertRaisesRegex(ValueError, "runtime is closed", runtime.wait)

    def test_what_a_task_keeps_is_let_go_however_it_ends(self):
        watches = []

        def submit(function, *arguments):
            token = Token()
            watches.append(weakref.ref(token))
            self.runtime.submit(function, *arguments, token)

        number = self.number()
        submit(lambda _: None)
        self.runtime.submit(fail, write(number))
        submit(fail)
        submit(print, read(number))
        self.assertRaises(KeyError, self.runtime.wait)
        self.runtime.cancel()
        submit(print)
        with self.assertRaisesRegex(gears.Error, "cancelled") as caught:
            self.runtime.wait()
        self.assertEqual((caught.exception.status, [watch() for watch in watches]),
                         (-7, [None] * 4))


class Reducing(RuntimeTest):
    def test_each_operation_combines_with_the_earlier_contents(self):
        grid = self.runtime.borrow(np.full((2, 4), 5, np.float32))
        tile = grid.tile(1, 2)[0][1]
        least, most = self.number(3, "u4"), self.number(-9)

        def contribute(index, total, low, own, high):
            total += [[index, 0], [0, 1]]
            low[...] = min(low, index + 1)
            high[...] = max(high, own + index)

        for index in range(10):
            self.runtime.submit(contribute, index, reduce(tile), reduce(least, "min"),
                                read(self.number(-20)), reduce(most, "max"))
        self.assert_equal(grid.get(), [[5, 5, 50, 5], [5, 5, 5, 15]])
        self.assertEqual((least.get(), most.get()), (1, -9))

    def test_a_sum_has_the_same_bits_on_any_workers(self):
        terms = np.random.default_rng(1).normal(size=300) * 10.0 ** (np.arange(300) % 17)
        sums = set()
        for workers in 1, 2, 5:
            with gears.Runtime(workers) as runtime:
                total = runtime.borrow(np.zeros(()))
                for term in terms:
                    runtime.submit(np.copyto, reduce(total), term)
                sums.add(float(total.get()))
        self.assertEqual(len(sums), 1)
        self.assertAlmostEqual(sums.pop() / terms.sum(), 1)


class Recording(RuntimeTest):
    def test_a_graph_replays_and_loops(self):
        number, goes_on = self.number(), self.number(0, np.int32)
        with self.runtime.record() as graph:
            graph.submit(append, update(number), read(self.number(1)))
            graph.submit(np.less, read(number), 10**5, write(goes_on))
        self.assertEqual(number.get(), 0)
        self.runtime.replay(graph)
        self.runtime.replay_while(graph, goes_on, 2)
        self.assertEqual(number.get(), 111)
        self.runtime.replay_while(graph, goes_on, 99)
        self.assertEqual(number.get(), 111111)
        self.assertRaisesRegex(TypeError, "not float32", self.runtime.replay_while, graph,
                               self.number(0, np.float32), 1)

    def test_a_graph_keeps_its_tasks_until_its_last_replay_has_ended(self):
        token, number = Token(), self.number()
        watch = weakref.ref(token)
        with self.runtime.record() as graph:
            graph.submit(lambda contents, _: append(contents, 1), update(number), token)
        gate = self.block(update(number))
        self.runtime.replay(graph)
        del graph, token
        self.number().get()
        self.assertIsNotNone(watch())
        gate.set()
        self.runtime.wait()
        self.assertEqual((number.get(), watch()), (1, None))

    def test_closing_a_graph_frees_the_object_whose_methods_it_has(self):
        token = Token()
        with self.runtime.record() as token.graph:
            token.graph.submit(token.__repr__)
        token.graph.close()
        self.assertRaisesRegex(ValueError, "graph is closed", self.runtime.replay, token.graph)
        watch = weakref.ref(token)
        del token
        self.assertIsNone(watch())

    def test_a_graph_is_refused_before_its_end_and_once_it_is_stale(self):
        number = self.number()
        with self.runtime.record() as graph:
            graph.submit(fail, update(number))
            self.assertRaisesRegex(ValueError, "being recorded", self.runtime.replay, graph)
        self.assertRaisesRegex(ValueError, "recording has ended", graph.submit, print)
        with gears.Runtime(1) as other:
            self.assertRaisesRegex(gears.Error, "runtime", other.replay, graph)
        self.runtime.replay(graph)
        self.assertRaises(KeyError, self.runtime.wait)
        self.assertRaises(gears.Error, number.close)
        self.assertRaisesRegex(gears.Error, "destroyed", self.runtime.replay, graph)


if __name__ == "__main__":
    main()

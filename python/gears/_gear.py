"""Gears, their parts and views, and the accesses that tasks declare.

A gear on the host is always the memory of a NumPy array, and a task gets a view of that. Memory
that the library owns is only ever copied. So no array that a task has kept can dangle."""

import math
import operator
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Any, Literal

import numpy as np

from . import _native
from ._error import SKIPPED, Error
from ._memory import Array, Memory, current_stream

READ, WRITE, UPDATE, ORDER_ONLY, COMMUTE, REDUCE = 1, 2, 3, 4, 19, 32  # as in <gears/gear.h>
FOREVER = -1
MOST_PARTS = 1 << 20
MOST_DEPTH = 100


class Gear:
    """An array whose users the runtime orders, or a part or a view of one. `Runtime.borrow` makes
    it. It is destroyed, after its tasks, once nothing refers to it."""

    __module__ = "gears"
    __slots__ = ("_handle", "_root", "_memory", "_depth", "_slices", "_shape", "_views",
                 "__weakref__")

    def __init__(self, handle: _native.Handle, root: _native.Handle, memory: Memory,
                 depth: int) -> None:
        self._handle = handle
        self._root = root
        self._memory = memory  # of the root
        self._depth = depth  # of splits; -1 for a view
        row, column, rows, columns = _native.region_of(handle)
        both = slice(row, row + rows), slice(column, column + columns)
        axes = min(len(memory.shape), 2)
        self._slices = both[2 - axes:]
        self._shape = (rows, columns)[2 - axes:] + memory.shape[2:]
        self._views: tuple[Array | None, Array | None] = None, None  # to read, and to write
        if not memory.is_on_device:
            for_reading = memory.owner[(*self._slices, ...)]
            for_reading.flags.writeable = False
            self._views = for_reading, memory.owner[(*self._slices, ...)]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._memory.dtype

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where it lies in the array that was borrowed: that is `array[gear.slices]`."""
        return self._slices

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a gear of a single value has no length")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<gears.Gear of {self.dtype}, shape {self._shape}>"

    def __reduce__(self) -> str:
        raise TypeError("a gear cannot be copied or pickled: get() copies its contents")

    def __array__(self, *arguments: object, **options: object) -> Array:
        raise TypeError("a gear is no array: get() copies its contents")

    def _cut(self, down: int, across: int) -> list["Gear"]:
        if min(operator.index(down), operator.index(across)) < 1 or down * across > MOST_PARTS:
            raise ValueError(f"a split makes from 1 to {MOST_PARTS} parts")
        if self._depth >= MOST_DEPTH:
            raise ValueError(f"parts are nested at most {MOST_DEPTH} deep")
        return [Gear(part, self._root, self._memory, self._depth + 1)
                for part in _native.tile(self._handle, down, across)]

    def split(self, count: int) -> list["Gear"]:
        """Cuts it along its first axis, into parts whose lengths differ by at most one. Using the
        whole is using every part."""
        if not self._shape:
            raise ValueError("a single value cannot be split")
        return self._cut(1, count) if len(self._shape) == 1 else self._cut(count, 1)

    def tile(self, down: int, across: int) -> list[list["Gear"]]:
        """Cuts it along its first two axes. The result is a list of rows of tiles."""
        if len(self._shape) < 2:
            raise ValueError("only a matrix has tiles: a vector can be split")
        parts = self._cut(down, across)
        return [parts[first:first + across] for first in range(0, len(parts), across)]

    def unsplit(self) -> None:
        """Ends its parts, after their tasks, so that it can be cut another way."""
        _native.unsplit(self._handle)

    def __getitem__(self, index: slice | tuple[slice, ...]) -> "Gear":
        """A view: a rectangle that may overlap parts and other views, as `grid[7:17, :9]`."""
        given = index if isinstance(index, tuple) else (index,)
        if not 0 < len(given) <= len(self._slices) or not all(
                isinstance(each, slice) and each.step in (None, 1) for each in given):
            raise TypeError("a view takes a slice with no step, for one or both of the first two "
                            "axes; get() gives the elements")
        ranges = [range(own.start, own.stop) for own in self._slices]
        ranges[:len(given)] = [own[each] for own, each in zip(ranges, given)]
        rows, columns = (range(1), *ranges)[-2:]
        _native.region_of(self._handle)  # it must be valid, and not only its root
        handle = _native.view(self._root, (rows.start, columns.start, len(rows), len(columns)))
        return Gear(handle, self._root, self._memory, -1)

    def get(self) -> Array:
        """Waits for the tasks that write it, and returns a copy of its contents on the host."""
        with acquire(read(self)) as contents:
            return contents.copy()

    def close(self) -> None:
        """Gives the array back with its last contents, and ends the gear and its parts. It raises
        an Error if a failure has spoilt those contents.

        For an array on the host it waits for the gear's tasks. For one on a GPU it waits only until
        they are sent, and what goes on the array's current stream from now on follows them."""
        if not self._handle.is_valid:
            return
        if self._depth > 0:
            raise ValueError("a part is not closed by itself: close or unsplit the whole")
        if self._depth < 0:
            _native.discard(self._handle)
            return
        try:
            self._give_back()
        except Error as error:
            if error.status == SKIPPED:
                _native.wait(_native.destroy(self._handle), FOREVER)
            raise

    def _give_back(self) -> None:
        """Until its tasks have ended the gear stays open, since they may submit others on it."""
        with _native.acquisition(self._handle, UPDATE | ORDER_ONLY, FOREVER, None, None):
            pass
        if self._memory.is_on_device:
            _native.return_on_stream(self._handle, current_stream(self._memory.owner))
        else:
            _native.wait(_native.destroy(self._handle), FOREVER)

    def __enter__(self) -> "Gear":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        """It closes the gear, but waits for nothing if an exception is leaving."""
        if error is None:
            self.close()
        elif self._handle.is_valid and self._depth <= 0:
            _native.discard(self._handle)


class Access:
    """What a task does with a gear. `read`, `write`, `update`, `commute` and `reduce` make one."""

    __module__ = "gears"
    __slots__ = ("_gear", "_use", "_view")

    def __init__(self, gear: Gear, mode: int, operation: str = "") -> None:
        if not isinstance(gear, Gear):
            raise TypeError(f"a {type(gear).__name__} is no gear: Runtime.borrow makes one")
        if mode != READ and not gear._memory.is_writable:
            raise ValueError("the array is read-only, so its gear can only be read")
        self._gear = gear
        # What a Python function gets a view of; with None it gets a copy of the library's memory.
        if mode in (READ, WRITE, UPDATE, COMMUTE):
            self._use = gear._handle, mode, 0
            self._view = gear._views[mode != READ]
        else:
            self._use = gear._handle, REDUCE, _operator_for(operation, gear.dtype)
            self._view = None


def _operator_for(operation: str, dtype: np.dtype[Any]) -> int:
    may_exist = isinstance(operation, str) and dtype.isnative
    key = _native.find_operator(operation, dtype.kind, dtype.itemsize) if may_exist else 0
    if not key:
        raise ValueError(f"there is no reduction {operation!r} of {dtype}: they are 'sum', 'min' "
                         "and 'max', of integers and floats of 32 and 64 bits")
    return key


def read(gear: Gear) -> Access:
    """The task does not change the gear, and its array is read-only."""
    return Access(gear, READ)


def write(gear: Gear) -> Access:
    """The task overwrites all of the gear, and reads none of it."""
    return Access(gear, WRITE)


def update(gear: Gear) -> Access:
    """The task reads the gear and changes it."""
    return Access(gear, UPDATE)


def commute(gear: Gear) -> Access:
    """An update that may change places with those of its kind."""
    return Access(gear, COMMUTE)


def reduce(gear: Gear, operation: Literal["sum", "min", "max"] = "sum") -> Access:
    """The task gets an accumulator of the gear's shape, which starts at the operation's identity.
    Such tasks run together, and their accumulators are combined into the gear in a fixed order."""
    return Access(gear, REDUCE, operation)


class CopyMaker:
    """For an access that has no view: makes arrays of Python's own, for copies of the library's
    memory. It does not keep the gear, whose end is to be ordered when the user drops it."""

    def __init__(self, access: Access) -> None:
        self._dtype, self._shape = access._gear.dtype, access._gear.shape
        self.is_written = access._use[1] != READ

    def make(self) -> tuple[Array, bytearray]:
        copy = bytearray(math.prod(self._shape) * self._dtype.itemsize)
        array = np.frombuffer(copy, self._dtype).reshape(self._shape)
        array.flags.writeable = self.is_written
        return array, copy


def milliseconds(timeout: float | None) -> int:
    if timeout is None or timeout > 1e12:
        return FOREVER
    return max(0, math.ceil(1000 * timeout))


def acquire(access: Access, timeout: float | None = None) -> AbstractContextManager[Array]:
    if not isinstance(access, Access):
        raise TypeError("say what is done with the gear: acquire(gears.read(gear)), or the like")
    handle, mode, _ = access._use
    view = access._view
    array, copy = CopyMaker(access).make() if view is None else (view.view(), None)
    return _native.acquisition(handle, mode, milliseconds(timeout), array, copy)

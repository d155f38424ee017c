"""Turns a function and its arguments into a task for the CPU."""

import ctypes
import functools
import inspect
import struct
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from . import _native
from ._gear import Access, CopyMaker, Gear

# A process has ids for 65,535 segments. So functions share one for each name, and beyond this many
# names they share one in all.
MOST_NAMES = 1000
_segments: dict[tuple[str, bool], object] = {}

SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
SUSPENDING_KINDS = (inspect.isgeneratorfunction, inspect.iscoroutinefunction,
                    inspect.isasyncgenfunction)


# A segment; its accesses; what is kept alive until the task has ended; and its frame, which is
# empty for a Python function, and then points to what is kept.
Task = tuple[object, list[tuple[_native.Handle, int, int]], object, bytes]


def _segment_for(function: object, is_native: bool) -> object:
    if type(function) is FunctionType and (known := _segments.get((function.__qualname__, False))):
        return known
    named = function.func if isinstance(function, functools.partial) else function
    name = getattr(named, "__qualname__", None) or getattr(named, "__name__", None)
    key = name if isinstance(name, str) else type(named).__qualname__, is_native
    if len(_segments) >= MOST_NAMES and key not in _segments:
        key = "function", is_native
    if key not in _segments:
        _segments.setdefault(key, _native.cpu_segment(*key))  # another thread may have made one
    return _segments[key]


def refuse_bare_gear() -> TypeError:
    return TypeError("say what the task does with each gear: gears.read(gear), or the like")


# ---- Python functions.

def _call_with_copies(function: Callable[..., object], given: list[object],
                      makers: list[tuple[int, int, CopyMaker]]) -> None:
    """Each maker comes with its position among the arguments, and its slot."""
    values = given.copy()  # replays share it
    written = []
    for position, slot, maker in makers:
        values[position], copy = maker.make()
        _native.copy_slot(slot, copy, False)
        written += [(slot, copy)] * maker.is_written
    function(*values)
    for slot, copy in written:
        _native.copy_slot(slot, copy, True)


def _check_plain_argument(argument: object) -> None:
    if isinstance(argument, Gear):
        raise refuse_bare_gear()
    if isinstance(argument, (list, tuple)) and argument and isinstance(argument[0], Access):
        raise TypeError("accesses in a list order nothing: pass them as *accesses")


def _python_task(function: Callable[..., object], arguments: Sequence[object]) -> Task:
    uses: list[tuple[_native.Handle, int, int]] = []
    values: list[object] = []
    makers = []
    for argument in arguments:
        if isinstance(argument, Access):
            view = argument._view
            if view is None:
                makers.append((len(values), len(uses), CopyMaker(argument)))
            uses.append(argument._use)
            values.append(None if view is None else view.view())  # its own, to reshape if it likes
        else:
            _check_plain_argument(argument)
            values.append(argument)
    call = (_call_with_copies, (function, values, makers)) if makers else (function, (*values,))
    return _segment_for(function, False), uses, call, b""


# ---- Native functions. python/native/segment.c has the frame, and says why it is so.

MOST_REALS = 8
MOST_WORDS = 24
AS_GIVEN, POINTER, STRIDE = range(3)
NEEDS_GIL = 4  # among a ctypes function's flags
INTEGERS = "?bBhHiIlLqQ"  # as ctypes names its types
_ForeignFunction = ctypes.CFUNCTYPE(None).__mro__[1]


def _code_of(kind: Any) -> str:
    """The letter of a simple type of ctypes. It is P for any pointer, and empty for the rest."""
    code = getattr(kind, "_type_", None)
    if issubclass(kind, (ctypes._Pointer, _ForeignFunction)) or code in ("z", "P"):
        return "P"
    is_number = issubclass(kind, ctypes._SimpleCData) and code in tuple(INTEGERS + "fd")
    return str(code) if is_number else ""


def _parameters_of(function: Any) -> Sequence[Any]:
    kinds = function.argtypes
    if kinds is None:
        raise TypeError("set the argtypes of a native function")
    if not all(isinstance(kind, type) and _code_of(kind)
               for kind in (*kinds, function.restype or ctypes.c_int)):
        raise TypeError("a native function takes and returns only pointers, integers, floats and "
                        "doubles")
    if function._flags_ & NEEDS_GIL or not function:
        raise ValueError("the native function is NULL, or needs the GIL")
    return list(kinds)


def _expand(arguments: Sequence[object]) -> Iterator[tuple[int, Any, int]]:
    """For each parameter: its source, its argument, and its slot. A matrix takes two."""
    slot = 0
    for argument in arguments:
        if not isinstance(argument, Access):
            yield AS_GIVEN, argument, 0
            continue
        yield POINTER, argument, slot
        if len(argument._gear.shape) > 1:
            yield STRIDE, argument, slot
        slot += 1


def _check_access(kind: Any, source: int, gear: Gear) -> None:
    code = _code_of(kind)
    if source == STRIDE and code not in INTEGERS:
        raise TypeError("a matrix is passed as a pointer, and then its stride as an integer")
    # The second is that of NumPy's ndpointer.
    element = kind._type_ if issubclass(kind, ctypes._Pointer) else getattr(kind, "_dtype_", None)
    is_other_type = element is not None and np.dtype(element) != gear.dtype
    if source == POINTER and (code != "P" or is_other_type):
        raise TypeError(f"a gear of {gear.dtype} cannot be passed as {kind.__name__}")


def _word_of(kind: Any, value: Any) -> int:
    if _code_of(kind) != "P":
        if kind(value).value != value:
            raise OverflowError(f"{value} does not fit in {kind.__name__}")
        return int(value) % (1 << 64)
    if isinstance(value, (str, np.ndarray)):
        raise TypeError("a pointer is an access to a gear, an object of ctypes, bytes or None")
    return ctypes.cast(value, ctypes.c_void_p).value or 0


def _pack_call(function: Any, arguments: Sequence[object]) -> bytes:
    kinds = _parameters_of(function)
    given = list(_expand(arguments))
    if len(given) != len(kinds):
        raise TypeError(f"the native function takes {len(kinds)} arguments and is given "
                        f"{len(given)}, where a matrix counts as a pointer and a stride")
    reals, words, sources = [], [], []
    for kind, (source, value, slot) in zip(kinds, given):
        if source != AS_GIVEN:
            _check_access(kind, source, value._gear)
        elif isinstance(value, Gear):
            raise refuse_bare_gear()
        elif isinstance(value, ctypes._SimpleCData) and _code_of(kind) != "P":
            value = value.value
        if _code_of(kind) in "fd":
            reals.append(bytes(kind(value)).ljust(8, b"\0"))
        else:
            words.append(_word_of(kind, value) if source == AS_GIVEN else slot)
            sources.append(source)
    if len(reals) > MOST_REALS or len(words) > MOST_WORDS:
        raise TypeError(f"a native function has at most {MOST_REALS} floating-point parameters, "
                        f"and {MOST_WORDS} others")
    return struct.pack(f"P{8 * MOST_REALS}s{MOST_WORDS}Q{MOST_WORDS}s",
                       ctypes.cast(function, ctypes.c_void_p).value, b"".join(reals), *words,
                       *[0] * (MOST_WORDS - len(words)), bytes(sources))


def _native_task(function: object, foreign: object, arguments: Sequence[object]) -> Task:
    uses = [argument._use for argument in arguments if isinstance(argument, Access)]
    values = [argument for argument in arguments if not isinstance(argument, Access)]
    frame = _pack_call(foreign, arguments)
    return _segment_for(function, True), uses, (function, foreign, values), frame


def task_for(function: Any, arguments: Sequence[object]) -> Task:
    if type(function) is FunctionType and not function.__code__.co_flags & SUSPENDS:
        return _python_task(function, arguments)
    if any(test(function) for test in SUSPENDING_KINDS):
        raise TypeError("a task runs to its end, and so is no generator or `async` function")
    foreign = getattr(function, "ctypes", function)  # as a cfunc of Numba's has
    if isinstance(foreign, _ForeignFunction):
        return _native_task(function, foreign, arguments)
    if not callable(function):
        raise TypeError(f"a task is a function, and a {type(function).__name__} is not")
    return _python_task(function, arguments)

"""The runtime, recorded graphs, and the end of both."""

import atexit
import operator
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import TracebackType
from typing import Any

from . import _native
from ._error import IN_SEGMENT, Error
from ._functions import Task, task_for
from ._gear import FOREVER, Access, Gear, acquire, milliseconds
from ._kernel import Launcher, Sizes
from ._memory import Array, current_stream, layout_of, memory_of

PAUSE_FOR_ROOM_S = 0.001  # after a submission that backpressure has refused


def _count(value: int | None, name: str) -> int:
    """None is the library's default, which is 0."""
    if value is not None and operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, or None")
    return value or 0


class _Submitter:
    """What a runtime shares with a graph that is being recorded."""

    _handle: _native.Handle
    _launcher: Launcher

    def submit(self, function: Callable[..., object], /, *arguments: object, priority: int = 0,
               precedence: int = 0, blocking: bool = False) -> None:
        """Submits the call `function(*arguments)`, whose result is ignored. It runs after the
        earlier tasks whose accesses conflict with those among its arguments.

        A Python function gets a NumPy array for each access. A function of ctypes, or a cfunc of
        Numba's, runs without the GIL. It gets a pointer, and after that of a matrix its stride.

        `priority` is -1, 0 or 1, and among equals the highest `precedence` starts first. A task
        that is `blocking` runs on a thread that is no worker."""
        if precedence < 0:
            raise ValueError("a precedence is not negative")
        self._send(task_for(function, arguments), arguments, priority, precedence, blocking, 0)

    def launch(self, kernel: Any, grid: Sizes, block: Sizes, /, *arguments: object,
               shared_bytes: int = 0, device: int = 0) -> None:
        """Submits a launch of a `gears.Kernel` or a `cupy.RawKernel`.

        An access is passed as a pointer, and after that of a matrix its stride, as a size_t. As in
        CuPy, a NumPy scalar keeps its type, an int has 64 bits, and a float is a double."""
        task = self._launcher.task_for(kernel, grid, block, arguments, shared_bytes, device)
        self._send(task, arguments, 0, 0, False, device)

    def _send(self, task: Task, arguments: Sequence[object], *options: Any) -> None:
        while not _native.submit(self._handle, *task, *options):
            time.sleep(PAUSE_FOR_ROOM_S)


class Graph(_Submitter):
    """Tasks that `Runtime.record` has recorded. It keeps their functions, arguments and gears."""

    __module__ = "gears"

    def __init__(self, recorder: _native.Handle, launcher: Launcher) -> None:
        self._handle = recorder
        self._launcher = launcher
        self._gears: set[Gear] = set()

    def _send(self, task: Task, arguments: Sequence[object], *options: Any) -> None:
        self._gears.update(each._gear for each in arguments if isinstance(each, Access))
        super()._send(task, arguments, *options)

    def close(self) -> None:
        """Lets go of what it keeps, once its replays have ended. To drop it does the same, unless
        its own tasks refer to it, as they do if they are methods of the object that has it."""
        if self._handle.is_valid:
            _native.destroy_graph(self._handle)
        self._gears.clear()


class Runtime(_Submitter):
    """Workers and GPUs that run tasks. Use it in a `with` statement, or close it.

    By default there is a worker for each core, and gears may take 90% of a GPU's free memory."""

    __module__ = "gears"

    def __init__(self, workers: int | None = None, *, device_budget: int | None = None) -> None:
        _refuse_in_call()
        self._handle = _native.create_runtime(_count(workers, "workers"),
                                              _count(device_budget, "device_budget"))
        self._launcher = Launcher(self._handle)
        _open_runtimes[self._handle] = self._launcher

    @property
    def workers(self) -> int:
        return _native.count_workers(self._handle)

    def borrow(self, array: Any, name: str | None = None) -> Gear:
        """Makes a gear of an array's own memory, and keeps the array alive. It is a NumPy array or
        the like, or lies on a GPU and has `__cuda_array_interface__`; its tasks then follow what is
        on its current stream. `name` is for messages and the tools."""
        memory = memory_of(array)
        stream = current_stream(array) if memory.is_on_device else 0
        root = _native.borrow(self._handle, memory.owner, name, layout_of(memory),
                              memory.is_on_device, stream)
        return Gear(root, root, memory, 0)

    def acquire(self, access: Access,
                timeout: float | None = None) -> AbstractContextManager[Array]:
        """For a `with` statement: waits for the access as a task would, and holds it meanwhile.
        The statement must end on the thread that began it."""
        return acquire(access, timeout)

    @contextmanager
    def record(self) -> Iterator[Graph]:
        """For a `with` statement: what is submitted to the graph in it is recorded, and not run."""
        graph = Graph(_native.begin_recording(self._handle), self._launcher)
        yield graph
        _native.end_recording(graph._handle)

    def replay(self, graph: Graph) -> None:
        """Does what submitting the graph's tasks would, for a fraction of the cost."""
        while not _native.replay(self._handle, graph._handle, None, 0):
            time.sleep(PAUSE_FOR_ROOM_S)

    def replay_while(self, graph: Graph, goes_on: Gear, most: int) -> None:
        """Replays the graph, and again while that leaves `goes_on` other than 0, but at most `most`
        times. That gear is one integer of 32 bits. A graph of kernels loops on the GPU itself."""
        if not 0 <= most < 1 << 64:
            raise ValueError("`most` is from 0 to 2^64 - 1")
        if goes_on.dtype.kind not in "iu":
            raise TypeError(f"the flag of a loop is an integer of 32 bits, and not {goes_on.dtype}")
        while not _native.replay(self._handle, graph._handle, goes_on._handle, most):
            time.sleep(PAUSE_FOR_ROOM_S)

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all tasks. It raises the exception of the one that was submitted first among
        those that failed, or an Error, and the runtime can then be used again. After Ctrl-C or a
        TimeoutError the tasks are still pending.

        It brings nothing back from a GPU: `Gear.get`, `acquire` and closing do."""
        _native.wait(self._handle, milliseconds(timeout))

    def cancel(self) -> None:
        """Tasks that have not started never do, until a wait has raised an Error for that."""
        _native.cancel(self._handle)

    def describe_gpu(self, device: int = 0) -> dict[str, Any]:
        """Opens a GPU, or raises an Error that says why it cannot. It returns the GPU's `name`, and
        this runtime's bytes `uploaded` and `downloaded`, `launches` and CUDA `graphs`."""
        keys = "name", "uploaded", "downloaded", "launches", "graphs"
        return dict(zip(keys, _native.open_gpu(self._handle, device)))

    def close(self) -> None:
        """Waits as `wait` does, gives every array back with its last contents, and ends the
        workers. After Ctrl-C it waits only for the tasks that are running."""
        _refuse_in_call()
        if self._handle.is_valid:
            try:
                self.wait()
            finally:
                _cancel_and_destroy(self._handle)

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        """It closes the runtime, and first cancels its tasks if an exception is leaving."""
        if error is None:
            self.close()
        else:
            _refuse_in_call()
            _cancel_and_destroy(self._handle)


# ---- The end of a runtime.

# With the segments of their kernels, which must last as long, whatever becomes of a Runtime.
_open_runtimes: dict[_native.Handle, Launcher] = {}


def _refuse_in_call() -> None:
    if _native.is_in_call():
        raise Error("a task must not make or close a runtime, nor may a signal handler during a "
                    "wait", IN_SEGMENT)


def _wait_for_running_tasks(runtime: _native.Handle) -> None:
    """To destroy the runtime would wait for them too, but a second Ctrl-C could not end that. A
    gear that is acquired could hold this wait up, and the destruction releases it."""
    try:
        _native.cancel(runtime)
        if not runtime.is_acquired:
            _native.wait(runtime, FOREVER)
    except BaseException as error:  # a task's, or the Error for the cancellation
        if isinstance(error, KeyboardInterrupt):
            raise


def _cancel_and_destroy(runtime: _native.Handle) -> None:
    _wait_for_running_tasks(runtime)
    if runtime.is_valid:
        try:
            _native.destroy_runtime(runtime)
        finally:
            _open_runtimes.pop(runtime, None)
            _native.drop_retired()


def _end_open_runtimes() -> None:
    """Workers must not outlive the interpreter."""
    with ExitStack() as ends:
        for runtime in list(_open_runtimes):
            ends.callback(_cancel_and_destroy, runtime)


def _forget_open_runtimes() -> None:
    """Their threads have stayed in the parent process."""
    for runtime in list(_open_runtimes):
        if runtime.is_valid:
            _native.forget_runtime(runtime)


atexit.register(_end_open_runtimes)
os.register_at_fork(after_in_child=_forget_open_runtimes)

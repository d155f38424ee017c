"""As much of Gears as these examples need, by ctypes. The headers have each call's contract."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_int64, c_size_t, c_uint32
from ctypes import c_uint64, c_void_p, sizeof

ARRAY = 1
READ, WRITE, UPDATE = 1, 2, 3
CPU, CUDA = 0, 1
FOREVER = -1

Function = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class Data(Structure):
    """A gears_data that holds an array, the largest member of its union."""
    _fields_ = [("kind", c_int), ("name", c_char_p), ("pointer", c_void_p),
                ("element_size", c_size_t), ("rows", c_size_t), ("columns", c_size_t),
                ("stride", c_size_t), ("place", c_int)]


class CudaTask(Structure):
    _fields_ = [("kernel", c_char_p), ("image", c_char_p), ("file", c_char_p),
                ("parameters", c_void_p), ("parameter_count", c_size_t), ("grid", c_uint32 * 3),
                ("block", c_uint32 * 3), ("elements_per_thread", c_uint32),
                ("shared_bytes", c_uint32), ("function", c_void_p), ("library", c_void_p),
                ("user", c_void_p), ("reserved", c_void_p * 4)]


class Code(Structure):
    _fields_ = [("name", c_char_p), ("run", Function), ("frame_size", c_size_t),
                ("cuda", POINTER(CudaTask)), ("user", c_void_p), ("id", c_uint64),
                ("reserved", c_void_p * 2)]


class Access(Structure):
    _fields_ = [("gear", c_void_p), ("key", c_uint64), ("mode", c_uint64)]


class Task(Structure):
    _fields_ = [("code", POINTER(Code)), ("arguments", c_void_p), ("argument_size", c_size_t),
                ("accesses", POINTER(Access)), ("access_count", c_size_t), ("on", c_int),
                ("priority", c_int), ("flags", c_uint64), ("device", c_size_t)]


class CudaInfo(Structure):
    """It is passed with its size, so it may leave out the last members."""
    _fields_ = [("device_count", c_size_t), ("driver_version", c_size_t), ("name", c_char_p),
                ("capability", c_size_t), ("multiprocessors", c_size_t), ("memory", c_size_t),
                ("budget", c_size_t), ("in_use", c_size_t), ("uploaded", c_uint64),
                ("downloaded", c_uint64), ("launches", c_uint64)]


class GearsError(Exception):
    pass


# ctypes lets go of the GIL during each call, so workers can run segments while a thread waits.
library = ctypes.CDLL(os.environ.get("GEARS_LIBRARY", "libgears.so.1"))
library.gears_last_error.restype = c_char_p
library.gears_runtime_scope.restype = c_void_p
library.gears_slot.restype = POINTER(Data)


def call(name: str, *arguments: object) -> None:
    """Give each argument as its ctypes type: a bare number would be passed as an int."""
    if getattr(library, f"gears_{name}")(*arguments) < 0:
        raise GearsError(library.gears_last_error().decode(errors="replace"))


def segment(body: Callable[..., None]) -> Code:
    """Makes a segment that is given its task's slots. Keep it for as long as tasks may run it."""
    def run(address: int, _frame: int) -> int:
        context = c_void_p(address)
        slots: list[Data] = []
        while slot := library.gears_slot(context, c_size_t(len(slots))):
            slots.append(slot.contents)
        try:
            body(*slots)
        except BaseException as error:  # nothing may unwind through C
            return int(library.gears_fail(context, b"%s", repr(error).encode()))
        return int(library.gears_exit(context))

    return Code(body.__name__.encode(), Function(run))


def kernel(name: str, ptx: bytes) -> Code:
    """Makes a segment that is a kernel, with a pointer and a length for each slot."""
    return Code(name.encode(), cuda=ctypes.pointer(CudaTask(name.encode(), ptx)))


def vector(address: int, element_size: int, length: int) -> Data:
    return Data(ARRAY, None, address, element_size, 1, length)


class Runtime:
    """Use it in a `with` statement: its workers must end before the interpreter does."""

    def __enter__(self) -> "Runtime":
        self.handle = c_void_p()
        call("runtime_create_sized", None, c_size_t(0), byref(self.handle))
        self.scope = c_void_p(library.gears_runtime_scope(self.handle))
        return self

    def __exit__(self, *_: object) -> None:
        call("runtime_destroy", self.handle)

    def borrow(self, data: Data) -> c_void_p:
        gear = c_void_p()
        call("borrow", self.scope, byref(data), None, None, byref(gear))
        return gear

    def split(self, gear: c_void_p, count: int) -> list[c_void_p]:
        parts = (c_void_p * count)()
        call("split", self.scope, gear, c_size_t(count), parts)
        return [c_void_p(part) for part in parts]

    def submit(self, code: Code, *uses: tuple[c_void_p, int], on: int = CPU,
               device: int = 0) -> None:
        accesses = (Access * len(uses))(*[Access(gear, 0, mode) for gear, mode in uses])
        task = Task(ctypes.pointer(code), accesses=accesses, access_count=len(uses), on=on,
                    device=device)
        call("submit_sized", self.scope, byref(task), c_size_t(sizeof(task)))

    def wait(self) -> None:
        call("wait", self.scope, c_int64(FOREVER))

    def cuda_borrow(self, data: Data, stream: int) -> c_void_p:
        gear = c_void_p()
        call("cuda_borrow", self.scope, byref(data), c_void_p(stream), None, None, byref(gear))
        return gear

    def cuda_return(self, gear: c_void_p, stream: int) -> None:
        call("cuda_return", self.scope, gear, c_void_p(stream), c_int64(FOREVER))

    def cuda_describe(self, device: int) -> CudaInfo:
        info = CudaInfo()
        call("cuda_describe_sized", self.handle, c_size_t(device), byref(info),
             c_size_t(sizeof(info)))
        return info

"""Turns a kernel and its arguments into a task for a GPU."""

import operator
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _native
from ._functions import Task, refuse_bare_gear
from ._gear import Access, Gear

POINTER, STRIDE, FRAME = 1, 5, 6  # as gears_cuda_source
GEOMETRY = struct.Struct("7I")  # the start of the frame: see python/native/segment.c
SCALAR_TYPES: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64,
                                  complex: np.complex128}

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Kernel:
    """An `extern "C"` kernel in PTX, a cubin or a fatbin. It is loaded at its first launch."""

    __module__ = "gears"
    image: str | bytes = field(repr=False)
    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.image, (str, bytes)):
            raise TypeError("a kernel's image is text or bytes; read a file first")


def _is_kernel(kernel: object) -> bool:
    cupy = sys.modules.get("cupy")
    return isinstance(kernel, Kernel) or cupy is not None and isinstance(kernel, cupy.RawKernel)


def _three(sizes: Sizes, least: int) -> tuple[int, ...]:
    given = tuple(map(operator.index, sizes if isinstance(sizes, Sequence) else [sizes]))
    if not 1 <= len(given) <= 3 or not all(least <= size < 1 << 31 for size in given):
        raise ValueError(f"a grid or a block has one to three sizes of {least} or more, and under "
                         f"2^31; not {sizes}")
    return (*given, 1, 1)[:3]


def _bytes_of(scalar: Any) -> bytes:
    if isinstance(scalar, Gear):
        raise refuse_bare_gear()
    typed = SCALAR_TYPES[type(scalar)](scalar) if type(scalar) in SCALAR_TYPES else scalar
    if not isinstance(typed, np.generic) or typed.dtype.hasobject:
        raise TypeError(f"a kernel takes accesses to gears and scalars, and a "
                        f"{type(scalar).__name__} is neither; borrow an array")
    return typed.tobytes()


class Launcher:
    """The modules and the segments of a runtime's kernels, which last as long as it does."""

    def __init__(self, runtime: _native.Handle) -> None:
        self._runtime = runtime
        self._open_gpus: set[int] = set()
        # By image, or by the address of a loaded kernel, whose object is kept beside the module.
        self._modules: dict[str | bytes | int, tuple[int, object]] = {}
        self._segments: dict[tuple[str, int, bytes], object] = {}

    def _module_for(self, kernel: Any, device: int) -> int:
        if device not in self._open_gpus:
            _native.open_gpu(self._runtime, device)  # it may block, and gives up the GIL
            self._open_gpus.add(device)
        if isinstance(kernel, Kernel):
            return self._module_of_image(kernel.image)
        with sys.modules["cupy"].cuda.Device(device):
            loaded = kernel.kernel  # CuPy compiles it now, the first time
        if loaded.ptr not in self._modules:
            module = _native.make_module(self._runtime, b"", loaded.ptr)
            self._modules.setdefault(loaded.ptr, (module, (kernel, loaded)))
        return self._modules[loaded.ptr][0]

    def _module_of_image(self, image: str | bytes) -> int:
        if image not in self._modules:
            as_bytes = image.encode() if isinstance(image, str) else image
            self._modules.setdefault(image, (_native.make_module(self._runtime, as_bytes, 0), None))
        return self._modules[image][0]

    def _segment_for(self, name: str, module: int, parameters: list[int], size: int) -> object:
        key = name, module, struct.pack(f"{len(parameters)}I", *parameters)
        if key not in self._segments:
            self._segments.setdefault(key, _native.kernel_segment(*key, size))
        return self._segments[key]

    def task_for(self, kernel: Any, grid: Sizes, block: Sizes, arguments: Sequence[object],
                 shared_bytes: int, device: int) -> Task:
        if not _is_kernel(kernel):
            raise TypeError("a kernel is a gears.Kernel or a cupy.RawKernel")
        if device < 0:
            raise ValueError(f"there is no GPU {device}")
        if not 0 <= shared_bytes < 1 << 31:
            raise ValueError(f"a block cannot have {shared_bytes} bytes of shared memory")
        frame = GEOMETRY.pack(*_three(grid, 0), *_three(block, 1), shared_bytes)
        uses: list[tuple[_native.Handle, int, int]] = []
        parameters: list[int] = []  # each is three: a source, an index and a size
        for argument in arguments:
            if isinstance(argument, Access):
                parameters += POINTER, len(uses), 0
                if len(argument._gear.shape) > 1:
                    parameters += STRIDE, len(uses), 0
                uses.append(argument._use)
            else:
                scalar = _bytes_of(argument)
                parameters += FRAME, len(frame), len(scalar)
                frame += scalar
        module = self._module_for(kernel, device)
        return self._segment_for(kernel.name, module, parameters, len(frame)), uses, None, frame

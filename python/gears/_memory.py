"""Finds the memory of a user's array, and checks that it can be a gear.

A gear is a row-major matrix, with gaps between its rows or not. An array's first two axes are its
rows and columns; a vector is one row, and any further axes make up an element."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
LEGACY_STREAM = 1  # as __cuda_array_interface__ names it; to Gears it is 0


class Memory(NamedTuple):
    owner: Any  # keeps it alive; on the host it is a NumPy array
    is_on_device: bool
    is_writable: bool
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None if there are no gaps


def rows_and_columns(shape: tuple[int, ...]) -> tuple[int, int]:
    rows, columns = (1, 1, *shape[:2])[-2:]
    return rows, columns


def _refuse(cause: str) -> ValueError:
    return ValueError(f"the array cannot be a gear: {cause}")


def _is_tensor(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _as_numpy(array: Any) -> Array:
    """It never copies. The result is a view, whose shape the user cannot change."""
    if isinstance(array, np.ndarray):
        if hasattr(array, "mask"):
            raise _refuse("it has a mask, which tasks would not see")
        return np.asarray(array).view()
    if _is_tensor(array):
        return _as_numpy(array.numpy())  # an older NumPy makes what comes by DLPack read-only
    if hasattr(array, "__dlpack__"):
        return np.from_dlpack(array)
    if not isinstance(array, np.generic):
        try:
            return np.asarray(memoryview(array))
        except TypeError:
            pass
    raise TypeError(f"a {type(array).__name__} has no memory to borrow: give a NumPy array")


def _on_host(array: Array) -> Memory:
    flags = array.flags
    if not flags.aligned:
        raise _refuse("its elements are not aligned")
    return Memory(array, False, flags.writeable, array.ctypes.data, array.dtype, array.shape,
                  None if flags.c_contiguous else array.strides)


def _on_device(array: Any, interface: dict[str, Any]) -> Memory:
    address, is_read_only = interface["data"]
    if interface.get("mask") is not None:
        raise _refuse("it has a mask")
    if not address:
        raise _refuse("it is empty, and so has no address on a GPU")
    return Memory(array, True, not is_read_only, address, np.dtype(interface["typestr"]),
                  tuple(interface["shape"]), interface.get("strides"))


def memory_of(array: Any) -> Memory:
    interface = getattr(array, "__cuda_array_interface__", None)
    memory = _on_device(array, interface) if interface else _on_host(_as_numpy(array))
    if memory.dtype.hasobject:
        raise _refuse("it holds Python objects")
    return memory


def _row_stride(memory: Memory, element_size: int) -> int:
    """In elements; 0 if there are no gaps. The stride of an axis of one element means nothing."""
    shape = memory.shape
    if memory.strides is None or 0 in shape:
        return 0
    strides = {axis: stride for axis, stride in enumerate(memory.strides) if shape[axis] > 1}
    if any(stride < 0 for stride in strides.values()):
        raise _refuse("it has a negative stride; copy it")
    if 0 in strides.values():
        raise _refuse("it has a stride of 0, as from broadcasting; copy it")
    between_rows = strides.pop(0, 0) if len(shape) > 1 else 0
    if any(stride != memory.dtype.itemsize * math.prod(shape[axis + 1:])
           for axis, stride in strides.items()):
        raise _refuse("the elements of a row are not adjacent. If it is in Fortran's order, borrow "
                      "its transpose; if it is a slice, borrow the whole and take a view")
    _, columns = rows_and_columns(shape)
    if between_rows % element_size or 0 < between_rows < columns * element_size:
        raise _refuse("its rows overlap, or are not a whole number of elements apart")
    return between_rows // element_size


def layout_of(memory: Memory) -> tuple[int, int, int, int, int]:
    """The address, the size of an element, the rows, the columns and the stride."""
    element_size = memory.dtype.itemsize * math.prod(memory.shape[2:])
    if element_size == 0:
        raise _refuse("its elements have no bytes")
    return (memory.address, element_size, *rows_and_columns(memory.shape),
            _row_stride(memory, element_size))


def current_stream(array: Any) -> int:
    """Where the library that made a device array puts its work now. PyTorch's interface does not
    tell."""
    if _is_tensor(array):
        stream = sys.modules["torch"].cuda.current_stream(array.device).cuda_stream
    else:
        stream = array.__cuda_array_interface__.get("stream")
    return 0 if stream in (None, LEGACY_STREAM) else int(stream)

"""Gears runs tasks on every core and on NVIDIA GPUs, in an order inferred from their data.

    with gears.Runtime() as runtime:
        for part in runtime.borrow(values).split(4):
            runtime.submit(numpy.square, gears.read(part), gears.write(part))

docs/python.md is the guide."""

from pathlib import Path

from ._error import Error
from ._gear import Access, Gear, commute, read, reduce, update, write
from ._kernel import Kernel
from ._native import version as _version
from ._runtime import Graph, Runtime

__all__ = ["Access", "Error", "Gear", "Graph", "Kernel", "Runtime", "commute", "get_include",
           "read", "reduce", "update", "write"]
__version__ = _version


def get_include() -> str:
    """The folder of the headers, for a kernel that includes <gears/reduce.cuh>."""
    return str(Path(__file__).parent / "include")

#!/usr/bin/env python3
"""Tasks in Python: squares four slices of an array, and adds them up."""

import gears
import numpy as np
from numpy.typing import NDArray


def square_and_add(part: NDArray[np.float64], total: NDArray[np.float64]) -> None:
    part **= 2
    total += part.sum()


with gears.Runtime() as runtime:
    values = runtime.borrow(np.arange(1.0, 101.0))
    total = runtime.borrow(np.zeros(()))
    for part in values.split(4):
        runtime.submit(square_and_add, gears.update(part), gears.reduce(total))
    print(f"The squares of 1 to 100 add up to {total.get():.0f}.")

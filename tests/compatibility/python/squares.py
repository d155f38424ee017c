#!/usr/bin/env python3
"""Segments in Python: squares four slices of an array, and then adds up the whole."""

from ctypes import Array, addressof, c_double, sizeof

import gears


def numbers(slot: gears.Data) -> "Array[c_double]":
    return (c_double * int(slot.columns)).from_address(slot.pointer)


@gears.segment
def square(part: gears.Data) -> None:
    numbers(part)[:] = [value * value for value in numbers(part)]


@gears.segment
def add_up(whole: gears.Data, total: gears.Data) -> None:
    numbers(total)[0] = sum(numbers(whole))


def main() -> None:
    values = (c_double * 100)(*range(1, 101))
    result = c_double()
    with gears.Runtime() as runtime:
        whole = runtime.borrow(gears.vector(addressof(values), sizeof(c_double), len(values)))
        total = runtime.borrow(gears.vector(addressof(result), sizeof(c_double), 1))
        for part in runtime.split(whole, 4):
            runtime.submit(square, (part, gears.UPDATE))
        runtime.submit(add_up, (whole, gears.READ), (total, gears.WRITE))
        runtime.wait()
    print(f"The squares of 1 to 100 add up to {result.value:.0f}.")


if __name__ == "__main__":
    main()

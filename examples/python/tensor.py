#!/usr/bin/env python3
"""A kernel on the memory of a PyTorch tensor, with no copy, between PyTorch's own kernels."""

import json
import sys
from typing import Any

import gears
import torch

LENGTH = 1 << 24

# The kernel of examples/minimal/square.cu. The driver compiles it, so no toolkit is needed.
SQUARE = gears.Kernel(name="square", image="""
.version 7.0
.target sm_52
.address_size 64

.visible .entry square(.param .u64 values, .param .u64 length) {
    .reg .pred is_beyond;
    .reg .u32 block, block_size, thread;
    .reg .u64 index, count, address;
    .reg .f32 value;

    mov.u32 block, %ctaid.x;
    mov.u32 block_size, %ntid.x;
    mov.u32 thread, %tid.x;
    cvt.u64.u32 index, thread;
    mad.wide.u32 index, block, block_size, index;
    ld.param.u64 count, [length];
    setp.ge.u64 is_beyond, index, count;
    @is_beyond ret;

    ld.param.u64 address, [values];
    mad.lo.u64 address, index, 4, address;
    ld.f32 value, [address];
    mul.f32 value, value, value;
    st.f32 [address], value;
    ret;
}
""")


def square_in_place(runtime: gears.Runtime, tensor: Any) -> None:
    """For a vector of float32. It returns once the kernel is sent, as PyTorch does."""
    with runtime.borrow(tensor) as gear:
        runtime.launch(SQUARE, (len(gear) + 255) // 256, 256, gears.update(gear), len(gear))


def compute(runtime: gears.Runtime, start: Any) -> tuple[Any, bool]:
    """Returns (x + 3)^2 - 1, and whether all was queued before the GPU had begun on it."""
    tensor = start.clone()
    ballast = torch.rand(8192, 8192, device="cuda")
    for _ in range(10):
        ballast @ ballast  # keeps the stream busy, so that a kernel out of order would show
    begun = torch.cuda.current_stream().record_event()
    tensor += 3
    square_in_place(runtime, tensor)
    tensor -= 1
    return tensor, not begun.query()


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("tensor.py: this needs a GPU, and PyTorch finds none")
    with gears.Runtime() as runtime, torch.cuda.stream(torch.cuda.Stream()):
        start = torch.randint(0, 1000, (LENGTH,), device="cuda", dtype=torch.float32)
        compute(runtime, start)  # to load a kernel may wait for the GPU
        result, ran_ahead = compute(runtime, start)
        is_right = bool(torch.equal(result, (start + 3) ** 2 - 1))
        runtime.wait()
        gpu = runtime.describe_gpu()
        print(json.dumps({"gpu": gpu["name"], "ran_ahead": ran_ahead, "verified": is_right,
                          "bytes_copied": gpu["uploaded"] + gpu["downloaded"]}))
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())

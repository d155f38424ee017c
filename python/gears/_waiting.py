"""Every wait is made in short steps. Python handles signals between them, so Ctrl-C ends it."""

import time
from collections.abc import Callable
from typing import TypeVar

from . import _native

STEP_MS = 20
PAUSE_FOR_ROOM_S = 0.001

Result = TypeVar("Result")


def wait_in_steps(step: Callable[[int], Result | None], timeout: float | None = None) -> Result:
    """Calls `step` with a timeout in milliseconds until it gives a true result."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    try:
        while True:
            left_ms = (deadline - time.monotonic()) * 1000
            if result := step(int(max(0, min(STEP_MS, left_ms + 1)))):
                return result
            if left_ms <= 0:
                raise TimeoutError(f"tasks are still pending after {timeout} s")
    finally:
        _native.drop_retired()


def wait_for_scope(scope: _native.Handle, timeout: float | None = None) -> None:
    wait_in_steps(lambda step_ms: _native.wait(scope, step_ms), timeout)


def pause_for_room() -> None:
    """After a submission that was refused for backpressure."""
    time.sleep(PAUSE_FOR_ROOM_S)

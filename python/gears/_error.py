"""The exception that stands for a status of the library's."""

SKIPPED = -6
IN_SEGMENT = -10


class Error(RuntimeError):
    """A call was refused, or a task did not succeed for a cause other than its own exception.

    `status` is the library's: see <gears/status.h>. If a task was skipped for another's exception
    that no wait has raised yet, that is the `__cause__`."""

    __module__ = "gears"

    def __init__(self, message: str, status: int = -1) -> None:
        super().__init__(message)
        self.status = status

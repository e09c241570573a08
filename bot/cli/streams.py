"""The standard streams, which may be closed, full or a terminal. Every command writes through these."""

import io
import os
import re
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from pydantic import BaseModel

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class OutputError(Exception):
    """Standard output cannot be written. It is no `TriageError`, after which a command might go on to more."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"Standard output cannot be written: {cause.strerror}.")
        self.reader_left = isinstance(cause, BrokenPipeError)


class _Output(io.FileIO):
    """Standard output fails only once, so that flushing it at exit is quiet. Standard error loses what does not fit."""

    has_failed = False

    def write(self, data: "ReadableBuffer") -> int:
        try:
            if not self.has_failed:
                return super().write(data)
        except OSError as error:
            if self.fileno() == 1:
                self.has_failed = True
                raise OutputError(error) from None
        return memoryview(data).nbytes


def prepare_streams() -> None:
    for number in range(3):
        try:
            os.fstat(number)
        except OSError:
            # The next file that we opened would take its place. This one is empty to read, and refuses a write.
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    sys.stdin = sys.stdin or io.StringIO()
    # A title can hold what the terminal's encoding lacks.
    sys.stdout, sys.stderr = _reopened(1, sys.stdout, "replace"), _reopened(2, sys.stderr, "backslashreplace")


def _reopened(number: int, old: TextIO | None, errors: str) -> TextIO:
    binary = io.BufferedWriter(_Output(number, "w", closefd=False))
    return io.TextIOWrapper(binary, old.encoding if old else None, errors, line_buffering=True)


def complain(message: str) -> None:
    """One line, whatever of an issue, a policy or an answer from GitHub it quotes."""
    from bot.comment.escaping import printable

    print(f"triage: {printable(' '.join(message.split()))}", file=sys.stderr)


def print_json(value: "BaseModel") -> None:
    sys.stdout.buffer.write(escaped(value.model_dump_json()).encode() + b"\n")
    sys.stdout.buffer.flush()


def escaped(text: str) -> str:
    """With the controls that would steer a terminal written as the escapes of a JSON or Python string."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)

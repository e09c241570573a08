"""Runs a draft, and notes the lines it reaches, the errors that pass through it and the values it compares."""

from __future__ import annotations

import contextlib
import json
import os
import runpy
import sys
import threading
import warnings
from traceback import walk_tb
from types import FrameType
from typing import Any

SCRIPT = "/tmp/draft.py"
EVENTS = "/tmp/trace.jsonl"
# Every warning that is shown or recorded goes through it.
RECORDING = warnings.WarningMessage.__init__.__code__
MOST_ERRORS, TEXT_LENGTH = 100, 1000


class Tracer:
    def __init__(self) -> None:
        # Each event is written at once, since a crash may be the next.
        self.events = os.open(EVENTS, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.lines: set[int] = set()
        self.errors: list[BaseException] = []
        self.warnings = 0
        self.values: dict[int, Any] = {}

    def note(self, **event: Any) -> None:
        os.write(self.events, json.dumps(event).encode() + b"\n")

    def seen(self, place: int, value: Any) -> Any:
        self.values[place] = value
        return value

    def on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code is RECORDING and self.warnings < MOST_ERRORS:
            self.warnings += 1
            given = frame.f_locals
            self.note(warning={"name": given["category"].__name__, "message": text(str, given["message"])})
        if frame.f_code.co_filename != SCRIPT:
            return None
        if event == "line" and frame.f_lineno not in self.lines:
            self.lines.add(frame.f_lineno)
            self.note(line=frame.f_lineno)
        elif event == "exception" and not issubclass(argument[0], (StopIteration, GeneratorExit)):
            self.on_error(frame, *argument)
        return self.on_event

    def on_error(self, frame: FrameType, kind: type, error: BaseException, traceback: Any) -> None:
        """Only in the innermost of the script's frames that it passes."""
        if any(error is each for each in self.errors) or len(self.errors) >= MOST_ERRORS:
            return
        self.errors.append(error)
        frames = [each for each, _ in walk_tb(traceback) if each.f_code.co_filename != SCRIPT]
        files = list(dict.fromkeys(each.f_code.co_filename for each in frames))[-20:]
        given = texts_given_to(frames[0]) if frames else []
        message, line = text(str, error), frame.f_lineno
        self.note(error={"name": kind.__name__, "message": message, "line": line, "files": files, "given": given})


def texts_given_to(frame: FrameType) -> list[str]:
    code = frame.f_code
    arguments = map(frame.f_locals.get, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    return [each[:TEXT_LENGTH] for each in arguments if isinstance(each, str)]


def text(form: Any, value: Any) -> str:
    with contextlib.suppress(Exception):
        return str(form(value))[:TEXT_LENGTH]
    return ""


def trace(script: str) -> None:
    """The script hands the values to note to `__seen__`."""
    with open(SCRIPT, "w", encoding="utf-8") as file:
        file.write(script)
    tracer = Tracer()
    threading.settrace(tracer.on_event)
    sys.settrace(tracer.on_event)
    try:
        runpy.run_path(SCRIPT, {"__seen__": tracer.seen}, "__main__")
    except BaseException as error:
        tracer.note(ending=next((at for at, each in enumerate(tracer.errors) if each is error), None))
        raise
    finally:
        sys.settrace(None)
        for place, value in tracer.values.items():
            tracer.note(place=place, texts=[text(str, value), text(repr, value)])

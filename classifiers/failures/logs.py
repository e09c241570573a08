"""Finds failures in a program's own words. It reads both an issue and a run's log."""

import re
from collections.abc import Sequence
from itertools import islice

from classifiers.failures.failure import Failure
from classifiers.projects.registry import gathered
from classifiers.text.lazy_regex import Pattern

MESSAGE_LENGTH = 500
_LINE_LENGTH = 1000
_MOST_FAILURES = 40
_TRACEBACK = "Traceback (most recent call last)"
_LINKS = ("The above exception was the direct cause", "During handling of the above exception")
_NOT_FAILURES = ("KeyboardInterrupt", "SystemExit")

# What pytest, torchrun, a comment or a quotation puts before a line.
_margin = Pattern(r"(?:\[rank\d{1,4}\]: ?|E {2,12}|[#>|]{1,3} ?){1,3}")
_error_line = Pattern(r"\s{0,12}(?:[\w<>]{1,40}\.){0,8}(_?[A-Za-z]\w{1,60})(?::\s{0,4}(.*)|\s*)$")
_frame = Pattern(r'\s{0,12}(?:File "?[^\n]{1,300}?,? in |\S{1,300}\.py in |\S{1,300}\.py:\d{1,6}: in )([\w<>.]{1,80})')
_fatal_line = Pattern(
    r"(?:Check failed: |LLVM ERROR: |what\(\): |Assertion [`'].{1,200}' failed|double free or corruption"
    r"|(?:free|malloc|realloc|munmap_chunk)\(\): |corrupted (?:size|double-linked)).*"
)
_no_module = Pattern(r"No module named '(\w{1,60})'")
_warning = Pattern(r"\b(\w{1,40}Warning): ([^\n]{1,500})")
_fatal_log = Pattern(r"(?:^F\d{4} [\d:. ]{8,40}|: F )[\w/.+-]{1,200}:\d{1,6}\] (.+)")
_signal_line = Pattern(
    r"\b(SIG(?:SEGV|ABRT|BUS|ILL|FPE|TRAP))\b|([Ss]egmentation [Ff]ault|access violation|Bus error|bus error  "
    r"|[Ii]llegal (?:hardware )?instruction|Floating[ -]point exception|Aborted(?! ?:)|Abort trap|abort  )"
)
_SIGNALS = {"seg": "SIGSEGV", "acc": "SIGSEGV", "bus": "SIGBUS", "ill": "SIGILL", "flo": "SIGFPE", "abo": "SIGABRT"}


def find_failures(text: str) -> list[Failure]:
    """Every exception in the text, in order, then the signal that ended the process."""
    lines = [_without_margin(line[:_LINE_LENGTH]) for line in text.split("\n")]
    found = _exceptions(lines)[-_MOST_FAILURES:]
    signal = _signal(lines)
    return [*found, signal] if signal else found


def find_warnings(text: str) -> list[Failure]:
    found = islice(_warning().finditer(text), _MOST_FAILURES) if "Warning: " in text else ()
    return [Failure(kind="exception", name=each[1], message=each[2].strip(" `")) for each in found]


def final_exceptions(stderr: str) -> list[Failure]:
    """The exception that ended a run, after its causes. Tracebacks that were only logged on the way are left out."""
    lines = [line[:_LINE_LENGTH] for line in stderr.split("\n")]
    start, linked = 0, False
    for number, line in enumerate(lines):
        if line.startswith(_TRACEBACK) and not linked:
            start = number
        if line.strip():
            linked = line.startswith(_LINKS)
    return _exceptions(lines[start:])[-_MOST_FAILURES:]


def last_words(text: str) -> str:
    """What native code said before it aborted: a `Check failed` line, or its kin."""
    return _last_words([line[:_LINE_LENGTH] for line in text.split("\n")])


def missing_module(stderr: str) -> str | None:
    """The top-level module whose absence ended a run, even where a library put that in its own words."""
    names = (_no_module().match(failure.message) for failure in final_exceptions(stderr))
    return next((name[1] for name in names if name), None)


def is_exception_name(name: str) -> bool:
    return name.endswith(("Error", "Exception")) and name[0] != name[0].lower() and name != "Error"


def _without_margin(line: str) -> str:
    margin = _margin().match(line) if line[:1] in "[E#>|" else None
    return line[margin.end() :] if margin else line


def _exceptions(lines: Sequence[str]) -> list[Failure]:
    found: list[Failure] = []
    function, in_traceback = "", False
    for number, line in enumerate(lines):
        if _TRACEBACK in line and not _is_error_line(line):
            function, in_traceback = "", True
        elif line.startswith(_LINKS) and found:
            found[-1] = found[-1].model_copy(update={"is_cause": True})
        elif " in " in line and (frame := _frame().match(line)):
            function = frame[1]
        elif error := _error(line, after_frames=in_traceback and bool(function)):
            if error[1] not in (*_NOT_FAILURES, *gathered("traceback_notes")):
                message = _whole_message(error[2] or "", lines[number + 1 : number + 4]) if ":" in line else ""
                found.append(Failure(kind="exception", name=error[1], message=message, function=function))
            function, in_traceback = "", False
    return found


def _is_error_line(line: str) -> bool:
    return _error(line, after_frames=False) is not None


def _error(line: str, *, after_frames: bool) -> re.Match[str] | None:
    """Under a traceback's frames an exception may have any name. Elsewhere the name must say what it is."""
    ends_traceback = after_frames and line[:1].isalpha()
    is_in_a_library = "." in line and line.partition(".")[0] in gathered("modules")
    if not (ends_traceback or is_in_a_library or "Error" in line or "Exception" in line) or not (
        error := _error_line().match(line)
    ):
        return None
    name = error[1].lstrip("_")
    is_type = name[1:] != name[1:].lower() != name[1:].upper() and name[0].isupper()
    is_qualified = "." in line.partition(":")[0] and error[2] is not None
    is_placed = ends_traceback or (is_in_a_library and is_qualified)
    return error if is_exception_name(name) or (ends_traceback and is_qualified) or (is_type and is_placed) else None


def _whole_message(first: str, following: Sequence[str]) -> str:
    parts = [first.strip()]
    for line in following:
        if line.startswith(("---", "```", "$ ", ">>>", "For simplicity", _TRACEBACK, *_LINKS)) or _is_error_line(line):
            break
        if not line.strip() and parts[-1]:
            break
        parts.append(line.strip())
    return "\n".join(part for part in parts if part)[:MESSAGE_LENGTH]


def _signal(lines: Sequence[str]) -> Failure | None:
    text = "\n".join(lines)
    named = _signal_line().search(text) if any(clue in text for clue in _SIGNAL_CLUES) else None
    message = _last_words(lines)
    if not named and not message:
        return None
    name = (named[1] or _SIGNALS[named[2][:3].lower()]) if named else "SIGABRT"
    return Failure(kind="signal", name=name, message=message)


_SIGNAL_CLUES = ("SIG", "egmentation", "violation", "us error", "llegal ", "point exception", "bort")
_FATAL_CLUES = ("failed", "LLVM ERROR", "what()", "corrupt", "(): ", "] ")


def _last_words(lines: Sequence[str]) -> str:
    for line in lines:
        if not any(clue in line for clue in _FATAL_CLUES) or _is_error_line(line):
            continue
        if fatal := _fatal_line().search(line):
            return fatal[0].strip()[:MESSAGE_LENGTH]
        if fatal := _fatal_log().search(line):
            return fatal[1].strip()[:MESSAGE_LENGTH]
    return ""

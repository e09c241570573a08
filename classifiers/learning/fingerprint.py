"""A failure, reduced to what two reports of the same bug have in common."""

import re

from classifiers.failures.logs import find_failures
from classifiers.text.blocks import Document

_FRAME = re.compile(r'([\w.-]{1,80})", line \d{1,7},? in (\w{1,80})')
_VARIABLE = re.compile(r"0x[0-9a-f]{1,16}|(?<![\w/])(?:/[\w.@+-]{1,80}){2,30}|\d{1,30}")
_WORD = re.compile(r"[a-z_]{2,60}")
_FRAMES = 2
_MOST_WORDS = 25
# "CUDA error: out of memory" or "Segmentation fault (core dumped)" is said of many different bugs.
_FEWEST_WORDS = 6


def fingerprint(document: Document) -> str | None:
    """The last error, without numbers, addresses or paths; and where it was raised, if its message is short.

    None where that would say too little.
    """
    failures = find_failures("\n\n".join(block.text for block in document.blocks))
    if not failures:
        return None
    # A signal that follows an exception adds nothing to it.
    failure = next((failure for failure in reversed(failures) if failure.message), failures[-1])
    words: list[str] = []
    for line in failure.message.lower().splitlines():
        if len(words) < _FEWEST_WORDS:
            words += _WORD.findall(_VARIABLE.sub(" ", line))
    if len(words) >= _FEWEST_WORDS:
        return " ".join([failure.name, *words[:_MOST_WORDS]])
    frames = _library_frames(document)
    # Python's report of a fatal signal lists the innermost frame first, and a traceback last.
    innermost = frames[-_FRAMES:] if failure.kind == "exception" else frames[:_FRAMES]
    return " ".join([failure.name, *words, *innermost]) if innermost else None


def _library_frames(document: Document) -> list[str]:
    """Frames in the reporter's own files differ from one report to the next."""
    lines = [line for line in document.text.splitlines() if "-packages" in line]
    return [f"{frame[1]}:{frame[2]}" for line in lines if (frame := _FRAME.search(line[-200:]))]

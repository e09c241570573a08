"""A failure, reduced to what two reports of the same bug have in common."""

import re

from classifiers.reading import Reading

_FRAME = re.compile(r'File "[^"\n]{0,400}?([\w.-]{1,80})", line \d{1,7},? in (\w{1,80})')
_VARIABLE = re.compile(r"0x[0-9a-f]{1,16}|(?<![\w/])(?:/[\w.@+-]{1,80}){2,30}|\d{1,30}")
_WORD = re.compile(r"[a-z_]{2,60}")
_FRAMES = 2
_MOST_WORDS = 25
# "CUDA error: out of memory" or "Segmentation fault (core dumped)" is said of many different bugs.
_FEWEST_WORDS = 6


def fingerprint(reading: Reading) -> str | None:
    """The error and where it was raised, without numbers, addresses or paths. None where that would say too little."""
    failure = reading.symptom.failure
    if failure is None:
        return None
    words = _WORD.findall(_VARIABLE.sub(" ", failure.message[:1000].lower()))[:_MOST_WORDS]
    if len(words) >= _FEWEST_WORDS:
        return " ".join([failure.name, *words])
    if frames := _library_frames(reading, innermost_first=failure.kind != "exception"):
        return " ".join([failure.name, *words, *frames])
    return None


def _library_frames(reading: Reading, innermost_first: bool) -> list[str]:
    lines = [line for line in reading.document.text.splitlines() if "-packages" in line]
    frames = [f"{frame[1]}:{frame[2]}" for line in lines if (frame := _FRAME.search(line[:600]))]
    return frames[:_FRAMES] if innermost_first else frames[-_FRAMES:]

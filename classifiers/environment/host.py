"""The reporter's operating system, processor and environment variables."""

import re
from collections.abc import Sequence
from typing import Literal

from classifiers.environment.lines import Line
from classifiers.environment.stance import REACH, caption_stance, judge
from classifiers.prose.outcome import find_cues

Platform = Literal["linux", "macos", "windows"]
Machine = Literal["x86_64", "aarch64"]

_PRINTED: dict[Platform, tuple[str, ...]] = {
    "linux": ("system='linux'", "platform: linux-", "machine: linux-", "] on linux", "platform linux --"),
    "macos": ("system='darwin'", "platform: macos-", "machine: macos-", "] on darwin", "platform darwin --"),
    "windows": ("system='windows'", "platform: windows-", "machine: windows-", "[msc v.", "\\lib\\site-packages\\"),
}
_PATHS: dict[Platform, tuple[str, ...]] = {
    "macos": ('"/users/', "/opt/homebrew/", ".dylib"),
    "linux": ("/home/", "/dist-packages/", "-linux-gnu", "manylinux", ".so."),
    "windows": ("c:\\",),
}
_NAMED = re.compile(
    r"\b(?:(?P<linux>linux|ubuntu|debian|centos|rhel|red hat|fedora|rocky|nixos|wsl2?|colab)"
    r"|(?P<macos>mac ?os|os ?x|macbook|apple silicon|mac)"
    r"|(?P<windows>(?<=on )windows|(?<=: )windows|^windows|windows ?(?:1[01]|7|server)|win ?1[01]))(?![a-z])"
)
_EXAMPLE = re.compile(r"\(e\.g\.[^)]{0,60}\)")
_MACHINES: dict[Machine, tuple[str, ...]] = {
    "x86_64": ("x86_64", "x86-64", "amd64"),
    "aarch64": ("aarch64", "arm64", "apple silicon", "apple m", "jetson"),
}
_VARIABLE = r"(?P<name>(?:JAX|XLA)_[A-Z0-9_]{1,60}|LD_LIBRARY_PATH|CUDA_VISIBLE_DEVICES)"
_VALUE = (
    r"""(?:"(?P<double>[^"]{0,1000})"|'(?P<single>[^']{0,1000})'"""
    r"""|(?P<bare>[^\s`"']{1,1000}(?: --[^\s`]{1,200}){0,20}))"""
)
_ASSIGNMENT = re.compile(
    r"""(?:[\s`$-]{0,9}(?:export |ENV |%env |env )?|os\.environ\[["'])"""
    rf"""{_VARIABLE}(?:=|: |["']\] ?= ?(?=["'])){_VALUE}"""
)
_MAY_ASSIGN = re.compile("JAX_|XLA_|LD_LIB|CUDA_VIS")
_MOST_VARIABLES = 50


def read_platform(lowered: str, lines: Sequence[Line]) -> tuple[Platform | None, bool]:
    """The platform, and whether a program printed it."""
    printed = [name for name, marks in _PRINTED.items() if any(mark in lowered for mark in marks)]
    if len(printed) == 1:
        return printed[0], True
    named = _named_platform(lines)
    if named == "windows" and "wsl" in lowered:
        return "linux", False
    return named or next(
        (name for name, marks in _PATHS.items() if any(mark in lowered for mark in marks)), None
    ), False


def _named_platform(lines: Sequence[Line]) -> Platform | None:
    for line in lines[:2000]:
        if line.kind == "code" or not (line.is_written or line.text.startswith("OS")) or "[ ]" in line.text:
            continue
        text = _EXAMPLE.sub("", line.text[:1000].lower())
        found = list(_NAMED.finditer(text))[:10]
        if not found:
            continue
        for each, stance in zip(found, judge(text, [each.span() for each in found]), strict=True):
            if stance != "working":
                return "linux" if each["linux"] else "macos" if each["macos"] else "windows"
    return None


def read_machine(lowered: str) -> Machine | None:
    printed = lowered.partition("machine='")[2][:10]
    for text in (printed, lowered):
        places = [(text.find(mark), name) for name, marks in _MACHINES.items() for mark in marks if mark in text]
        if places:
            return min(places)[1]
    return None


def read_variables(lines: Sequence[Line]) -> dict[str, str]:
    """Variables that were set when it failed: not those in a sentence, in a program's advice or in a workaround."""
    variables: dict[str, str] = {}
    # Beside a plain run, one with a variable in front is an experiment, and we cannot tell which of the two failed.
    has_plain_run = any(line.text.startswith(("$ python", "python ")) and ".py" in line.text for line in lines)
    for line in lines:
        if line.above.endswith("echo $LD_LIBRARY_PATH") and line.text.startswith(("/", ":/")):
            variables.setdefault("LD_LIBRARY_PATH", line.text[:1000].strip())
        if "_" not in line.text or not _MAY_ASSIGN.search(line.text):
            continue
        position = 0
        settings: dict[str, str] = {}
        while len(variables) + len(settings) < _MOST_VARIABLES and (found := _ASSIGNMENT.match(line.text, position)):
            settings[found["name"]] = found["double"] or found["single"] or found["bare"] or ""
            position = found.end()
        rest = line.text[position : position + REACH].lower()
        if settings and not (has_plain_run and "python" in rest) and _was_in_force(line, rest):
            variables = settings | variables
    return variables


def _was_in_force(line: Line, rest: str) -> bool:
    is_sentence = line.is_written and len(rest.split()) > 1 and not re.match(r"\s(python|pytest|uv |\w+=)", rest)
    works = any(cue.outcome == "works" for cue in find_cues(rest))
    return not is_sentence and not works and caption_stance(line.caption) == "neutral"

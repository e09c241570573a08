"""Which NVIDIA GPU an issue names, and how many devices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from classifiers.data_files import load_data
from classifiers.environment.lines import Line
from classifiers.environment.numbers import plain_text
from classifiers.environment.stance import caption_stance, judge

# Each alternative starts with a plain character, which lets the search skip all others.
_CANDIDATE = re.compile(
    r"00|0(?<=[1-5]0[5-9]0|16[56]0)|0(?<=[ahkl][1-8]0|b10|p40|m[46]0)|4(?<=[tl]4)|tx(?<=[rg]tx)|titan"
)
_LISTED = re.compile(
    r"device info: |\| {1,4}\d{1,2} {2}|\s{0,4}\d {2}NVIDIA|GPU \d{1,2}: |.{0,200}\b(?:name|device \(\d{1,2}\)): "
)
_HARDWARE_WORD = re.compile(r"(?i)gpu|nvidia|geforce|tesla|card|cuda|colab|accelerator")
_COUNTS = (
    re.compile(r"device info: [^\n]{1,60}-(\d{1,5}), \d"),
    re.compile(r"\.devices \((\d{1,5}) total"),
)
_UNKNOWN = re.compile(
    r"(?:device info: |GPU(?: 0| model)?\*{0,2}: {0,2}|\|   0  )"
    r"((?:NVIDIA|GeForce|Tesla|Quadro|Titan|TITAN|[RG]TX)(?: [A-Za-z0-9]{1,12}){0,4})"
)
_LINE_WIDTH = 2000
_MOST_SIGHTINGS = 2000


@dataclass(frozen=True, slots=True)
class Gpu:
    name: str
    count: int | None
    is_certain: bool


@cache
def hardware_rules() -> dict[str, Any]:
    return load_data(__file__, "hardware")


@cache
def _models() -> re.Pattern[str]:
    models = "|".join(gpu["pattern"] for gpu in hardware_rules()["gpus"])
    return re.compile(
        rf"(?:\b(?P<count>\d{{1,2}}) ?[x\u00d7] ?|(?<![\w./#:=-]))(?P<model>{models})(?![a-rt-z\d_]|s\w|\.\w)", re.I
    )


def compute_capability(name: str) -> str | None:
    found = _models().search(name)
    if found is None:
        return None
    gpus = hardware_rules()["gpus"]
    return next(str(gpu["capability"]) for gpu in gpus if re.fullmatch(gpu["pattern"], found["model"], re.I))


def read_gpu(lines: Sequence[Line]) -> Gpu | None:
    """The GPU that a tool lists, or else the first that the reporter names without saying that it works."""
    listed: list[str] = []
    named: list[re.Match[str]] = []
    sightings = 0
    for line in lines:
        if line.kind == "code" or not _CANDIDATE.search(line.text[:_LINE_WIDTH].lower()):
            continue
        is_listed = _LISTED.match(line.text) is not None
        found = _sightings(line) if is_listed or line.is_written or len(line.text) < 80 else []
        sightings += 1 + len(found)
        if found and is_listed and caption_stance(line.caption) != "working":
            listed.append(_tidy(found[0]["model"]))
        elif found and not is_listed:
            stances = judge(plain_text(line.text[:_LINE_WIDTH]), [each.span() for each in found])
            named += [each for each, stance in zip(found, stances, strict=True) if stance not in ("working", "aside")]
        if sightings > _MOST_SIGHTINGS:
            break
    names = listed or [_tidy(each["model"]) for each in named]
    if not names:
        return None
    count = next((int(each["count"]) for each in named if each["count"]), None)
    return Gpu(names[0], count, len({compute_capability(name) for name in names}) == 1)


def unknown_gpu(text: str) -> Gpu | None:
    """A model that is not in our table, where a tool or a form field gives its name."""
    found = _UNKNOWN.search(text)
    return Gpu(found[1].strip(), None, is_certain=False) if found else None


def _sightings(line: Line) -> list[re.Match[str]]:
    """A short name such as 4090 or T4 is a GPU only in the right company."""
    has_company = _HARDWARE_WORD.search(line.text) or _HARDWARE_WORD.search(line.above[:80])
    found = []
    for each in islice(_models().finditer(line.text[:_LINE_WIDTH]), 20):
        model = each["model"]
        if model.isdigit():
            before = line.text[max(0, each.start() - 12) : each.start()].lower()
            is_model = bool(each["count"]) or re.search(
                r"\b(an?|my|the|our|one|on|nvidia|geforce|rented|gpu:?) $", before
            )
            if is_model and line.is_written and model[0] in "345":
                found.append(each)
        elif has_company or (line.is_written and len(model) > 3 and (model[0].isupper() or len(model) > 4)):
            found.append(each)
    return found


def _tidy(model: str) -> str:
    name = re.sub(r"^([RG]TX)[ -]?", r"\1 ", model.upper())
    name = re.sub(r" ?TI$", " Ti", name)
    for word in ("Ada", "Quadro", "Tesla", "Titan"):
        name = name.replace(word.upper(), word)
    return f"{'GTX' if name[0] == '1' else 'RTX'} {name}" if name[0].isdigit() else name


def count_devices(text: str) -> int | None:
    """The number of devices that the framework, nvidia-smi or collect_env lists."""
    for pattern in _COUNTS:
        if found := pattern.search(text):
            return int(found[1])
    if "NVIDIA-SMI" not in text and "GPU 0: " not in text:
        return None
    rows = re.findall(r"(?m)(?:^\|? {1,4}|\bGPU )(\d{1,2})(?: {2}|: )(?:NVIDIA|Tesla|GeForce|Quadro|TITAN|A100)", text)
    return len(set(rows)) or None

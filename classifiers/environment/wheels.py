"""Which CUDA build of JAX the reporter installed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from classifiers.environment.lines import Line
from classifiers.environment.stance import caption_stance, judge
from classifiers.environment.versions import Versions

Flavour = Literal["cuda11", "cuda12", "cuda13"]

_FLAVOURS: dict[str, Flavour] = {"11": "cuda11", "12": "cuda12", "13": "cuda13"}
_BUILD = re.compile(
    r"jax\[(?:[\w-]{1,20}, ?){0,4}cuda(?P<extra>1[123])(?P<local>[-_]local)?[\w, -]{0,40}\]"
    r"|(?:jax[-_]cuda|xla_cuda)(?P<plugin>1[123])"
)
_MOST_LINES = 200


@dataclass(frozen=True, slots=True)
class Wheels:
    flavour: Flavour | None = None
    libraries: Literal["pip", "local"] | None = None
    is_certain: bool = True
    working: tuple[str, ...] = ()
    """CUDA majors whose wheels are said to work."""


def read_wheels(lines: Sequence[Line], versions: Versions) -> Wheels:
    used, working = _builds(lines)
    majors = _listed_majors(versions) or [found["extra"] or found["plugin"] for found in used]
    is_certain = len(set(majors)) <= 1
    cuda = versions.failing.get("cuda")
    if cuda and cuda.version in _FLAVOURS and "jax" in versions.failing and not _listed_majors(versions):
        # Beside JAX, "CUDA 13" with no minor number names the wheel rather than a toolkit.
        is_certain = set(majors) == {cuda.version} or (not majors and bool(working))
        majors = majors if majors and cuda.stance != "failing" else [cuda.version]
    extras = {bool(found["local"]) for found in used if found["extra"]}
    has_nvidia_wheels = any(name.startswith(("nvidia-cudnn", "nvidia-cublas")) for name in versions.failing)
    return Wheels(
        flavour=_FLAVOURS[majors[0]] if majors else None,
        libraries="local" if extras == {True} else "pip" if extras == {False} or has_nvidia_wheels else None,
        is_certain=is_certain,
        working=tuple(sorted(set(working) - {*majors, cuda.version.partition(".")[0] if cuda else ""})),
    )


def _listed_majors(versions: Versions) -> list[str]:
    majors = [major for major in _FLAVOURS if f"jax-cuda{major}-plugin" in versions.failing]
    jaxlib = versions.failing.get("jaxlib")
    return majors or [major for major in _FLAVOURS if jaxlib and f"+cuda{major}" in jaxlib.written]


def _builds(lines: Sequence[Line]) -> tuple[list[re.Match[str]], list[str]]:
    """The builds that were used, and the majors of those that work."""
    used, working = [], []
    for line in [line for line in lines if "cuda1" in line.text][:_MOST_LINES]:
        text = line.text[:5000].lower().replace("`", "")
        found = list(_BUILD.finditer(text))
        for each, stance in zip(found, judge(text, [each.span() for each in found]), strict=True):
            if stance == "working" or (stance == "neutral" and caption_stance(line.caption) == "working"):
                working.append(each["extra"] or each["plugin"])
            elif stance != "aside":
                used.append(each)
    return used, working

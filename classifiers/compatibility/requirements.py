"""What releases of jax and CUDA require, from requirements.toml."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from classifiers.data_files import load_data

_RELEASE = re.compile(r"\d{1,4}(\.\d{1,4}){0,3}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Number:
    """A final release's number, possibly cut short. It is safe to show, since it holds only digits and dots."""

    text: str

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        return cls(text) if text and _RELEASE.fullmatch(text) else None

    @property
    def parts(self) -> tuple[int, ...]:
        return tuple(map(int, self.text.split(".")))

    @property
    def major(self) -> int:
        return self.parts[0]

    def is_before(self, other: "Number | str") -> bool:
        """True only if it is older whatever was cut off: 12 is not before 12.8, and 12.4 is."""
        theirs = Number(str(other)).parts
        shared = min(len(self.parts), len(theirs))
        if shared >= 3:
            return (*self.parts, 0)[:4] < (*theirs, 0)[:4]
        return self.parts[:shared] < theirs[:shared]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class JaxRelease:
    version: str
    jaxlib: str
    python: str
    numpy: str
    cuda: list[int]
    cudnn: str


@dataclass(frozen=True, slots=True)
class CudaMajor:
    driver: str
    capability: str


@dataclass(frozen=True, slots=True)
class CudnnFloor:
    release: str
    capability: str

    @property
    def cap(self) -> str:
        """The requirement that keeps an older GPU working."""
        return f"nvidia-cudnn-cu12<{self.release}"


@dataclass(frozen=True, slots=True)
class Requirements:
    releases: dict[str, JaxRelease]
    """Oldest first."""
    yanked: frozenset[str]
    cuda: dict[int, CudaMajor]
    cudnn: CudnnFloor
    first_toolkit: dict[int, str]

    @property
    def newest(self) -> str:
        return next(reversed(self.releases))

    def release(self, version: Number | None) -> JaxRelease | None:
        """Minimums only rise, so those of the newest that is listed hold for any later one."""
        if version and Number(self.newest).is_before(version):
            return replace(self.releases[self.newest], version=str(version))
        return self.releases.get(str(version))


@cache
def load_requirements() -> Requirements:
    data = load_data(__file__, "requirements")
    releases = {}
    current: dict[str, Any] = {}
    for version, changes in data["releases"].items():
        current |= changes
        releases[version] = JaxRelease(version, **current)
    return Requirements(
        releases=releases,
        yanked=frozenset(data["yanked"]),
        cuda={int(major): CudaMajor(**entry) for major, entry in data["cuda"].items()},
        cudnn=CudnnFloor(**data["cudnn"]),
        first_toolkit={int(family): toolkit for family, toolkit in data["first_toolkit"].items()},
    )

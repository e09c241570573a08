"""Decides what to install: the interpreter, and a version of every package.

The reporter's pins are kept where they can be, and otherwise given up in steps, the least important first.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from packaging.version import Version

from classifiers.projects.project import Project
from repro_runner.environments.catalog import Selection
from repro_runner.environments.cuda import CudaChoice
from repro_runner.environments.index import Index, Wheels
from repro_runner.environments.interpreters import OLDEST_MINOR, Interpreter, Interpreters
from repro_runner.environments.pins import is_same, nearest, read_pins, read_python, why_missing
from repro_runner.environments.uv import ConflictError, Uv
from repro_runner.lab import BuildError, EnvironmentSpec

# The wheels of one release, and of its companions, can take a day or two to arrive.
SETTLING = timedelta(days=2)
# How much later than the pins the other packages may be. Those of the day may have no wheels for any Python here.
DELAYS = (SETTLING, timedelta(days=365), timedelta(days=2 * 365), timedelta(days=4 * 365), None)
INTERPRETERS_TRIED = 3
NEWEST_DOWNLOAD = 14


@dataclass(frozen=True)
class Plan:
    interpreter: Interpreter
    versions: dict[str, str]
    notes: tuple[str, ...]
    exact: bool


@dataclass(frozen=True)
class Tools:
    index: Index
    uv: Uv
    interpreters: Interpreters
    python_downloads: str


class Planner:
    def __init__(self, tools: Tools, wanted: EnvironmentSpec, selection: Selection, cuda: CudaChoice) -> None:
        self._tools = tools
        self._wanted = wanted
        self._selection = selection
        self._choices = cuda.fall_backs()
        self._asked = read_pins(wanted.pins)
        self._python = read_python(wanted.python)
        self._releases: dict[str, list[Wheels]] = {}

    def plans(self) -> Iterator[Plan]:
        """Plans that resolve, the most faithful first. Raises BuildError if there is none."""
        conflict = None
        seen: list[dict[str, str]] = []
        for pins in self._steps():
            for cuda in self._choices:
                # With no wheels for this GPU, another release is for the replay to choose and to disclose.
                if lacking := self._without_cuda(pins, cuda):
                    if cuda is self._choices[0] and not seen:
                        raise BuildError(f"The index has no CUDA wheels of {lacking} that suit this runner's GPU.")
                    continue
                try:
                    interpreter, delay, versions = self._first_resolution(pins, cuda)
                except ConflictError as error:
                    conflict = error
                    continue
                for resolved in self._with_dependency_pins(interpreter, pins, delay, cuda, versions):
                    if resolved not in seen:
                        seen.append(resolved)
                        yield self._disclose(interpreter, resolved, pins, delay, cuda)
        if not seen:
            raise BuildError(f"These versions cannot be installed together. {conflict}")

    def _first_resolution(
        self, pins: Mapping[str, Wheels], cuda: CudaChoice
    ) -> tuple[Interpreter, timedelta | None, dict[str, str]]:
        """With the interpreter that it took, and how much later than the pins the other packages had to be."""
        conflict = ConflictError("No Python on this runner has wheels of them.")
        interpreters = self._interpreters_for(pins)[:INTERPRETERS_TRIED]
        for delay in DELAYS if self._sets_the_date(pins) else (None,):
            for interpreter in interpreters:
                try:
                    return interpreter, delay, self._resolve(interpreter, pins, delay, cuda)
                except ConflictError as error:
                    conflict = error
        raise conflict

    def _sets_the_date(self, pins: Mapping[str, Wheels]) -> bool:
        """An old numpy says nothing of a reporter's jax, since people keep one for years."""
        suspect = [package for package in self._selection.packages if package.name in self._selection.imported[:1]]
        return any(
            name in pins
            for package in suspect
            for name in (package.name, package.framework, *package.needs, *package.companions)
        )

    def _wheels(self, name: str) -> list[Wheels]:
        if name not in self._releases:
            oldest = next((package.oldest for package in self._selection.packages if package.name == name), "0")
            self._releases[name] = self._tools.index.wheels(name, self._wanted.as_of, oldest)
        return self._releases[name]

    def _match(self, names: Sequence[str]) -> dict[str, Wheels]:
        matched = {name: nearest(self._asked[name], self._wheels(name)) for name in names if name in self._asked}
        return {name: release for name, release in matched.items() if release}

    def _steps(self) -> Iterator[dict[str, Wheels]]:
        """The pins to keep."""
        for name in self._selection.imported[:1]:
            if not self._wheels(name):
                raise BuildError(f"The index has no wheel of {name} for this machine.")
        pins = self._match(self._selection.essential)
        # A companion follows its package's stand-in.
        moved = [name for name in pins if not is_same(self._asked[name], pins[name].version)]
        followers = {
            name for package in self._selection.packages if package.name in moved for name in package.companions
        }
        pins = {name: release for name, release in pins.items() if name not in followers}
        yield pins
        names = list(pins)
        # One at a time, so that a single wrong pin costs no other; then all but the first.
        for name in reversed(names[1:]):
            yield {other: pins[other] for other in names if other != name}
        if len(names) > 2:
            yield {names[0]: pins[names[0]]}
        if names and (neighbour := self._installable_neighbour(names[0], pins[names[0]])):
            yield {names[0]: neighbour}

    def _installable_neighbour(self, name: str, pinned: Wheels) -> Wheels | None:
        minors = {python.minor for python in self._tools.interpreters.installed()}
        others = [
            release
            for release in self._wheels(name)
            if release != pinned and any(self._all_support({name: release}, minor) for minor in minors)
        ]
        return nearest(Version(pinned.version), others)

    def _targets(self, pins: Mapping[str, Wheels]) -> dict[str, Wheels]:
        """The pins, with the release that each unpinned companion should have."""
        targets = dict(pins)
        for package in self._selection.packages:
            for companion in package.companions if package.name in pins else ():
                ceiling = Version(pins[package.name].version)
                fitting = [it for it in self._wheels(companion) if not it.yanked and Version(it.version) <= ceiling]
                if fitting and companion not in pins:
                    targets[companion] = fitting[-1]
        return targets

    def _all_support(self, pins: Mapping[str, Wheels], minor: int) -> bool:
        return all(release.supports(minor) for release in self._targets(pins).values())

    def _latest(self) -> dict[str, Wheels]:
        """The newest release of each package."""
        current = {it.name: [r for r in self._wheels(it.name) if not r.yanked] for it in self._selection.packages}
        return {name: releases[-1] for name, releases in current.items() if releases}

    def _interpreters_for(self, pins: Mapping[str, Wheels]) -> list[Interpreter]:
        """One for each minor version that has wheels, the closest to the reporter's first."""
        goals = pins if pins or self._python else self._latest()
        self._download_for(goals)
        day = max(release.released for release in pins.values()) if self._sets_the_date(pins) else self._wanted.as_of
        minor, micro = self._python or (usual_minor(day) if day else 99, None)
        pythons = self._tools.interpreters.one_of_each_minor((minor, micro))
        return sorted(
            (python for python in pythons if self._all_support(pins, python.minor)),
            key=lambda python: (not self._all_support(goals, python.minor), abs(python.minor - minor), -python.minor),
        )

    def _download_for(self, goals: Mapping[str, Wheels]) -> None:
        if self._tools.python_downloads == "never":
            return
        have = {python.minor for python in self._tools.interpreters.installed()}
        theirs = self._python[0] if self._python else None
        fitting = [minor for minor in range(OLDEST_MINOR, NEWEST_DOWNLOAD + 1) if self._all_support(goals, minor)]
        missing_theirs = theirs in fitting and theirs not in have and self._tools.python_downloads == "always"
        if missing_theirs or (fitting and not any(self._all_support(goals, minor) for minor in have)):
            self._tools.interpreters.download(theirs if theirs and theirs in fitting else fitting[-1])

    def _resolve(
        self, python: Interpreter, pins: Mapping[str, Wheels], delay: timedelta | None, cuda: CudaChoice
    ) -> dict[str, str]:
        as_of = self._wanted.as_of
        until = as_of
        if delay:
            until = min(max(release.released for release in pins.values()) + delay, as_of or date.max)
        targets = self._targets(pins)
        requirements = [f"{name}{'==' if name in pins else '<='}{it.version}" for name, it in targets.items()]
        for package in self._selection.packages:
            requirements += [package.name, *package.companions, *package.undeclared]
            if flavour := self._flavour(package, pins, cuda):
                requirements += cuda.requirements(package, flavour)
        if not requirements:
            return {}
        # A release's wheels are sometimes uploaded again years later, and the cut-off would hide them.
        return self._tools.uv.resolve(python.path, python.version, requirements, until, dict.fromkeys(targets, as_of))

    def _with_dependency_pins(
        self,
        python: Interpreter,
        pins: Mapping[str, Wheels],
        delay: timedelta | None,
        cuda: CudaChoice,
        versions: dict[str, str],
    ) -> Iterator[dict[str, str]]:
        """Only a resolution tells which of the other pins are dependencies. As many as fit, and then none."""
        found = self._match([name for name in versions if name not in self._selection.essential])
        others = {name: it for name, it in found.items() if is_same(self._asked[name], it.version)}
        if any(versions[name] != release.version for name, release in others.items()):
            kept = dict(pins)
            best = None
            for group in [others, *({name: release} for name, release in others.items())]:
                if not group.keys() <= kept.keys():
                    try:
                        best = self._resolve(python, kept | group, delay, cuda)
                        kept |= group
                    except ConflictError:
                        continue
            if best:
                yield best
        yield versions

    def _flavour(self, package: Project, pins: Mapping[str, Wheels], cuda: CudaChoice) -> str | None:
        """That of the pinned release, or else of the newest that has one."""
        if not (cuda.flavours and package.cuda):
            return None
        releases = [pins[package.name]] if package.name in pins else reversed(self._wheels(package.name))
        return next(filter(None, (cuda.flavour_of(package, release.version) for release in releases)), None)

    def _without_cuda(self, pins: Mapping[str, Wheels], cuda: CudaChoice) -> str | None:
        for package in self._selection.packages if cuda.flavours else ():
            if package.cuda and not self._flavour(package, pins, cuda):
                return f"{package.name} {pins[package.name].version}" if package.name in pins else package.name
        return None

    def _held_by(self, name: str, newest: str, versions: Mapping[str, str], cuda: CudaChoice) -> str:
        package = next(each for each in self._selection.packages if each.name == name)
        if cuda.flavours and package.cuda and not cuda.flavour_of(package, newest):
            return "this runner's GPU or driver"
        plugins = (plugin for wheels in package.cuda.values() for plugin in wheels.get("plugins", ()))
        for plugin in filter(versions.__contains__, plugins):
            if all(release.version != newest for release in self._wheels(plugin)):
                return f"{plugin}, which is behind on the index"
        return "Python or another package"

    def _stand_ins(self, moved: Iterable[str], versions: Mapping[str, str]) -> list[str]:
        """One note for each reason."""
        by_reason: dict[str, list[str]] = {}
        # Whoever writes 2.16 may well have 2.16.1.
        for name in (each for each in moved if not versions[each].startswith(f"{self._asked[each]}.")):
            reason = why_missing(name, self._asked[name], self._wheels(name))
            alike = by_reason.setdefault(reason or "no working environment could be built as reported", [])
            alike.append(f"{name} {versions[name]}{'' if alike else ' stands in'} for {self._asked[name]}")
        return [
            f"{', '.join(alike)}: {re.sub('^it ', 'each ', reason) if alike[1:] else reason}."
            for reason, alike in by_reason.items()
        ]

    def _disclose(
        self,
        python: Interpreter,
        versions: dict[str, str],
        pins: Mapping[str, Wheels],
        delay: timedelta | None,
        cuda: CudaChoice,
    ) -> Plan:
        moved = [name for name in versions if name in self._asked and not is_same(self._asked[name], versions[name])]
        notes = self._stand_ins(self._selection.leaders(moved), versions)
        exact = set(moved).isdisjoint(self._selection.essential)
        if not self._asked:
            behind = {name: it.version for name, it in self._latest().items() if versions[name] != it.version}
            for name, newest in behind.items():
                cause = self._held_by(name, newest, versions, cuda)
                notes.append(f"{name} is held at {versions[name]} by {cause}; {newest} is out.")
            exact = behind.keys().isdisjoint(self._selection.imported[:1])
        if self._sets_the_date(pins) and delay != SETTLING:
            notes.append("Other packages are later than the pinned ones, since none of their date would install.")
        if self._python and self._python[0] != python.minor:
            notes.append(f"Python {python.version} stands in for 3.{self._python[0]}.")
        for package in self._selection.packages:
            flavour = self._flavour(package, pins, cuda)
            if flavour and self._wanted.cuda not in ("any", flavour):
                notes.append(f"{package.name} has {flavour} wheels here, not the reporter's kind.")
        return Plan(python, versions, tuple(notes), exact)


def usual_minor(day: date) -> int:
    """The newest Python that was half a year old at the time. A release's first wheels for one often lack features."""
    # 3.12 came out in October 2023, and there is one a year.
    return 12 + day.year - 2024 - (day.month < 4)

"""Finds the releases that brought the failure and that cured it, and the package whose change did so."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from packaging.version import InvalidVersion, Version

from classifiers.failures.logs import missing_module
from classifiers.projects.registry import foundations
from repro_runner.context import OutOfTimeError, together
from repro_runner.lab import BuildError, BuiltEnvironment, Milestone, NoIndexError
from repro_runner.replay.start import Start
from repro_runner.result import Boundary, Result, Run
from repro_runner.revisions import Pinned
from repro_runner.search.commits import CommitSearch, Effect
from repro_runner.search.edge import Edge, answer_of, find_edge
from repro_runner.search.probes import Probes

Direction = Literal["earlier", "later"]
Pins = Mapping[str, str]
Step = tuple[BuiltEnvironment | None, BuiltEnvironment]
"""The older and the newer of two revisions that differ."""


def bisect(start: Start) -> Result:
    if not start.built.packages:
        return start.ended((), "There is nothing to bisect: the script imports no package.")
    context, result, main = start.context, start.result, start.main
    context.progress(result.reason)
    under_way: set[Direction] = set()
    earlier, later = _Search(start, "earlier", under_way), _Search(start, "later", under_way)
    still_fails = start.run.role in ("latest", "main") or any(
        run.role == "latest" and run.outcome == "same-failure" for run in result.runs
    )
    is_new_on_main = main and start.built is main.built and start.passing
    searches = [] if is_new_on_main else [earlier, *([] if still_fails else [later])]
    under_way.update(search.direction for search in searches)
    try:
        finds, is_timed = [each.find for each in searches], context.check.symptom.slowdown or not searches
        first_bad, first_fixed, *_ = (*([it() for it in finds] if is_timed else together(finds)), None, None)
    except (NoIndexError, BuildError) as error:
        return start.ended((), f"Bisection needs the list of releases. {error}")
    steps: dict[Effect, Step | None] = {"broke": earlier.step, "fixed": later.step}
    if main and is_new_on_main:
        steps["broke"] = (main.release, main.built)
    elif start.built.ref and earlier.has_no_release:
        steps["broke"] = (None, start.built)
    if main and result.fixed_on_main:
        steps["fixed"] = (main.release, main.built)
    if result.first_fixed_commit:
        del steps["fixed"]
    commits = {
        effect: CommitSearch(Probes(start, *step), context.repository, effect).find()
        for effect, step in steps.items()
        if step and context.repository and (step[1].commit or not step[1].ref)
    }
    found = {effect: search.commit for effect, search in commits.items()}
    return start.ended(
        [*earlier.runs, *later.runs, *(run for search in commits.values() for run in search.runs)],
        *earlier.notes,
        *later.notes,
        *(note for search in commits.values() for note in search.notes),
        reason=_reason(start, first_bad, first_fixed),
        first_bad=first_bad,
        first_fixed=first_fixed,
        first_bad_commit=found.get("broke"),
        first_fixed_commit=found.get("fixed", result.first_fixed_commit),
        dependencies=tuple(search.dependency for search in commits.values() if search.dependency),
    )


def _reason(start: Start, first_bad: Boundary | None, first_fixed: Boundary | None) -> str:
    package, result = start.built.packages[0], start.result
    findings = [f"broke in {first_bad.package} {first_bad.version}"] if first_bad else []
    findings += [f"was fixed in {first_fixed.package} {first_fixed.version}"] if first_fixed else []
    if not findings:
        return result.reason
    is_whole_story = first_fixed and result.verdict == "fixed" and not result.timing
    opening = f"Reproduced on {package} {start.built.versions[package]}." if is_whole_story else result.reason
    return f"{opening} It {' and '.join(findings)}."


@dataclass(frozen=True)
class _Walk:
    package: str
    releases: list[str]
    """From the failing one outward."""
    edge: Edge
    seen: dict[int, Run]


@dataclass
class _Search:
    start: Start
    direction: Direction
    under_way: set[Direction]
    """The searches that share the lanes."""
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    step: Step | None = None
    """Where the project's own release made the difference."""
    has_no_release: bool = False
    _built: dict[tuple[tuple[str, str], ...], BuiltEnvironment] = field(default_factory=dict)

    def find(self) -> Boundary | None:
        try:
            return self._find()
        finally:
            self.under_way.discard(self.direction)

    def _find(self) -> Boundary | None:
        """Walks the main package's releases, each with its contemporaries, which is how people met them."""
        walk = self._walk(self.start.built.packages[0], self.start.run, held={})
        self.has_no_release = len(walk.releases) == 1
        if self.has_no_release and self.start.built.ref:
            return None
        if not walk.edge.is_exact:
            self.notes += self._unsettled(walk)
            return None
        with suppress(OutOfTimeError):
            if boundary := self._attribute(walk):
                if boundary.package == walk.package:
                    bad, good = (self._environment_of(walk.seen[walk.edge.last_bad + each]) for each in (0, 1))
                    self.step = (good, bad) if self.direction == "earlier" else (bad, good)
                # A commit is no release.
                return None if self.start.built.ref and boundary.version == self.start.built.version else boundary
        self.notes.append(self._jointly(walk))
        return None

    def _attribute(self, walk: _Walk) -> Boundary | None:
        """Other packages may have moved across the same step. Holding them still shows whose change it was."""
        bad, good = walk.seen[walk.edge.last_bad], walk.seen[walk.edge.last_bad + 1]
        others = self._others_that_moved(walk)
        # A commit cannot be pinned, and the search among commits holds the others still by itself.
        if not others or bad.ref:
            return self._boundary(walk)
        as_bad, as_good = ({name: run.versions[name] for name in (walk.package, *others)} for run in (bad, good))
        cures = answer_of(self._run({**as_bad, walk.package: as_good[walk.package]}, again=True))
        if cures is False or (cures is None and answer_of(self._run({**as_good, walk.package: as_bad[walk.package]}))):
            return self._boundary(walk)
        for package in others:
            other = self._walk(package, bad, held=as_bad, furthest=as_good[package])
            if other.edge.is_exact:
                return self._boundary(other)
        return None

    def _others_that_moved(self, walk: _Walk) -> list[str]:
        bad, good = (walk.seen[walk.edge.last_bad + step].versions for step in (0, 1))
        names = dict.fromkeys((*self.start.built.packages, *(project.name for project in foundations())))
        return [
            name for name in names if name != walk.package and name in bad.keys() & good and bad[name] != good[name]
        ]

    def _walk(self, package: str, failing: Run, held: Pins, furthest: str | None = None) -> _Walk:
        releases = self._releases(package, failing.versions[package])
        if furthest in releases:
            releases = releases[: releases.index(furthest) + 1]
        seen, context = {0: failing}, self.start.context
        # A yanked release can never tell, and would pass for the first of many that cannot.
        yanked = {each.version for each in context.lab.releases(package, context.job.as_of) if each.yanked}
        usable = [position for position, version in enumerate(releases) if not position or version not in yanked]

        def probe(index: int, *, again: bool = False) -> bool | None:
            position = usable[index]
            if run := self._run({**held, package: releases[position]}, again=again):
                seen[position] = run
            return answer_of(run)

        working = context.job.environment.working.get(package, ())
        hints = [index for index, position in enumerate(usable) if releases[position] in working]
        what = f"the release of {package} that {'broke' if self.direction == 'earlier' else 'fixed'} it"
        edge = find_edge(
            len(usable) - 1,
            probe,
            hints,
            confirm=partial(probe, again=True),
            width=lambda: max(1, context.lanes // len(self.under_way)),
            narrowed=lambda left: context.progress(Milestone(f"Seeking {what}: {left} are left.")),
        )
        first_good = None if edge.first_good is None else usable[edge.first_good]
        return _Walk(package, releases, replace(edge, last_bad=usable[edge.last_bad], first_good=first_good), seen)

    def _releases(self, package: str, origin: str) -> list[str]:
        known = [release.version for release in self.start.context.lab.releases(package, self.start.context.job.as_of)]
        try:
            # A commit comes after the release whose number it still bears.
            is_a_commit = origin == self.start.built.version and self.start.built.ref
            here = Version(origin if is_a_commit else Version(origin).public)
        except InvalidVersion:
            return [origin]
        if self.direction == "later":
            return [origin, *(version for version in known if Version(version) > here)]
        return [origin, *(version for version in reversed(known) if Version(version) < here)]

    def _run(self, pins: Pins, *, again: bool = False) -> Run | None:
        """A smoke test takes longer than a run, so where the run itself shows enough it is left for the edge."""
        start, context = self.start, self.start.context
        context.require_time()
        needs_check = again or start.resembles_breakage or context.device == "gpu" or context.lanes == 1
        for is_checked in dict.fromkeys((needs_check, True)):
            built = context.build_exactly(Pinned(pins, start.built.versions["python"], is_checked=is_checked))
            if built is None or any(built.versions.get(name) != version for name, version in pins.items()):
                return None
            self._built[tuple(built.versions.items())] = built
            # The test adds what a package imports and does not declare.
            if not missing_module((run := start.probe(built, again=again)).output):
                break
        self.runs.append(run)
        return run

    def _environment_of(self, run: Run) -> BuiltEnvironment:
        return self._built.get(tuple(run.versions.items()), self.start.built)

    def _boundary(self, walk: _Walk) -> Boundary:
        bad, good = walk.releases[walk.edge.last_bad : walk.edge.last_bad + 2]
        previous, version = (good, bad) if self.direction == "earlier" else (bad, good)
        return Boundary(package=walk.package, version=version, previous=previous)

    def _jointly(self, walk: _Walk) -> str:
        step = self._boundary(walk)
        return (
            f"It {self._verb} between {step.package} {step.previous} and {step.version}, but "
            f"{' and '.join(self._others_that_moved(walk))} changed too, and no one package could be singled out."
        )

    def _unsettled(self, walk: _Walk) -> list[str]:
        edge, name = walk.edge, walk.package
        last_bad = walk.releases[edge.last_bad]
        if edge.first_good is not None:
            low, high = sorted((last_bad, walk.releases[edge.first_good]), key=Version)
            why = "the releases between them cannot tell" if edge.finished else "time ran out"
            return [f"It {self._verb} after {name} {low} and no later than {high}; {why}."]
        if not edge.finished:
            return [f"It still fails on {name} {last_bad}; time ran out before {self.direction} releases were tried."]
        if edge.last_bad == len(walk.releases) - 1:
            return [f"It already fails on {name} {last_bad}, the oldest wheel."] if self.direction == "earlier" else []
        beyond = walk.seen.get(edge.last_bad + 1)
        why = f"{beyond.summary} on {beyond.versions[name]}" if beyond else "no working environment"
        return [f"It fails on {name} {last_bad}; {self.direction} releases cannot tell ({why})."]

    @property
    def _verb(self) -> str:
        return "broke" if self.direction == "earlier" else "was fixed"

"""Runs commits for a search, each on the dependencies of one of the two revisions that it lies between."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from classifiers.projects.registry import project_named
from repro_runner.lab import BuildError, BuiltEnvironment
from repro_runner.replay.start import Start
from repro_runner.result import Run
from repro_runner.revisions import Probe
from repro_runner.search.edge import answer_of


@dataclass
class Probes:
    start: Start
    older: BuiltEnvironment | None
    newer: BuiltEnvironment
    told: dict[str, tuple[BuiltEnvironment, Run]] = field(default_factory=dict)
    """Each commit that could tell: whose dependencies it had, and its last run."""
    _runs: dict[tuple[object, ...], Run | None] = field(default_factory=dict)
    _keeps_to_the_newer: bool = False

    def keep_to_the_newer(self) -> None:
        """Starts afresh, on the newer one's dependencies alone."""
        self.told, self._keeps_to_the_newer = {}, True

    @property
    def moved(self) -> list[str]:
        """The other packages that differ between the two, the project's companions first."""
        own, after = project_named(self.newer.packages[0]), self.newer.versions
        before = self.older.versions if self.older else after
        names = (it for it in after if it not in ("python", own.name) and before.get(it, after[it]) != after[it])
        return sorted(names, key=lambda name: (name not in own.companions, not project_named(name).is_foundation))

    def answer(self, sha: str, *, again: bool = False) -> bool | None:
        """On the older one's dependencies, which most of the commits were written against, or else the newer one's."""
        differ = self.older and (self.moved or self.newer.versions.keys() - self.older.versions.keys())
        choices = [self.older or self.newer, *([self.newer] if differ else [])]
        choices = [self.newer] if self._keeps_to_the_newer else choices
        for beside in self.told[sha][:1] if sha in self.told else choices:
            if (run := self.run(sha, beside, again=again)) and answer_of(run) is not None:
                self.told[sha] = beside, run
                return answer_of(run)
        return None

    def run(
        self, sha: str, beside: BuiltEnvironment, overrides: Mapping[str, str] | None = None, *, again: bool = False
    ) -> Run | None:
        """None where the commit cannot be built, or does not work at all."""
        key = (sha, beside is self.older, *(overrides or {}).items(), again)
        if key not in self._runs:
            self._runs[key] = self._run(partial(Probe, sha, beside, overrides or {}), again)
        return self._runs[key]

    def _run(self, probe: partial[Probe], again: bool) -> Run | None:
        context = self.start.context
        context.require_time()
        if isinstance(built := context.build(probe()), BuildError):
            return None
        sightings = sum(bool(answer_of(run)) for _, run in list(self.told.values()))
        run, symptom = self.start.probe(built, again=again, sightings=sightings), context.check.symptom
        # A crash is rarely breakage, so there the check can wait for the edge.
        may_be_broken = self.start.resembles_breakage and (again or symptom.script_is_a_test)
        is_broken = answer_of(run) and may_be_broken and isinstance(context.build(probe(is_checked=True)), BuildError)
        return None if is_broken else run

"""Finds the commit between two revisions that broke or fixed it, or else the dependency that did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from packaging.version import Version

from classifiers.projects.registry import project_named
from repro_runner.context import OutOfTimeError
from repro_runner.lab import BuildError, BuiltEnvironment, Milestone, NoIndexError, SourceError
from repro_runner.replay.start import Start
from repro_runner.result import Commit, Dependency, Run
from repro_runner.revisions import Probe
from repro_runner.search.changes import upstream_range
from repro_runner.search.edge import Edge, answer_of, find_edge
from repro_runner.source.messages import described
from repro_runner.source.repository import Entry, Repository

Effect = Literal["broke", "fixed"]
_MOST_DEPENDENCIES = 5
# Deeper merges are of the default branch into someone's work, which is no better an answer than that work.
_MOST_DESCENTS = 2


@dataclass
class CommitSearch:
    """`older` and `newer` were seen to differ. Without `older`, the search walks back from `newer` until one does."""

    start: Start
    repository: Repository
    effect: Effect
    older: BuiltEnvironment | None
    newer: BuiltEnvironment
    commit: Commit | None = None
    dependency: Dependency | None = None
    runs: list[Run] = field(default_factory=list)
    """Only those that the answer rests on."""
    notes: list[str] = field(default_factory=list)
    _seen: dict[str, tuple[BuiltEnvironment, Run]] = field(default_factory=dict)
    """Each commit's last run that could tell, and whose dependencies it had."""

    def find(self) -> "CommitSearch":
        try:
            self._search(self.repository.line(self._sha(self.older) if self.older else None, self._sha(self.newer)))
        except (SourceError, NoIndexError) as error:
            self.notes.append(f"The commit that {self.effect} it was not sought. {error}")
        except OutOfTimeError:
            self.notes.append(f"Time ran out before the commit that {self.effect} it was found.")
        return self

    def _search(self, line: Sequence[str]) -> None:
        if len(line) > 1:
            pair, edge = self._narrow(line, is_bracketed=self.older is not None)
            if not edge.finished:
                raise OutOfTimeError
            if edge.is_exact and self._differ_by_themselves(*pair):
                return self._blame(*pair)
        else:
            pair, edge = (line[0], line[0]), Edge(0, None)
        if not any(map(self._blame_a_dependency, dict.fromkeys(pair))):
            self.notes.append(self._unsettled(*pair, edge))
        return None

    def _narrow(self, line: Sequence[str], *, is_bracketed: bool = True) -> tuple[tuple[str, str], Edge]:
        """The closest two commits that are not known to agree, the older first."""
        outward = line[::-1] if self.effect == "broke" else line
        last = len(line) - 1
        edge = find_edge(
            last,
            lambda position: self._probe(outward[position], is_quick=True),
            confirm=lambda position: self._probe(outward[position]),
            is_bracketed=is_bracketed,
            width=self.start.context.lanes,
            narrowed=lambda left: self.start.context.progress(
                Milestone(f"Seeking the commit that {self.effect} it: {left} of {last} are left.")
            ),
        )
        bad, good = outward[edge.last_bad], outward[last if edge.first_good is None else edge.first_good]
        return (good, bad) if self.effect == "broke" else (bad, good), edge

    def _blame(self, parent: str, sha: str) -> None:
        """Goes on into a merge, where its branch shows the same step."""
        entry, merge = self.repository.entry(sha), None
        for _ in range(_MOST_DESCENTS):
            self._conclude(parent, entry, merge)
            if len(entry.parents) != 2 or len(line := self.repository.line(*entry.parents)) < 2:
                return
            (parent, sha), edge = self._narrow(line)
            try:
                if not (edge.is_exact and self._differ_by_themselves(parent, sha)):
                    return
            except OutOfTimeError:
                return
            entry, merge = self.repository.entry(sha), merge or entry
        self._conclude(parent, entry, merge)

    def _conclude(self, parent: str, entry: Entry, merge: Entry | None) -> None:
        self.commit, self.runs = described(entry, merge), [self._seen[each][1] for each in (parent, entry.sha)]

    def _differ_by_themselves(self, parent: str, sha: str) -> bool:
        """Each may have needed the dependencies of another release. One set must show the step."""
        if self._seen[parent][0] is self._seen[sha][0]:
            return True
        for moved, other in ((sha, parent), (parent, sha)):
            beside, run = self._seen[other][0], self._run(moved, self._seen[other][0])
            if run and answer_of(run) is answer_of(self._seen[moved][1]):
                self._seen[moved] = beside, run
                return True
        return False

    def _blame_a_dependency(self, sha: str) -> bool:
        """Whether one commit shows the step by itself, as a single other package moves."""
        older, newer, breaks = self.older, self.newer, self.effect == "broke"
        if not older or not (moved := self._moved(older)):
            return False
        before = self._run(sha, older)
        if not before or answer_of(before) is not (not breaks):
            return False
        if not (after := self._run(sha, newer)) or answer_of(after) is not breaks:
            return False
        for name in moved[:_MOST_DEPENDENCIES]:
            followers = {each: newer.versions[each] for each in moved if each == name or each in _plugins(name)}
            run = after if len(followers) == len(moved) else self._run(sha, older, followers)
            if run and answer_of(run) is breaks:
                previous, version = older.versions[name], newer.versions[name]
                upstream = upstream_range(self.repository, newer.packages[0], name, previous, version)
                self.dependency = Dependency(
                    effect=self.effect, package=name, previous=previous, version=version, upstream=upstream
                )
                self.runs = [before, run]
                return True
        self.runs = [before, after]
        self.notes.append(f"No commit {self.effect} it: other packages did, among {', '.join(moved[:8])}.")
        return True

    def _moved(self, older: BuiltEnvironment) -> list[str]:
        """The other packages that differ, the project's companions first."""
        own, before, after = project_named(self.newer.packages[0]), older.versions, self.newer.versions
        names = (
            name for name in after if name not in ("python", own.name) and before.get(name, after[name]) != after[name]
        )
        return sorted(names, key=lambda name: (name not in own.companions, not project_named(name).is_foundation))

    def _probe(self, sha: str, *, is_quick: bool = False) -> bool | None:
        for beside in self._dependency_sets(sha):
            if (run := self._run(sha, beside, is_quick=is_quick)) and answer_of(run) is not None:
                self._seen[sha] = beside, run
                return answer_of(run)
        return None

    def _dependency_sets(self, sha: str) -> Iterator[BuiltEnvironment]:
        """The older release's, which most of the commits were written against, and then the newer one's."""
        if sha in self._seen:
            yield self._seen[sha][0]
            return
        yield self.older or self.newer
        if self.older and (self._moved(self.older) or self.newer.versions.keys() - self.older.versions.keys()):
            yield self.newer

    def _run(
        self, sha: str, beside: BuiltEnvironment, overrides: Mapping[str, str] | None = None, *, is_quick: bool = False
    ) -> Run | None:
        context, probe = self.start.context, partial(Probe, sha, beside, overrides or {})
        context.require_time()
        if isinstance(built := context.build(probe()), BuildError):
            return None
        run = self.start.probe(built) if is_quick else self.start.rerun(built, "search")
        # A commit that cannot even be imported looks like a crash, and fails any test.
        symptom = context.check.symptom
        may_be_broken = symptom.script_is_a_test or any(not each.message for each in symptom.failures[:1])
        is_broken = answer_of(run) and may_be_broken and isinstance(context.build(probe(is_checked=True)), BuildError)
        return None if is_broken else run

    def _sha(self, built: BuiltEnvironment) -> str:
        if built.commit:
            return built.commit
        if tag := self.repository.releases(built.packages[0]).get(Version(built.version)):
            return tag.sha
        advice = " It is a shallow clone: run `git fetch --unshallow --tags`." if self.repository.is_shallow else ""
        raise SourceError(f"The repository has no tag for {built.name}.{advice}")

    def _unsettled(self, older: str, newer: str, edge: Edge) -> str:
        if edge.first_good is not None and edge.is_confirmed:
            why = "dependencies changed with it" if edge.is_exact else "the commits between them cannot tell"
            verb = "broke" if self.effect == "broke" else "was fixed"
            return f"It {verb} after {older[:7]} and no later than {newer[:7]}; {why}."
        shallow = ", and the clone is shallow" if self.repository.is_shallow else ""
        return f"No commit could be shown to have {'broken' if self.effect == 'broke' else 'fixed'} it{shallow}."


def _plugins(package: str) -> set[str]:
    """They work only at the version of the companion that loads them."""
    project = project_named(package)
    flavours = project.cuda.values() if package in project.companions else ()
    return {plugin for wheels in flavours for plugin in wheels.get("plugins", ())}

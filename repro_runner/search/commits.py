"""Finds the commit between two revisions that broke or fixed it, or else the dependency that did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from packaging.version import Version

from classifiers.projects.registry import project_named
from repro_runner.context import OutOfTimeError
from repro_runner.lab import BuiltEnvironment, Milestone, NoIndexError, SourceError
from repro_runner.result import Commit, Dependency, Run
from repro_runner.search.changes import upstream_range
from repro_runner.search.edge import Edge, answer_of, find_edge
from repro_runner.search.probes import Probes
from repro_runner.source.messages import described
from repro_runner.source.repository import Repository

Effect = Literal["broke", "fixed"]
_MOST_DEPENDENCIES = 5
# A release is sometimes built some commits away from its tag.
_DRIFT = 40


class _Pair(NamedTuple):
    """The closest two commits that are not known to agree."""

    older: str
    newer: str
    edge: Edge


@dataclass
class CommitSearch:
    """The probes' two revisions were seen to differ. With no older one, it walks back until a commit does."""

    probes: Probes
    repository: Repository
    effect: Effect
    commit: Commit | None = None
    dependency: Dependency | None = None
    runs: list[Run] = field(default_factory=list)
    """Only those that the answer rests on."""
    notes: list[str] = field(default_factory=list)

    def find(self) -> "CommitSearch":
        older, newer = self.probes.older, self.probes.newer
        try:
            line = self.repository.line(self._sha(older) if older else None, self._sha(newer))
            pair = self._narrow(line)
            if self._blame(pair):
                return self
            # It may take both a commit and the newer dependencies.
            if self.probes.moved and answer_of(self.probes.run(line[0], newer)) is (self.effect == "fixed"):
                self.probes.keep_to_the_newer()
                is_settled = self._blame(pair := self._narrow(line))
            else:
                is_settled = self._blame_a_dependency(pair)
            if not (is_settled or self._look_beyond(line, pair)):
                self.notes.append(self._unsettled(pair))
        except (SourceError, NoIndexError) as error:
            self.notes.append(f"The commit that {self.effect} it was not sought. {error}")
        except OutOfTimeError:
            self.notes.append(f"Time ran out before the commit that {self.effect} it was found.")
        return self

    def _narrow(self, line: Sequence[str], *, is_branch: bool = False) -> _Pair:
        if len(line) < 2:
            return _Pair(line[0], line[0], Edge(0, None))
        context, last = self.probes.start.context, len(line) - 1
        outward = line[::-1] if self.effect == "broke" else line
        edge = find_edge(
            last,
            lambda position: self.probes.answer(outward[position]),
            is_bracketed=is_branch or self.probes.older is not None,
            width=lambda: context.lanes,
            narrowed=lambda left: context.progress(
                Milestone(f"Seeking the commit that {self.effect} it: {left} of {last} are left.")
            ),
        )
        if not edge.finished:
            raise OutOfTimeError
        bad, good = outward[edge.last_bad], outward[last if edge.first_good is None else edge.first_good]
        return _Pair(good, bad, edge) if self.effect == "broke" else _Pair(bad, good, edge)

    def _blame(self, pair: _Pair) -> bool:
        """A commit on a merged branch says more than the merge, if the branch shows the same step."""
        if not (pair.edge.is_exact and self._share_dependencies(pair)):
            return False
        merge, pairs = self.repository.entry(pair.newer), [pair]
        if len(merge.parents) == 2:
            with suppress(OutOfTimeError):
                inner = self._narrow(self.repository.line(*merge.parents), is_branch=True)
                pairs[:0] = [inner] if inner.edge.is_exact and self._share_dependencies(inner) else []
        if found := next(filter(self._is_confirmed, pairs), None):
            self.commit = described(self.repository.entry(found.newer), merge)
            self.runs = [self.probes.told[sha][1] for sha in found[:2]]
        return bool(found)

    def _share_dependencies(self, pair: _Pair) -> bool:
        """Each may have needed those of another release. One set must show the step."""
        told = self.probes.told
        if told[pair.older][0] is told[pair.newer][0]:
            return True
        for moved, other in ((pair.newer, pair.older), (pair.older, pair.newer)):
            if (run := self.probes.run(moved, told[other][0])) and answer_of(run) is answer_of(told[moved][1]):
                told[moved] = told[other][0], run
                return True
        return False

    def _is_confirmed(self, pair: _Pair) -> bool:
        again = [partial(self.probes.answer, sha, again=True) for sha in (pair.older, pair.newer)]
        return self.probes.start.context.side_by_side(again) == [self.effect == "fixed", self.effect == "broke"]

    def _blame_a_dependency(self, pair: _Pair) -> bool:
        """Whether one commit shows the step by itself, as the other packages move."""
        probes, breaks = self.probes, self.effect == "broke"
        if not (older := probes.older) or not (moved := probes.moved):
            return False
        for sha in dict.fromkeys(pair[:2]):
            before, after = (probes.run(sha, beside, again=True) for beside in (older, probes.newer))
            if before and after and (answer_of(before), answer_of(after)) == (not breaks, breaks):
                self.runs = [before, after]
                if not any(self._is_to_blame(name, sha, older) for name in moved[:_MOST_DEPENDENCIES]):
                    self.notes.append(f"No commit {self.effect} it: other packages did, among {', '.join(moved[:8])}.")
                return True
        return False

    def _is_to_blame(self, name: str, sha: str, older: BuiltEnvironment) -> bool:
        probes, newer = self.probes, self.probes.newer
        moving = {each: newer.versions[each] for each in probes.moved if each in (name, *_plugins(name))}
        run = self.runs[1] if len(moving) == len(probes.moved) else probes.run(sha, older, moving, again=True)
        if not run or answer_of(run) is not (self.effect == "broke"):
            return False
        previous, version = older.versions[name], newer.versions[name]
        upstream = upstream_range(self.repository, newer.packages[0], name, previous, version)
        self.dependency = Dependency(
            effect=self.effect, package=name, previous=previous, version=version, upstream=upstream
        )
        self.runs[1] = run
        return True

    def _look_beyond(self, line: Sequence[str], pair: _Pair) -> bool:
        """Where a tag does not behave as its release's wheel does, the step may lie just past it."""
        older, newer, repository = self.probes.older, self.probes.newer, self.repository
        if pair.older == line[0] and older and not older.commit and self._is_like_the_newer(line[0]):
            return self._blame(self._narrow(repository.line(None, line[0])[-_DRIFT:]))
        if pair.newer == line[-1] and not newer.commit and self._is_like_the_newer(line[-1]) is False:
            onward = repository.line(line[-1], repository.default_branch.sha)[:_DRIFT]
            return onward[0] == line[-1] and self._blame(self._narrow(onward))
        return False

    def _is_like_the_newer(self, sha: str) -> bool | None:
        answer = self.probes.answer(sha)
        return None if answer is None else answer is (self.effect == "broke")

    def _sha(self, built: BuiltEnvironment) -> str:
        if built.commit:
            return built.commit
        if tag := self.repository.releases(built.packages[0]).get(Version(built.version)):
            return tag.sha
        advice = " It is a shallow clone: run `git fetch --unshallow --tags`." if self.repository.is_shallow else ""
        raise SourceError(f"The repository has no tag for {built.name}.{advice}")

    def _unsettled(self, pair: _Pair) -> str:
        edge, breaks = pair.edge, self.effect == "broke"
        if edge.first_good is not None and edge.is_confirmed and not edge.is_exact:
            between = f"after {pair.older[:7]} and no later than {pair.newer[:7]}"
            return f"It {'broke' if breaks else 'was fixed'} {between}; the commits between them cannot tell."
        shallow = ", and the clone is shallow" if self.repository.is_shallow else ""
        return f"No commit could be shown to have {'broken' if breaks else 'fixed'} it{shallow}."


def _plugins(package: str) -> set[str]:
    """They work only at the version of the companion that loads them."""
    project = project_named(package)
    flavours = project.cuda.values() if package in project.companions else ()
    return {plugin for wheels in flavours for plugin in wheels.get("plugins", ())}

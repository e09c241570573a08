"""The gate for a model's script. The model proposes, and only these runs decide whether its failure is the issue's."""

import ast
from collections.abc import Iterator
from functools import cached_property, partial

from classifiers.drafts.claims import UnfitDraftError
from classifiers.text.python import parse
from classifiers.text.spans import edited, end_of, start_of
from repro_runner.checks.draft.matching import Match, Matcher
from repro_runner.checks.draft.tracing import read_trace, tracing
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import BuiltEnvironment
from repro_runner.replay.default_branch import Seen
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.repeats import STEADY
from repro_runner.result import Outcome, Result
from repro_runner.revisions import Pinned


class Gate:
    """Each method raises UnfitDraftError."""

    def __init__(self, context: Context, script: str) -> None:
        self._context, self._script = context, script

    def admit(self, evidence: Evidence) -> Match:
        """The draft must fail on the reported revision, in the way that its quote describes."""
        reported = evidence.reported
        if not reported:
            raise UnfitDraftError("cannot be tried, since the reported release cannot be installed")
        if reported.outcome != "same-failure":
            raise UnfitDraftError(f"{reported.judgement.predicate} on {reported.built.name}, where it should fail")
        return self.match_on(reported.built)

    def confirm(self, match: Match, evidence: Evidence, main: Seen | None) -> None:
        """Holds the other revisions to the same check. Unless the match is firm, the draft must pass on one."""
        later: list[tuple[BuiltEnvironment, Outcome]] = [(main.main.built, main.run.outcome)] if main else []
        later += [(run.built, run.outcome) for run in (evidence.latest, evidence.cured) if run]
        for built in (built for built, outcome in later if outcome == "same-failure" and match.values is not None):
            if (other := self.match_on(built)).statement is not match.statement or other.values != match.values:
                raise UnfitDraftError(f"fails on {built.name} with other values, so it may expect the wrong ones")
        passing = [built for built, outcome in later if outcome == "passed"]
        if not (passing or match.is_firm):
            if not (earlier := next(self._passing_earlier(evidence), None)):
                raise UnfitDraftError(
                    "passes on no release, and gives neither an error's message nor a wrong value that the issue quotes"
                )
            evidence.controls.append(earlier)
            passing.append(earlier.built)
        for built in passing:
            self._matcher(built).confirm_pass(match)
        if match.props and passing and evidence.reported:
            self._refuse_props(match, evidence.reported.built, passing[0])

    def match_on(self, built: BuiltEnvironment) -> Match:
        return self._matcher(built).match()

    def _refuse_props(self, match: Match, failing: BuiltEnvironment, passing: BuiltEnvironment) -> None:
        """A draft that tells the two apart without the calls that the issue names has found some other change."""
        script = edited(self._script, ((start_of(each), end_of(each), "pass") for each in match.props))
        run = partial(self._context.lab.run, request=self._context.request(script=script))
        if run(passing).exit_code == 0 and run(failing).exit_code != 0:
            raise UnfitDraftError("checks nothing that the title or the quoted words name: it fails without that")

    def _passing_earlier(self, evidence: Evidence) -> Iterator[EnvironmentRun]:
        """On the last release that the reporter says works."""
        package, job = evidence.sides[0].built.packages[0], self._context.job
        for version in job.environment.working.get(package, ())[-1:]:
            built = self._context.build_exactly(Pinned({package: version}))
            if built and (run := self._context.run(built, "control", attempts=STEADY)).outcome == "passed":
                yield run

    def _matcher(self, built: BuiltEnvironment) -> Matcher:
        context, claim = self._context, self._context.job.symptom.claim
        assert claim, "only a draft is put through the gate"
        context.progress(f"Checking the draft on {built.name}")
        execution = context.lab.run(built, tracing(context.request(script=self._script), self._tree))
        return Matcher(claim, context.job.quotes, built.own_modules, read_trace(self._tree, execution))

    @cached_property
    def _tree(self) -> ast.Module:
        if not (tree := parse(self._script)):
            raise UnfitDraftError("is not valid Python")
        return tree


def refused(why: UnfitDraftError, evidence: Evidence) -> Result:
    """Its runs are kept for the model to see, and count as no sighting of the failure."""
    runs = (side.record for side in evidence.sides)
    return Result(
        verdict="inconclusive",
        reason=why.sentence,
        runs=tuple(run.but(outcome="unjudged", failures=0) for run in runs),
    )

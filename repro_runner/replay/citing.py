"""Lets a commit that says it fixes the issue settle a change of output that the report's words could not."""

from contextlib import suppress

from packaging.version import Version

from classifiers.symptom.symptom import Contrast
from repro_runner.checks.text.lines import lines_of
from repro_runner.context import Context, EnvironmentRun
from repro_runner.lab import BuiltEnvironment, SourceError
from repro_runner.replay.evidence import Evidence
from repro_runner.revisions import Probe
from repro_runner.source.messages import closes, described
from repro_runner.source.repository import Entry, Repository

_MOST_TRIED = 3


def settle_change(context: Context, evidence: Evidence, reported: EnvironmentRun, latest: EnvironmentRun) -> None:
    """Judges by the lines that such a commit changed, if they are among those that the releases differ in."""
    if not evidence.changes or not context.repository or latest.outcome in ("passed", "same-failure"):
        return
    with suppress(SourceError):
        for entry in _citing(context, context.repository, reported.built)[:_MOST_TRIED]:
            for beside in (reported.built, latest.built):
                pair = [context.build(Probe(sha, beside)) for sha in (entry.parents[0], entry.sha)]
                runs = [context.run(each, "search") for each in pair if isinstance(each, BuiltEnvironment)]
                if len(runs) == 2 and _learn(context, evidence, reported, *runs, latest):
                    evidence.controls += runs
                    evidence.fixing_commit = described(entry)
                    return


def _citing(context: Context, repository: Repository, reported: BuiltEnvironment) -> list[Entry]:
    source = context.job.source
    if not source or not source.issue:
        return []
    tag = repository.releases(reported.packages[0]).get(Version(reported.version))
    since = reported.commit or (tag and tag.sha)
    found = repository.entries(
        f"--grep={source.issue}", repository.default_branch.sha, *([f"^{since}"] if since else [])
    )
    return [each for each in found if each.parents and closes(each.message, source.repository, source.issue)]


def _learn(context: Context, evidence: Evidence, *runs: EnvironmentRun) -> bool:
    """The runs are those of the reported release, the commit's parent, the commit and the latest release."""
    before, after = (set(lines_of(run.execution)) for run in runs[1:3])
    wrong = {edit.old: 1 for edit in evidence.changes if edit.old in before - after}
    right = {edit.new: 1 for edit in evidence.changes if edit.new in after - before}
    if not right:
        return False
    symptom = context.check.symptom
    context.learn(symptom.but(contrast=Contrast(wrong=wrong, right=right)), *runs)
    if [run.outcome for run in runs] == ["same-failure", "same-failure", "passed", "passed"]:
        return True
    context.learn(symptom, *runs)
    return False

"""Replays a report of more time or memory: the slow release against the fast one, and then the latest against it."""

from collections.abc import Sequence
from dataclasses import dataclass

from classifiers.environment.gpus import compute_capability
from classifiers.repro.imports import with_opening
from repro_runner.checks.cost.ratio import Finding, Ratio, find_slowdown, keeps_the_loss, worst
from repro_runner.context import Context, EnvironmentRun
from repro_runner.job import Job
from repro_runner.lab import BuiltEnvironment, RunRequest
from repro_runner.replay.baseline import Baseline, find_baseline, on_the_slow_release
from repro_runner.replay.conclusion import Conclusion, is_ahead, lack, latest_name, notes_on, where
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.hardware import is_device_known
from repro_runner.replay.start import Start
from repro_runner.replay.stopwatch import Comparison, Subject, compare
from repro_runner.result import Outcome, Result, Role, Run, Timing

_TIMEIT = """\
def _print_timing(statement):
    import timeit
    timer = timeit.Timer(statement, globals=globals())
    timer.timeit(1)
    loops, seconds = timer.autorange()
    print(f"{statement}: {seconds / loops * 1e3:.4g} ms")

"""
_OUTCOMES: dict[object, Outcome] = {
    Finding.SLOWER: "same-failure",
    Finding.NO_SLOWER: "passed",
    True: "same-failure",
    False: "passed",
}


@dataclass(frozen=True)
class TimedStart(Start):
    """A search asks of each revision whether it still has the loss."""

    fast: BuiltEnvironment
    loss: Ratio

    def rerun(
        self, built: BuiltEnvironment, role: Role, request: RunRequest | None = None, variation: str | None = None
    ) -> Run:
        if built.versions == self.fast.versions:
            return next(run for run in self.result.runs if run.role == "control").but(role=role)
        return _record(_against_the_loss(self.context, self.fast, self.loss, built, role))

    def probe(self, built: BuiltEnvironment, *, again: bool = False, sightings: int = 0) -> Run:
        return self.rerun(built, "search")


def prepared(context: Context) -> Job:
    """The job on the slow release, with what the reporter ran under `%timeit` timed again."""
    if not (slowdown := context.job.symptom.slowdown):
        return context.job
    job = on_the_slow_release(context, slowdown)
    timed = {form: f"_print_timing({each!r})" for each in slowdown.timed for form in (each, f"print(repr({each}))")}
    lines = job.script.split("\n")
    if timed.keys().isdisjoint(lines):
        return job
    script = with_opening("\n".join(timed.get(line, line) for line in lines), _TIMEIT)
    return job.but(script=script, repairs=(*job.repairs, "timed what was under `%timeit`"))


def replay(context: Context, evidence: Evidence, reported: EnvironmentRun) -> Start:
    slowdown, built = context.check.symptom.slowdown, [side.built for side in evidence.sides]
    assert slowdown, "only a slowdown is timed"

    def result(conclusion: Conclusion, runs: Sequence[Run] = (), ratio: Ratio | None = None) -> Result:
        return Result(
            verdict=conclusion[0],
            reason=conclusion[1],
            package=next(iter(reported.built.packages), None),
            runs=tuple(runs or (side.record for side in evidence.sides)),
            notes=(*notes_on(context, evidence), *([_method(ratio)] if ratio else [])),
            timing=ratio and _timing(ratio),
            symptom=context.check.symptom,
        )

    if not (baseline := find_baseline(context, slowdown, reported.built)):
        reason = f"No release before {reported.built.name} could be installed to compare it with."
        return Start.after(context, result(("inconclusive", reason)), built)
    subjects = (
        Subject(baseline.built, context.request(), "control"),
        Subject(reported.built, context.request(), "reported"),
    )
    first = compare(context, *subjects, lambda ratios: find_slowdown(ratios, slowdown.factor))
    if not first.ratios:
        how = (
            f"on {first.failed.built.name} it {first.failed.judgement.predicate}"
            if first.failed
            else "too few runs fit in the time"
        )
        return Start.after(context, result(("inconclusive", f"The script could not be measured: {how}.")), built)
    loss = worst(first.ratios)
    fast = first.fast.record.but(outcome="passed", summary=_amount(loss, 0), attempts=loss.pairs)
    as_much = "as long" if loss.series.measure == "time" else f"as much {loss.series.measure}"
    story = f"{where(reported)} takes {_times(loss)} {as_much} as {baseline.built.version}"
    if first.answer is not Finding.SLOWER:
        conclusion = _without_a_loss(context, evidence, baseline, first, story)
        return Start.after(context, result(conclusion, [_record(first), fast], loss), built[:1])
    last = _against_the_loss(context, baseline.built, loss, built[1], "latest") if evidence.latest else None
    runs = [_record(first), *([_record(last)] if last else []), fast]
    start = Start.after(context, result(_after_a_loss(context, evidence, last, story), runs, loss), built)
    return TimedStart(context, start.result, start.built, start.run, start.passing, baseline.built, loss)


def _against_the_loss(
    context: Context, fast: BuiltEnvironment, loss: Ratio, built: BuiltEnvironment, role: Role
) -> Comparison[bool]:
    def own(ratios: Sequence[Ratio]) -> list[Ratio]:
        return [each for each in ratios if each.series == loss.series]

    subjects = Subject(fast, context.request(), "control"), Subject(built, context.request(), role)
    found = compare(context, *subjects, lambda ratios: next((keeps_the_loss(each, loss) for each in own(ratios)), None))
    return Comparison(found.answer, own(found.ratios), found.fast, found.other)


def _after_a_loss(context: Context, evidence: Evidence, last: Comparison[bool] | None, story: str) -> Conclusion:
    opening = f"Reproduced: {story}"
    if not last:
        rest = ", and is the latest release" if evidence.is_latest else "; the latest release could not be tried"
        return "reproduced", f"{opening}{rest}."
    name = latest_name(evidence.sides[0], last.other)
    if not last.ratios:
        return "reproduced", f"{opening}; {name} could not be measured."
    if last.answer is False and last.other.built.exact and not is_ahead(context, last.other):
        return "fixed", f"{opening}; {name} is back to {_times(last.ratios[0])}."
    return "reproduced", f"{opening}; {name} takes {_times(last.ratios[0])}."


def _without_a_loss(
    context: Context, evidence: Evidence, baseline: Baseline, first: Comparison[Finding], story: str
) -> Conclusion:
    if first.answer is None:
        return "inconclusive", f"Too noisy to tell: {story}."
    if first.answer is Finding.SLIGHTLY_SLOWER:
        return "inconclusive", f"Less than reported: {story}."
    doubts = {
        evidence.mismatch and lack(evidence.mismatch): True,
        evidence.unlike_reported: True,
        "the report does not say which release was fast": not baseline.is_told,
        "the report does not say which device it is about": not is_device_known(context.job, baseline.built.versions),
        "this GPU may be of another generation than the reporter's": _is_another_generation(context),
        "that may not be what the reporter measured": context.check.symptom.pass_in_doubt
        or not any(each.series.is_sure for each in first.ratios),
    }
    if doubt := next((doubt for doubt, holds in doubts.items() if doubt and holds), None):
        return "inconclusive", f"Here {story}, but {doubt}."
    return "not-reproduced", f"Not reproduced: {story}."


def _is_another_generation(context: Context) -> bool:
    if context.device != "gpu":
        return False
    return compute_capability(context.job.environment.gpu or "") != context.lab.gpus()[0].compute_capability


def _record(comparison: Comparison[Finding] | Comparison[bool]) -> Run:
    record = comparison.other.record
    if not comparison.ratios:
        return record
    ratio, outcome = worst(comparison.ratios), _OUTCOMES.get(comparison.answer, "unjudged")
    return record.but(
        outcome=outcome,
        summary=f"{_amount(ratio, 1)}, {_times(ratio)}",
        attempts=ratio.pairs,
        failures=ratio.pairs if outcome == "same-failure" else 0,
    )


def _timing(ratio: Ratio) -> Timing:
    value, low, high = (round(each, 3) for each in (ratio.value, ratio.low, ratio.high))
    return Timing(ratio=value, low=low, high=high, measure=ratio.series.measure)


def _times(ratio: Ratio) -> str:
    value, low, high = (
        f"{each:.{2 if ratio.value < 2 else 1 if ratio.value < 10 else 0}f}"
        for each in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value} times ({low} to {high})"


def _amount(ratio: Ratio, side: int) -> str:
    cost = ratio.costs[side]
    if ratio.series.measure != "time":
        return f"{cost / 2**20:,.0f} MiB"
    if not ratio.series.has_unit:
        return f"{cost:.3g}"
    return f"{cost:,.1f} s" if cost >= 1 else f"{cost * 1e3:.3g} ms"


def _method(ratio: Ratio) -> str:
    line = ratio.series.line.replace("`", "")[:60]
    source = f"The timing is the script's own (`{line}`)" if line else "The whole script was measured, less its imports"
    return f"{source}. The releases ran in turn, {ratio.pairs} times each; ranges are 99% confidence intervals."

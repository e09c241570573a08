"""Makes one answer of the results of every task that ran on the same script."""

from collections.abc import Iterable, Mapping, Sequence

from bot.triage.standing import outweighs
from repro_runner.job import Task
from repro_runner.result import Result

SEEN_TO_FAIL = ("reproduced", "fixed")
_SEARCHES: dict[Task, str] = {
    "replay": "The plain run",
    "experiment": "The experiments",
    "bisect": "The bisection",
    "minimize": "The minimisation",
    "watch": "The run on a new revision",
}


def merge_results(results: Mapping[Task, Result], started: Sequence[Task]) -> Result | None:
    """The latest result that saw the failure leads: one that did not see it proves less, and becomes a note."""
    latest_first = sorted(results, key=lambda task: started.index(task) if task in started else -1, reverse=True)
    if not latest_first:
        return None
    failing = [task for task in latest_first if results[task].verdict in SEEN_TO_FAIL]
    credible = [task for task in latest_first if not _is_refuted(results[task], results.values())] or latest_first
    lead, *later = reversed([task for task in credible if task in failing] or credible)
    for task in later:
        lead = lead if outweighs(results[lead], results[task]) else task
    # A bisection has the fullest table, and its reason names the releases. A watch knows of a newer one.
    if lead in failing and lead != "watch" and "bisect" in results and _agree(results["bisect"], results[lead]):
        lead = "bisect"
    merged = results[lead]
    for task in latest_first:
        if task != lead:
            merged = _joined(merged, task, results[task])
    return merged


def _agree(one: Result, other: Result) -> bool:
    return (one.verdict, one.fixed_on_main) == (other.verdict, other.fixed_on_main)


def _is_refuted(result: Result, others: Iterable[Result]) -> bool:
    """A failure that comes and goes may be missed on the very versions where another task saw it."""
    cured = [run.versions for run in result.runs if run.role == "latest" and result.verdict == "fixed"]
    runs = (run for other in others for run in other.runs if run.role in ("reported", "latest"))
    return any(run.outcome == "same-failure" and run.versions in cured for run in runs)


def _joined(lead: Result, task: Task, other: Result) -> Result:
    if other.verdict not in SEEN_TO_FAIL and other.verdict != lead.verdict:
        return lead.model_copy(update={"notes": (*lead.notes, f"{_SEARCHES[task]}: {other.reason}")})
    agrees, is_cured = other.verdict == lead.verdict, lead.verdict == "fixed" or lead.fixed_on_main
    return lead.model_copy(
        update={
            "minimized": lead.minimized or other.minimized,
            "first_bad": lead.first_bad or other.first_bad,
            "first_bad_commit": lead.first_bad_commit or other.first_bad_commit,
            # The commit that fixed it on main still did once that has shipped.
            "first_fixed_commit": lead.first_fixed_commit or (other.first_fixed_commit if is_cured else None),
            "dependencies": lead.dependencies or tuple(it for it in other.dependencies if it.effect == "broke"),
            "libraries": lead.libraries or (other.libraries if agrees else None),
            "experiments": lead.experiments or (other.experiments if agrees else ()),
            "notes": tuple(dict.fromkeys(lead.notes + other.notes)) if agrees else lead.notes,
        }
    )

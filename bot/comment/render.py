"""Lays out the comment. Whatever came from an issue or a runner goes through `escaping` on its way in."""

import re
from collections.abc import Collection, Iterable, Iterator

from bot.comment.commits import culprits
from bot.comment.escaping import block, cell, code, prose
from bot.comment.run_table import prints, run_table, telling_run
from bot.report import Label, Report
from classifiers.facts import Signature
from classifiers.signatures.catalog import consequences, is_symptom
from classifiers.signatures.matching import signatures_in_log
from repro_runner.result import Boundary
from repro_runner.search.changes import changes_url

# Every list is cut to a few items and every text to a length, which keeps the whole under GitHub's 65,536 characters.
_FEW = 3
_SOME = 10
_SCRIPT_CHARACTERS = 10_000
_SCRIPT_TITLES = {"reporter": "Script", "maintainer": "The maintainer's script", "model": "The model's script"}
# The time and the source file that a C++ logger puts before its message.
_LOG_PREFIX = re.compile(r"^.{0,150}?\.(?:cc|cpp):\d{1,6}\] +(?=\S)")


def render_comment(
    report: Report, *, present_labels: Collection[str], waiting: bool, commands: bool, asked: bool = False
) -> str:
    """The comment's Markdown, or nothing when there is nothing useful to say."""
    suggested = [label for label in report.labels if label.is_offered and label.name not in present_labels]
    others = [*_conflicts(report), *_asks(report), *_similar(report), *_suggested(suggested)]
    findings = [*_diagnosis(report), *others]
    if report.fix:
        return "\n\n".join([f"**{prose(report.reason)}**", *_evidence(report), *_folds(report), *report.remarks])
    if report.verdict != "not-run" and (asked or _is_news(report)):
        parts = [f"**{prose(report.reason)}**", *culprits(report), *_evidence(report), *findings, *_folds(report)]
    elif waiting and report.verdict == "not-run":
        parts = [*findings, prose(report.reason), *_script_fold(report)]
    elif any(each.strength == "message" and not is_symptom(each.id) for each in report.signatures[:1]):
        parts = findings
    elif others and (others != list(_asks(report)) or _is_worth_asking(report)):
        parts = others
    else:
        return "\n\n".join(report.remarks)
    return "\n\n".join([*parts, *report.remarks, _footer(report, commands, bool(suggested))])


def _is_news(report: Report) -> bool:
    """Whether the runs showed something that a reader can use. A pass that proves nothing is not that."""
    is_seen = any(run.outcome == "same-failure" or (run.outcome == "unjudged" and prints(run)) for run in report.runs)
    is_slower = bool(report.timing and report.timing.low > 1)
    return report.verdict != "inconclusive" or bool(report.change) or is_slower or is_seen


def _is_worth_asking(report: Report) -> bool:
    """By itself, a question is worth a notification only for a script, which no version can make up for."""
    return any(ask.topic == "repro" for ask in report.asks)


def _evidence(report: Report) -> Iterator[str]:
    if table := run_table(report):
        heading, *rows = (f"| {' | '.join(map(cell, row))} |" for row in (table.heading, *table.rows))
        yield "\n".join([heading, "|---" * len(table.heading) + "|", *rows])
    if (change := report.change) and "\n" in change.before + change.after:
        sides = (("-", change.before), ("+", change.after))
        yield block("\n".join(f"{mark} {line}" for mark, text in sides for line in text.splitlines()), "diff", 2000)
    moved = {each.effect for each in report.dependencies}
    edges = (
        ("broke it", report.first_bad, report.first_bad_commit or "broke" in moved),
        ("fixed it", report.first_fixed, report.first_fixed_commit or "fixed" in moved),
    )
    if links := [link for what, edge, cause in edges if edge and not cause and (link := _changes_link(what, edge))]:
        yield " ".join(links)
    for kind, opening in (("workaround", "Tested workarounds"), ("lead", "A lead, not proof")):
        found = [
            prose(experiment.name, 200) + (f" ({code(experiment.setting)})" if experiment.setting else "")
            for experiment in report.experiments
            if experiment.kind == kind
        ]
        if found:
            yield f"{opening}: {'; '.join(found[:_SOME])}."
    if report.notes:
        yield _bullets(report.notes)


def _changes_link(what: str, edge: Boundary) -> str | None:
    url = changes_url(edge)
    return f"Changes that {what}: [{edge.package} {edge.previous} to {edge.version}]({url})." if url else None


def _diagnosis(report: Report) -> Iterator[str]:
    found = [signature for signature in report.signatures if _is_supported(signature, report)]
    if report.kind != "bug" or not found:
        return
    first, *others = found[:_FEW]
    sentences = [f"{'Signature' if first.strength == 'message' else 'Reads like'} {_with_evidence(first)}."]
    sentences += [f"Also {_with_evidence(other)}." for other in others if other.id not in consequences(first.id)]
    # A run that showed the failure says more than general advice can.
    if report.verdict not in ("reproduced", "fixed"):
        sentences.append(first.advice[:1000])
    yield " ".join(sentences).strip()


def _is_supported(signature: Signature, report: Report) -> bool:
    """A guess from prose needs a run that shows it. Beside a run that failed, a name for the symptom adds nothing."""
    if report.verdict not in ("reproduced", "fixed"):
        return signature.strength == "message"
    shown = (signatures_in_log(run.output) for run in report.runs if run.outcome == "same-failure")
    return not is_symptom(signature.id) and (signature.strength == "message" or signature.id in next(shown, ()))


def _with_evidence(signature: Signature) -> str:
    return f"{code(signature.id)}, from {code(_LOG_PREFIX.sub('', signature.evidence))}"


def _conflicts(report: Report) -> Iterator[str]:
    for conflict in report.conflicts[:_FEW]:
        yield f"{prose(conflict.problem)} {prose(conflict.fix)}"
        if conflict.command:
            yield block(conflict.command, "sh", 500)


def _asks(report: Report) -> Iterator[str]:
    if asks := report.asks[:_FEW]:
        yield f"To go further, please add:\n{_bullets(ask.request for ask in asks)}"
    if commands := [ask.command for ask in asks if ask.command]:
        yield block("\n".join(commands), "sh", 1000)


def _similar(report: Report) -> Iterator[str]:
    links = []
    for issue in [issue for issue in report.similar if issue.confident][:_FEW]:
        facts = [fact for fact in (issue.state, issue.fixed_in and f"fixed in {prose(issue.fixed_in, 60)}") if fact]
        links.append(f"#{issue.number}" + (f" ({', '.join(facts)})" if facts else ""))
    if links:
        yield f"Possibly the same as {', '.join(links)}."


def _suggested(labels: list[Label]) -> Iterator[str]:
    if labels:
        lines = [f"- {code(label.name)}: {prose(label.reason, 200)}" for label in labels[:_FEW]]
        yield "\n".join([f"Suggested label{'s' if len(lines) > 1 else ''}:", *lines])


def _folds(report: Report) -> Iterator[str]:
    if report.minimized:
        yield _fold("Minimised script", block(report.minimized, "python", _SCRIPT_CHARACTERS))
    yield from _script_fold(report)
    if run := telling_run(report) or next(iter(report.runs), None):
        listing = "\n".join(f"{name} {version}" for name, version in sorted(run.versions.items()))
        yield _fold("Environment of the run", block(listing, limit=3000))
        if libraries := report.libraries:
            rows = [*libraries.loaded.items(), *((name, "not found") for name in libraries.missing)]
            yield _fold("CUDA libraries of the run", block("\n".join(map(": ".join, rows)), limit=4000))
        if run.output.strip():
            yield _fold("Log", block(run.output))


def _script_fold(report: Report) -> Iterator[str]:
    repro = report.repro
    if repro.can_run and repro.code:
        count = len(repro.repairs)
        title = _SCRIPT_TITLES[repro.origin] + (
            "" if not count else ", with one repair" if count == 1 else f", with {count} repairs"
        )
        variables = " ".join(f"{name}={value}" for name, value in repro.variables.items())
        held_to = repro.quote and f"Its failure was checked against these words: {code(repro.quote, 500)}"
        parts = [held_to, _bullets(repro.repairs), variables and f"Run with {code(variables)}."]
        yield _fold(title, "\n\n".join([*filter(None, parts), block(repro.code, "python", _SCRIPT_CHARACTERS)]))


def _fold(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {prose(item, 300)}" for item in list(items)[:_SOME])


def _footer(report: Report, commands: bool, has_suggestions: bool) -> str:
    names = ["run", "bisect", "minimize"] if report.kind == "bug" and report.repro.can_run else []
    first, *others = [*names, *(["accept"] if has_suggestions else []), "ignore"]
    offer = ", ".join([f"`/triage {first}`", *(f"`{name}`" for name in others)])
    return f"<sub>Automated by gpu-triage.{f' Maintainers: {offer}.' if commands else ''}</sub>"

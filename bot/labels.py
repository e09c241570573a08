"""Which labels a report calls for."""

from collections.abc import Iterator
from typing import Literal

from bot.policy.model import Policy
from bot.report import Label
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading
from classifiers.signatures.catalog import load_catalog
from repro_runner.result import Result

PREFIX = "triage: "
_SIGNATURE_COLOUR = "d4c5f9"
_STATES = {
    "reproduced": ("d93f0b", "The repro was run and showed the reported failure"),
    "fixed in latest": ("0e8a16", "The repro fails on the reported release and is right on the latest"),
    "needs repro": ("fbca04", "A script that runs on its own would help"),
    "needs versions": ("fbca04", "The failing versions are not stated"),
}
_VERDICT_STATES = {"reproduced": "reproduced", "fixed": "fixed in latest"}


def own_labels(policy: Policy) -> dict[str, tuple[str, str]]:
    """The default name of each label of ours, with its colour and description."""
    titles = {entry.id: entry.title for entry in load_catalog()} | {
        own.id: own.title or own.id for own in policy.signatures
    }
    styles = {name: (_SIGNATURE_COLOUR, title[:100]) for name, title in titles.items()} | _STATES
    return {PREFIX + name: style for name, style in styles.items()}


def describe_label(name: str, policy: Policy) -> tuple[str, str] | None:
    """The colour and description of one of our labels, by the repository's name for it."""
    return next((style for ours, style in own_labels(policy).items() if _renamed(ours, policy) == name), None)


def choose_labels(
    reading: Reading, result: Result, suggestions: Suggestions, policy: Policy, *, apply_learned: bool
) -> tuple[Label, ...]:
    labels = [
        Label(name=name, action=action, reason=reason)
        for short_name, action, reason in _called_for(reading, result)
        if (name := _renamed(PREFIX + short_name, policy))
    ]
    labels += [
        Label(name=label.name, action=label.action if apply_learned else "suggest", reason=label.reason, learned=True)
        for label in suggestions.labels
    ]
    # Two of ours can share one of the repository's names; `apply` wins.
    chosen: dict[str, Label] = {}
    for label in sorted(labels, key=lambda label: label.action):
        chosen.setdefault(label.name, label)
    return tuple(chosen.values())


def _renamed(name: str, policy: Policy) -> str | None:
    return policy.labels.get(name, name) or None


def _called_for(reading: Reading, result: Result) -> Iterator[tuple[str, Literal["apply", "suggest"], str]]:
    if reading.kind != "bug":
        return
    if reading.signatures:
        first = reading.signatures[0]
        if first.strength == "message":
            yield first.id, "apply", "The issue quotes the program's own message."
        elif first.strength == "described":
            yield first.id, "suggest", "The issue describes this failure, without the program's own message."
    if state := _VERDICT_STATES.get(result.verdict):
        yield state, "apply", result.reason
    for ask in reading.asks:
        yield f"needs {ask.topic}", "apply", ask.request

"""Which labels a report calls for."""

from collections.abc import Iterator
from typing import Literal

from bot.policy.labels import PREFIX, renamed
from bot.policy.model import Policy
from bot.report import Label
from classifiers.learning.suggestions import Suggestions
from classifiers.reading import Reading
from repro_runner.result import Result

VERDICT_STATES = {"reproduced": "reproduced", "fixed": "fixed in latest"}
FIXED_ON_MAIN = "fixed on main"


def choose_labels(
    reading: Reading, result: Result, suggestions: Suggestions, policy: Policy, *, apply_learned: bool
) -> tuple[Label, ...]:
    labels = [
        Label(name=name, action=action, reason=reason)
        for short_name, action, reason in _called_for(reading, result)
        if (name := renamed(PREFIX + short_name, policy))
    ]
    labels += [
        Label(name=name, action="suggest", reason="A model's script shows it.", drafted=True)
        if reading.repro.origin == "model"
        else Label(name=name, action="apply", reason=result.reason)
        for state in _states(reading, result)
        if (name := renamed(PREFIX + state, policy))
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


def _called_for(reading: Reading, result: Result) -> Iterator[tuple[str, Literal["apply", "suggest"], str]]:
    if reading.kind != "bug":
        return
    if reading.signatures:
        first = reading.signatures[0]
        if first.strength == "message":
            yield first.id, "apply", "The issue quotes the program's own message."
        elif first.strength == "described":
            yield first.id, "suggest", "The issue describes this failure, without the program's own message."
    for ask in reading.asks:
        yield f"needs {ask.topic}", "apply", ask.request


def _states(reading: Reading, result: Result) -> Iterator[str]:
    if reading.kind != "bug":
        return
    if not result.fix and (state := VERDICT_STATES.get(result.verdict)):
        yield state
    if result.fixed_on_main:
        yield FIXED_ON_MAIN


def verdict_labels(policy: Policy) -> set[str | None]:
    return {renamed(PREFIX + state, policy) for state in (*VERDICT_STATES.values(), FIXED_ON_MAIN)}

"""Decides what to write, without any I/O. People outrank the bot, and a write that changes nothing is left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.github.models import MARKER, CheckRun, Comment, IssueEvent

# GitHub refuses 65,536 characters. A report is shorter than this already, unless something was added to it.
MAX_COMMENT_CHARACTERS = 64_000
NOTHING_TO_SAY = "Nothing to report on the issue as it now stands."

Conclusion = Literal["success", "failure", "neutral", "cancelled"]
DescribeLabel = Callable[[str], tuple[str, str] | None]
"""A label's colour and description if it is one of ours, else None."""


@dataclass(frozen=True, slots=True)
class PostComment:
    body: str


@dataclass(frozen=True, slots=True)
class EditComment:
    comment_id: int
    body: str


@dataclass(frozen=True, slots=True)
class DeleteComment:
    comment_id: int


@dataclass(frozen=True, slots=True)
class React:
    comment_id: int
    content: str


@dataclass(frozen=True, slots=True)
class EnsureLabel:
    name: str
    colour: str
    description: str


@dataclass(frozen=True, slots=True)
class AddLabels:
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RemoveLabel:
    name: str


@dataclass(frozen=True, slots=True)
class Check:
    title: str
    summary: str
    conclusion: Conclusion | None
    """None while it is in progress."""


@dataclass(frozen=True, slots=True)
class PostCheck:
    commit: str
    check: Check


@dataclass(frozen=True, slots=True)
class EditCheck:
    check_id: int
    check: Check


Write = (
    PostComment | EditComment | DeleteComment | React | EnsureLabel | AddLabels | RemoveLabel | PostCheck | EditCheck
)


def comment_body(text: str) -> str:
    return f"{MARKER}\n{text.strip()}"[:MAX_COMMENT_CHARACTERS]


def plan_comment(text: str, ours: Sequence[Comment]) -> list[Write]:
    """Leaves one comment. There can be two when GitHub carries out a write long after it timed out."""
    if not ours:
        return [PostComment(comment_body(text))] if text else []
    first, *extra = ours
    body = comment_body(text or NOTHING_TO_SAY)
    unchanged = first.body.replace("\r\n", "\n").strip() == body.replace("\r\n", "\n")
    edits: list[Write] = [] if unchanged else [EditComment(first.id, body)]
    return [*edits, *(DeleteComment(comment.id) for comment in extra)]


def plan_check(commit: str, check: Check, ours: CheckRun | None) -> list[Write]:
    """A finished check run is not reopened: a new one of the same name takes its place on the pull request."""
    if ours is None or (ours.conclusion and not check.conclusion):
        return [PostCheck(commit, check)]
    shown = (ours.output.title, ours.output.summary, ours.conclusion)
    return [] if shown == (check.title, check.summary, check.conclusion) else [EditCheck(ours.id, check)]


def labels_differ(wanted: Sequence[str], present: Sequence[str], describe: DescribeLabel) -> bool:
    """Whether `plan_labels` could write anything, and so whether the labels' history is worth reading."""
    return bool(plan_labels(wanted, present, (), "", describe)) or bool(_unwanted(wanted, present, describe))


def plan_labels(
    wanted: Iterable[str], present: Sequence[str], events: Iterable[IssueEvent], login: str, describe: DescribeLabel
) -> list[Write]:
    """Adds no label that someone else took off, and takes off only labels of ours that we put on."""
    wanted = tuple(dict.fromkeys(wanted))
    # GitHub compares label names without case.
    last = {event.label.name.casefold(): event for event in events if event.label}
    have = {name.casefold() for name in present}

    def may_add(name: str) -> bool:
        event = last.get(name.casefold())
        # Under a person's token, our removals cannot be told from theirs.
        return event is None or event.event == "labeled" or (event.actor.login == login and event.actor.is_bot)

    def added_by_us(name: str) -> bool:
        event = last.get(name.casefold())
        return event is not None and event.event == "labeled" and event.actor.login == login

    missing = tuple(name for name in wanted if name.casefold() not in have and may_add(name))
    writes: list[Write] = [EnsureLabel(name, *look) for name in missing if (look := describe(name))]
    if missing:
        writes.append(AddLabels(missing))
    return [*writes, *(RemoveLabel(name) for name in _unwanted(wanted, present, describe) if added_by_us(name))]


def _unwanted(wanted: Iterable[str], present: Sequence[str], describe: DescribeLabel) -> list[str]:
    keep = {name.casefold() for name in wanted}
    return [name for name in present if name.casefold() not in keep and describe(name)]

"""Who may have a script run. These functions only decide: the caller looks up permissions and starts the jobs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bot.github.models import Thread
from bot.policy.model import Policy, RunPolicy, Who
from bot.triage.arguments import unused
from bot.triage.commands import HELP, Command, Verb
from bot.triage.results import SEEN_TO_FAIL
from bot.triage.state import IssueState
from repro_runner.job import Job, Task
from repro_runner.result import Result
from repro_runner.search.experiments import changes_for

DONE, REFUSED, NOT_POSSIBLE = "+1", "-1", "confused"

NEEDS_PERMISSIONS = (
    "`/triage verify` needs the App to have write access to **Pull requests**, and to **Checks** for a check run. "
    "An owner can grant that in the installation's settings, once the App's operator has asked for it."
)

_CLOCK_SECONDS = 2
"""How far our clock may be behind GitHub's."""
_TASKS: dict[Verb, Task] = {"run": "replay", "bisect": "bisect", "minimize": "minimize"}
_CHANGED = (
    "Nothing was run, since the issue may have changed after the command. Check the script and repeat the command."
)
_NOT_A_PULL = "`/triage verify` goes on a pull request whose description says that it fixes this issue."


@dataclass(frozen=True)
class Answer:
    state: IssueState
    reaction: str
    tasks: tuple[Task, ...] = ()


def who_runs(policy: Policy, operators_choice: Who) -> Who:
    """A repository can narrow the operator's choice, and never widen it."""
    return operators_choice if policy.run.who in (None, "everyone") else policy.run.who


def may_start(who: Who, *, author_can_write: bool, is_approved: bool) -> Literal["yes", "within-quota", "no"]:
    """Whether a first run needs no command. `is_approved`: this very script was run before an edit of the prose."""
    if who == "nobody" or (who == "on-request" and not is_approved):
        return "no"
    if author_can_write:
        return "yes"
    return "within-quota" if who == "everyone" or is_approved else "no"


def answer(
    command: Command, state: IssueState, thread: Thread, obstacle: str | None, can_verify: bool = True
) -> Answer:
    """What a command from someone with write access comes to. `obstacle` says why nothing can be run, if so."""
    if not command.verbs:
        return Answer(state, NOT_POSSIBLE)
    state = state.model_copy()
    # Deliveries come in any order, and the comment that was written last has the last word.
    if command.comment_id > state.last_command:
        state.last_command, state.ignored = command.comment_id, "ignore" in command.verbs
    if state.ignored:
        return Answer(state, DONE)
    tasks = tuple(_TASKS[verb] for verb in command.verbs if verb in _TASKS)
    problems = []
    if tasks and (obstacle or not _saw_the_script(command, state, thread)):
        tasks, problems = (), [obstacle or _CHANGED]
    if "accept" in command.verbs:
        state.accepted_labels = tuple(dict.fromkeys(state.accepted_labels + state.suggested_labels))
        problems += [] if state.suggested_labels else ["There is no suggested label to accept."]
    if "verify" in command.verbs:
        problems += [] if command.closes else [_NOT_A_PULL]
        problems += [] if can_verify else [NEEDS_PERMISSIONS]
    explained = [HELP] if "help" in command.verbs else []
    explained += [NEEDS_PERMISSIONS] if explained and not can_verify else []
    state.reply = "\n\n".join(dict.fromkeys([*problems, *unused(command), *explained]))
    state.said = ""  # A command brings back a comment that was deleted.
    return Answer(state, NOT_POSSIBLE if problems else DONE, tasks)


def follow_up(job: Job, results: Mapping[Task, Result], policy: RunPolicy, *, has_new_revision: bool) -> Task | None:
    """More work on a script that has been run, and so was approved."""
    first_runs = [run for task in results for run in results[task].runs if run.role == "reported"]
    if "experiment" not in results and any(changes_for(job, run) for run in first_runs):
        return "experiment"
    if policy.bisect and "bisect" not in results and any(it.verdict in SEEN_TO_FAIL for it in results.values()):
        return "bisect"
    return "watch" if results and policy.watch and has_new_revision else None


def _saw_the_script(command: Command, state: IssueState, thread: Thread) -> bool:
    # A linked file can change with no trace on the issue, so we must have held it before the command.
    written_at = command.written_at.timestamp()
    links_are_new = state.attachments and state.digest_since > written_at - _CLOCK_SECONDS
    return not links_are_new and state.withdrawn_at <= written_at and command.saw(thread)

"""Whether a pull request may be verified, and with which jobs. These functions only decide, as in `approval`.

Two strangers' programs run: the head commit and each issue's script. A command approves both as its writer saw them.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from bot.github.models import PullRequest, Thread
from bot.policy.model import NO_SCRIPTS, Policy
from bot.triage.commands import SAME_MOMENT, Command, fingerprint
from bot.triage.state import Approval, ApprovedScript, IssueState
from bot.triage.visit import Visit
from repro_runner.job import Job, Proposal
from repro_runner.result import Result

_NOTHING_RUN = "Nothing was run"
_HASH = re.compile(r"[0-9a-fA-F]{7,}")
_TIME_TO_LOOK = timedelta(seconds=2)
"""Nobody has seen a commit that is younger than this."""


@dataclass(frozen=True)
class Claim:
    """An issue that the pull request says it fixes, as it stands now."""

    thread: Thread
    state: IssueState
    visit: Visit
    job: Job | Result
    """The issue's ordinary job, with its source, or why it has none."""
    author_can_write: bool


def is_writers_own(pull: PullRequest, author_can_write: bool) -> bool:
    """Anyone can open a pull request from someone else's fork, whose owner then chooses its commits."""
    fork, base = pull.head.repo, pull.base.repo
    return bool(author_can_write and fork and base and (fork.id == base.id or fork.owner.login == pull.user.login))


def obstacle(pull: PullRequest, policy: Policy, claims: Mapping[int, Claim]) -> str | None:
    """Why nobody can have it verified. Like every answer here, it is Markdown of our own."""
    if policy.run.who == "nobody":
        return NO_SCRIPTS
    if policy.mode == "label-only" or not policy.project.source:
        return f"{_NOTHING_RUN}: this repository's policy turns verification off."
    if pull.state != "open":
        return f"{_NOTHING_RUN}, since the pull request is closed."
    if not claims:
        return f"{_NOTHING_RUN}, since the description names no issue of this repository, as in `Fixes #12`."
    if not _jobs(claims):
        names = " or ".join(f"#{number}" for number in claims)
        return f"{_NOTHING_RUN}, since {names} has no script to run. Give it one there, with `/triage run`."
    if not any(job.source for job in _jobs(claims).values()):
        return f"{_NOTHING_RUN}, since this repository's package is unknown. Set `project.package` in its policy."
    return None


def refusal(command: Command, pull: PullRequest, claims: Mapping[int, Claim], *, is_own: bool) -> str | None:
    """Why a command from someone with write access does not approve what would run now."""
    head, named = pull.head.sha, [word.lower() for word in command.arguments if _HASH.fullmatch(word)]
    if not all(map(head.startswith, named)):
        return f"{_NOTHING_RUN}, since the command names another commit than the head, which is `{head}`."
    # A short hash is no proof: two commits that share one are easily made.
    if not (is_own or head in named or _saw_the_head(command, pull)):
        return (
            f"{_NOTHING_RUN}, since the pull request may have changed after the command. "
            f"Check its head commit, and approve that with `/triage verify {head}`."
        )
    if command.issue_text != fingerprint(pull.title, pull.body) or not set(claims) <= set(command.closes):
        return f"{_NOTHING_RUN}, since the description changed after the command. Check it and repeat the command."
    for number, job in _jobs(claims).items():
        if not (_is_allowed(claims[number], job) or _saw_the_script(command, claims[number])):
            return (
                f"{_NOTHING_RUN}, since the script of #{number} may have changed after the command. "
                "Check it, approve it there with `/triage run`, and repeat the command."
            )
    return None


def is_renewed(
    before: Approval, pull: PullRequest, policy: Policy, claims: Mapping[int, Claim], *, is_own: bool
) -> bool:
    """Whether a commit that was pushed after an approval needs no command."""
    if not is_own or pull.locked or policy.run.who == "on-request" or obstacle(pull, policy, claims):
        return False
    approved = {script.approval_key for script in before.scripts.values()}
    return all(
        job.approval_key in approved or _is_allowed(claims[number], job) for number, job in _jobs(claims).items()
    )


def approve(pull: PullRequest, merge_base: str, claims: Mapping[int, Claim], command_id: int) -> Approval:
    head = pull.head.sha
    scripts = {
        number: ApprovedScript(
            approval_key=job.approval_key,
            digest=job.digest,
            run=fingerprint(job.digest, merge_base, head, str(command_id)),
        )
        for number, job in _jobs(claims).items()
    }
    return Approval(base=merge_base, head=head, issues=tuple(claims), scripts=scripts)


def approved_jobs(approval: Approval, claims: Mapping[int, Claim]) -> dict[int, Job]:
    """For each issue whose script is still the one that was approved."""
    proposal = Proposal(base=approval.base, head=approval.head)
    return {
        number: job.but(task="verify", proposal=proposal, refs=())
        for number, job in _jobs(claims).items()
        if number in approval.scripts and approval.scripts[number].digest == job.digest
    }


def _jobs(claims: Mapping[int, Claim]) -> dict[int, Job]:
    return {number: claim.job for number, claim in claims.items() if isinstance(claim.job, Job)}


def _is_allowed(claim: Claim, job: Job) -> bool:
    return claim.author_can_write or claim.state.approved == job.approval_key


def _saw_the_head(command: Command, pull: PullRequest) -> bool:
    """The command's event names no commit, and a commit's dates are its author's word. These times are GitHub's."""
    pushed_at = pull.head.repo and pull.head.repo.pushed_at
    if not pushed_at or not pull.updated_at:
        return False
    return pushed_at <= command.written_at - _TIME_TO_LOOK and pull.updated_at <= command.written_at + SAME_MOMENT


def _saw_the_script(command: Command, claim: Claim) -> bool:
    # A linked file can change with no trace on the issue.
    if claim.visit.issue.attachments or claim.state.withdrawn_at > command.written_at.timestamp():
        return False
    times = (claim.thread.remote.updated_at, *(comment.updated_at for comment in claim.thread.follow_ups))
    return all(time and time < command.written_at for time in times)

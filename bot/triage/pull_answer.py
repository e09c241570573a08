"""What a pull request is told about its verification, as a check run or as a comment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.comment.escaping import prose
from bot.github.plan import MAX_COMMENT_CHARACTERS, Check, Conclusion
from bot.triage.closing import MOST_ISSUES
from bot.triage.verification import Claim
from repro_runner.result import Fix, Result

UNUSED_SCRIPT = "The code block was not used: give a script on the issue, with `/triage run`."
_FOOTER = "<sub>Automated by gpu-triage. Maintainers: `/triage verify`, `ignore`.</sub>"
_TITLES: dict[Fix, str] = {"verified": "fixes", "not-fixed": "does not fix", "cannot-tell": "cannot tell about"}
_SECTION_CHARACTERS = (MAX_COMMENT_CHARACTERS - 2000) // MOST_ISSUES


@dataclass(frozen=True)
class Finding:
    """What there is to say about one issue."""

    number: int
    text: str
    fix: Fix | None = "cannot-tell"
    """None while its job is pending."""


def finding(number: int, claims: Mapping[int, Claim], outcome: Result | str | None) -> Finding:
    """`outcome` is the job's result, or a sentence while it is pending, or None if the issue has no approved job."""
    claim = claims.get(number)
    if isinstance(outcome, str):
        return Finding(number, prose(outcome), fix=None)
    if claim and outcome:
        # A job that was given up on has no `fix`.
        fix = outcome.fix or "cannot-tell"
        report = claim.visit.report(outcome.but(fix=fix), repository_url=claim.thread.repository_url)
        fits = len(report.comment.encode()) <= _SECTION_CHARACTERS
        return Finding(number, report.comment if fits else report.comment.partition("\n\n<details>")[0], fix)
    if claim and isinstance(claim.job, Result):
        return Finding(number, prose(claim.job.reason))
    return Finding(number, "The issue has changed since the command. Check its script and repeat the command.")


def answer(findings: Sequence[Finding], remarks: Sequence[str]) -> Check:
    fixes = {each.fix for each in findings}
    title = "; ".join(f"{_TITLES[each.fix] if each.fix else 'verifying'} #{each.number}" for each in findings)
    conclusion: Conclusion = "failure" if "not-fixed" in fixes else "success" if fixes == {"verified"} else "neutral"
    parts = [*(f"Does this fix #{each.number}?\n\n{each.text}" for each in findings), *filter(None, remarks), _FOOTER]
    return Check((title or "not verified").capitalize(), "\n\n".join(parts), None if None in fixes else conclusion)


def superseded() -> Check:
    return Check("Not verified", "A newer commit was pushed before this one was verified.", "cancelled")


def needs_new_command(approved_head: str) -> str:
    return (
        f"Only commit `{approved_head[:7]}` was approved. A maintainer can have the new one run with `/triage verify`."
    )

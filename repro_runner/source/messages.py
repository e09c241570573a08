"""What commit messages say of pull requests and issues."""

import re

from repro_runner.result import Commit
from repro_runner.source.closing import closed_numbers
from repro_runner.source.repository import Entry

_MERGE = re.compile(r"Merge pull request #(\d{1,9})\b.*\s*(.*)")
_SQUASH = re.compile(r".*\(#(\d{1,9})\)$", re.MULTILINE)
_SUBJECT_LENGTH = 200


def described(entry: Entry, merge: Entry | None = None) -> Commit:
    """`merge` brought the commit in. GitHub's own subject for one names an author, so its title is taken instead."""
    merged = _MERGE.match(entry.message)
    subject = (merged[2] or f"Merge pull request #{merged[1]}") if merged else entry.message.partition("\n")[0]
    found = (form.match(each.message) for each in filter(None, (merge, entry)) for form in (_MERGE, _SQUASH))
    pull = next((int(match[1]) for match in found if match), None)
    return Commit(sha=entry.sha, subject=subject[:_SUBJECT_LENGTH], pull=pull)


def closes(message: str, repository: str | None, issue: int) -> bool:
    """Whether it says that it fixes this issue. One that only mentions it may be a step on the way."""
    # "Fixes issue #12" closes nothing, and says the same.
    return issue in closed_numbers(re.sub(r"(?i) issue +", " ", message), repository or "")

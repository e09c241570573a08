"""`/triage` commands: finding them in a comment, and knowing whether the issue is still what their author saw."""

import hashlib
import json
import re
from datetime import timedelta
from itertools import islice
from typing import Literal, get_args

from markdown_it import MarkdownIt
from pydantic import AwareDatetime

from bot.github.models import Comment, RemoteIssue, Thread, repository_url
from bot.triage.closing import closed_issues
from classifiers.model import Model

Verb = Literal["run", "bisect", "minimize", "verify", "accept", "ignore", "help"]

HELP = """\
| Command | Does |
|---|---|
| `/triage run` | Runs the script, as it stands now, on the reported and the latest release |
| `/triage run jax==0.9.2` | Runs it on that release too. A commit's hash or `branch=NAME` works as well |
| `/triage run`, then a code block | Runs your script instead. It should fail where the bug is |
| `/triage bisect` | Finds the releases and the commits that broke and fixed it |
| `/triage minimize` | Looks for a shorter script with the same failure |
| `/triage verify` | On a pull request that says `Fixes #12`: runs that issue's script before and after the change |
| `/triage accept` | Applies the suggested labels |
| `/triage ignore` | Leaves this issue alone, until the next command |

A command needs write access, and starts a line of a new comment."""

_COMMAND = re.compile(r"/triage(?:\s+(\S{1,40}?)[.!]?(?:\s|$)|$)", re.IGNORECASE)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|pre|q|kbd|samp|tt)[\s>]", re.IGNORECASE)
_MOST_ARGUMENTS = 20
_SPELLINGS = {"minimise": "minimize", "": "help"}
# Commenting touches the issue, but not always within the same second.
SAME_MOMENT = timedelta(seconds=2)


class Command(Model):
    """One comment's commands, and the issue as that comment's event showed it."""

    format: Literal[1] = 1
    comment_id: int
    login: str
    verbs: tuple[Verb, ...]
    """Empty where no word after `/triage` was known."""
    written_at: AwareDatetime
    issue_text: str
    """A fingerprint of the title and the body."""
    issue_updated_at: AwareDatetime | None
    comment_count: int
    arguments: tuple[str, ...] = ()
    """The words after the verbs."""
    scripts: tuple[str, ...] = ()
    """The comment's blocks of Python."""
    closes: tuple[int, ...] = ()
    """On a pull request, the issues that it said it fixes."""

    def saw(self, thread: Thread) -> bool:
        """Whether all that the reporter wrote is as it was when the command was written."""
        if self.issue_text != fingerprint(thread.remote.title, thread.remote.body):
            return False
        # GitHub fills in an event after the fact, so it may already show a later edit.
        if self.issue_updated_at and self.issue_updated_at > self.written_at + SAME_MOMENT:
            return False
        # A comment was deleted. The event's count may or may not include the command itself.
        if sum(comment.id < self.comment_id for comment in thread.comments) + 1 < self.comment_count:
            return False
        return not any(
            comment.id > self.comment_id
            or (
                comment.updated_at
                and comment.updated_at != comment.created_at
                and comment.updated_at >= self.written_at
            )
            for comment in thread.follow_ups
            if comment.id != self.comment_id
        )


def read_command(comment: Comment, issue: RemoteIssue) -> Command | None:
    """`issue` is as it stood when the comment was written. On a pull request only two commands are heard."""
    verbs, is_pull = find_verbs(comment.body), issue.pull_request is not None
    if verbs is None or comment.created_at is None or (is_pull and {"verify", "ignore"}.isdisjoint(verbs)):
        return None
    return Command(
        comment_id=comment.id,
        login=comment.user.login,
        verbs=verbs,
        written_at=comment.created_at,
        issue_text=fingerprint(issue.title, issue.body),
        issue_updated_at=issue.updated_at,
        comment_count=issue.comments or 0,
        arguments=find_arguments(comment.body),
        scripts=find_scripts(comment.body),
        closes=closed_issues(issue.body, repository_url(issue)) if is_pull else (),
    )


def fingerprint(*texts: str | None) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def find_verbs(comment: str) -> tuple[Verb, ...] | None:
    """The known commands in a comment, or None where it addresses none to us."""
    if "/triage" not in comment.lower():
        return None
    words = [(found[1] or "").lower() for line in _spoken_lines(comment) if (found := _COMMAND.match(line))]
    asked = {_SPELLINGS.get(word, word) for word in words}
    return tuple(verb for verb in get_args(Verb) if verb in asked) if words else None


def find_arguments(comment: str) -> tuple[str, ...]:
    rests = (line[found.end() :] for line in _spoken_lines(comment) if (found := _COMMAND.match(line)))
    words = (word.strip(",.!") for rest in rests for word in re.sub(r" ?== ?", "==", rest).split())
    return tuple(word[:200] for word in islice(filter(None, words), _MOST_ARGUMENTS))


def find_scripts(comment: str) -> tuple[str, ...]:
    """The writer's own code blocks: none that is quoted, or marked as another language."""
    fences = (token for token in MarkdownIt().parse(comment) if token.type == "fence" and token.level == 0)
    return tuple(token.content for token in fences if token.info.strip().lower() in ("", "py", "python", "python3"))


def _spoken_lines(comment: str) -> list[str]:
    """The lines of the writer's own paragraphs that start with plain text: nothing quoted, listed or set as code."""
    tokens = MarkdownIt().parse(comment)
    lines: list[str] = []
    open_tags = 0
    for index, token in enumerate(tokens):
        is_paragraph = token.level == 1 and tokens[index - 1].type == "paragraph_open"
        starts_line, is_spoken = True, False
        for part in token.children or [token]:
            if part.type in ("html_block", "html_inline"):
                for closing in _QUOTING_TAG.findall(part.content):
                    open_tags = max(0, open_tags + (-1 if closing else 1))
            elif part.type == "text" and is_paragraph and starts_line and not open_tags:
                lines.append(part.content)
                is_spoken = True
            elif is_spoken and part.type in ("text", "code_inline"):
                lines[-1] += part.content
            starts_line = part.type in ("softbreak", "hardbreak")
            is_spoken &= not starts_line
    return lines

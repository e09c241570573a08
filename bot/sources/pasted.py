"""An issue saved as text: the title on the first line, and perhaps comments after `[name]` lines."""

import re

from classifiers.issue import Issue

_AUTHOR_LINE = re.compile(r"\[([A-Za-z][\w-]{1,38})\]")
# Printed lists, and the headings that people put in brackets.
_NOT_NAMES = {
    *("nan", "inf", "true", "false", "none", "edit", "edited", "update", "updated", "note", "bug", "solved", "ps"),
    *("code", "repro", "output", "log", "logs", "error", "expected", "actual", "environment", "image", "snip"),
}
_FENCE = re.compile(r" {0,3}(```|~~~)")
_UNNAMED_REPORTER = "reporter"


def parse_pasted(text: str) -> Issue:
    title, *lines = re.split(r"\r\n|\r|\n", text.strip())
    if _FENCE.match(title):
        title, lines = "", [title, *lines]
    posts = _split_posts(lines)
    if len(posts) > 1 and not posts[0][1]:
        del posts[0]
    reporter, body = posts[0]
    follow_ups = tuple(post for author, post in posts[1:] if author == reporter)
    return Issue(title=re.sub(r"^#{1,6}\s+", "", title).strip(), body=body, follow_ups=follow_ups)


def _split_posts(lines: list[str]) -> list[tuple[str, str]]:
    posts: list[tuple[str, list[str]]] = [(_UNNAMED_REPORTER, [])]
    fenced = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        fenced ^= bool(_FENCE.match(line)) and line.count("```") < 2
        author = _AUTHOR_LINE.fullmatch(line.strip())
        stands_alone = not (fenced or before.strip() or after.strip())
        if author and stands_alone and author[1].lower() not in _NOT_NAMES:
            posts.append((author[1], []))
        else:
            posts[-1][1].append(line)
    return [(author, "\n".join(post).strip("\n") if any(map(str.strip, post)) else "") for author, post in posts]

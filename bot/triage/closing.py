"""Which issues a pull request says that it fixes, by GitHub's closing keywords."""

from markdown_it import MarkdownIt

from repro_runner.source.closing import closed_numbers

MOST_ISSUES = 3


def closed_issues(description: str, repository_url: str) -> tuple[int, ...]:
    """The first few of this repository's. Code and HTML comments, where templates keep examples, do not count."""
    parts = (part for token in MarkdownIt().parse(description) for part in (*(token.children or ()), token))
    text = "".join(
        part.content if part.type == "text" else "" if part.type.endswith(("_open", "_close")) else "\n"
        for part in parts
    )
    return tuple(dict.fromkeys(closed_numbers(text, repository_url)))[:MOST_ISSUES]

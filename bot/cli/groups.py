"""A backlog for a person at a terminal: a line for each issue, and the totals."""

from rich.console import Console
from rich.text import Text

from bot.backlog.groups import GROUPS
from bot.backlog.spool import Spool
from bot.backlog.summary import finding, name_of
from bot.comment.escaping import printable

_STYLES = {"fixed": "bold green", "still-fails": "bold red", "changed": "bold yellow"}
_NAME_WIDTH, _WIDEST_TITLE = 8, 60


def print_groups(spool: Spool) -> None:
    """Line by line, since a table would be held in memory. Only a terminal's lines are cut to fit."""
    console, totals = Console(highlight=False, emoji=False, markup=False, soft_wrap=True), spool.totals()
    title_width = min(console.width * 2 // 5, _WIDEST_TITLE) if console.is_terminal else _WIDEST_TITLE
    for group in filter(totals.get, totals):
        console.print(Text.assemble((group, _STYLES.get(group, "bold")), "  ", (GROUPS[group].next_step, "dim")))
        for entry in spool.entries(group):
            title = _one_line(entry.report.title)
            title.truncate(title_width, overflow="ellipsis", pad=True)
            line = Text.assemble(name_of(entry).rjust(_NAME_WIDTH), "  ", title, "  ", _one_line(finding(entry)))
            if console.is_terminal:
                line.truncate(console.width, overflow="ellipsis")
            console.print(line)
        console.print()
    for name, count in (*totals.items(), ("in all", sum(totals.values()))):
        console.print(f"{count:>{_NAME_WIDTH},}  {name}", style=_STYLES.get(name) if count else "dim")


def _one_line(text: str) -> Text:
    return Text(" ".join(printable(text[:1000]).split()))

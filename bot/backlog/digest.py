"""The backlog as Markdown, for a workflow's summary. It mentions nobody."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bot.backlog.groups import GROUPS
from bot.backlog.spool import Entry, Spool
from bot.backlog.summary import finding, link_to, name_of
from bot.comment.escaping import cell, code, prose

# With cells of 140 characters, this keeps within the 1 MiB that GitHub shows of a summary.
_MOST_ROWS = 100
_UNFOLDED = ("fixed", "still-fails", "changed")


def digest(name: str, spool: Spool, caveats: Sequence[str]) -> Iterator[str]:
    totals = spool.totals()
    yield f"## Backlog of {prose(name)}\n\n"
    yield from (f"**{caveat}**\n\n" for caveat in caveats)
    yield "| Group | Issues | What to do |\n|---|--:|---|\n"
    yield from (f"| {each.title} | {totals[group]:,} | {each.next_step} |\n" for group, each in GROUPS.items())
    yield f"| **All** | {sum(totals.values()):,} | |\n"
    for group, count in totals.items():
        if count:
            yield f"\n<details{' open' * (group in _UNFOLDED)}><summary>{GROUPS[group].title}: {count:,}</summary>\n\n"
            yield "| Issue | Title | Finding |\n|---|---|---|\n"
            yield from map(_row, islice(spool.entries(group), _MOST_ROWS))
            yield f"\nAnd {count - _MOST_ROWS:,} more.\n" if count > _MOST_ROWS else ""
            yield "\n</details>\n"


def _row(entry: Entry) -> str:
    issue = f"[{name_of(entry)}]({link})" if (link := link_to(entry)) else code(name_of(entry))
    return f"| {issue} | {cell(entry.report.title)} | {cell(finding(entry))} |\n"

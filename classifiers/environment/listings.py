"""Reads any package's version from listings: pip, uv, conda, show_versions, `pip show` and tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from classifiers.environment.lines import Line
from classifiers.environment.mention import VERSION, Mention, Rank
from classifiers.environment.packages import load_packages
from classifiers.environment.stance import REACH, caption_stance, find_cues

_ROW = re.compile(
    r"[\s>]{0,30}(?P<mark>[-+*] {1,3}|\[(?:pip3?|conda)\] |\| {0,9})?"
    r"`?(?P<name>[A-Za-z][\w.-]{0,60})(?:\[[\w, -]{1,40}\])?`?"
    rf"(?P<gap> ?==? ?| {{0,30}}[:|] {{0,60}}|[ \t]{{1,80}})v?(?P<version>{VERSION})"
    r"(?:[=-][\w.]{1,40})?`?(?:[\s|]{0,80}$|[ \t]{2,80}[\w/<]| (?:py|h[0-9a-f])\w{1,30} )"
)
_HEADER = re.compile(r"(?i)\W{0,4}(package|name) {1,80}version|-{3,80} -{3,80}|.{0,80}\b(pip3?|conda) (list|freeze)")
_INSTALLED = re.compile(rf"(?<!\S)([A-Za-z][\w.-]{{0,60}}?)-({VERSION})(?!\S)")
_SHOWN = re.compile(rf"\s{{0,9}}Version: ({VERSION})")
_MOST_TABLE_ROWS = 200
_CELL = re.compile(rf"v?({VERSION})\b")


def read_listings(lines: Sequence[Line]) -> Iterator[Mention]:
    """Rows are read in runs, since their company tells a package from a metric."""
    rows = ((line, _ROW.match(line.text) if "." in line.text else None) for line in lines[1:])
    for is_row, run in groupby(rows, key=lambda pair: pair[1] is not None):
        if is_row:
            yield from _read_run([(line, row) for line, row in run if row])
    for line in lines:
        if "Successfully installed " in line.text:
            for found in _INSTALLED.finditer(line.text):
                yield from _mention(line, found[1], found, 2, Rank.MESSAGE)
        elif line.above.startswith("Name: ") and (shown := _SHOWN.match(line.text)):
            yield from _mention(line, line.above[6:66].strip(), shown, 1, Rank.LISTED)
    for is_table, group in groupby(lines, key=lambda line: line.text.lstrip().startswith("|")):
        if is_table:
            table = list(group)[:_MOST_TABLE_ROWS]
            yield from _read_columns(table)
            yield from _read_comparison(table)


def _read_run(run: list[tuple[Line, re.Match[str]]]) -> Iterator[Mention]:
    """A name that we do not know is a package only in the company of packages: "loss  0.25" is not one."""
    packages = load_packages()
    is_listing = _HEADER.match(run[0][0].above) is not None or any(packages.known(row["name"]) for _, row in run)
    # uv writes what it removed with a minus and what it added with a plus.
    has_additions = any((row["mark"] or "").startswith("+") for _, row in run)
    for line, row in run:
        mark, gap = row["mark"] or "", row["gap"].strip()
        if has_additions and mark.startswith("-"):
            yield Mention(row["name"], row["version"], Rank.HINT, line.position + row.start("version"), "", "aside")
        elif line.kind == "code" and row["gap"] in ("=", " = ", " == "):
            continue
        elif packages.known(row["name"]):
            if len(run) < 9 and find_cues(line.text[row.end("version") :][:REACH].lower()):
                continue
            # pip's packages can shadow conda's in collect_env, and a lone "jax 0.5.0" may only label a log.
            is_weaker = "conda" in mark or (len(run) == 1 and not gap)
            yield from _mention(line, row["name"], row, "version", Rank.MESSAGE if is_weaker else Rank.LISTED)
        elif _is_package(row, gap, is_listing or mark.startswith("[")):
            yield from _mention(line, row["name"], row, "version", Rank.LISTED)


def _is_package(row: re.Match[str], gap: str, is_listing: bool) -> bool:
    if row["name"].lower() in load_packages().not_packages or row["name"].lower().endswith("version"):
        return False
    has_three_parts = row["version"].count(".") >= 2
    if gap == "==":
        return is_listing or has_three_parts
    return is_listing and (has_three_parts or (not gap and len(row["gap"]) > 1))


def _mention(line: Line, spelling: str, found: re.Match[str], group: int | str, rank: Rank) -> Iterator[Mention]:
    packages = load_packages()
    name = packages.normalise(spelling)
    if packages.fits(name, found[group]):
        position = line.position + found.start(group)
        yield Mention(name, found[group], rank, position, line.excerpt(*found.span()), caption_stance(line.caption))


def _read_columns(table: list[Line]) -> Iterator[Mention]:
    """A table with a package at the head of a column, and a trial on each row."""
    packages = load_packages()
    headings = [cell.lower().replace("version", "").strip(" *`") for cell in table[0].text.split("|")]
    names = [packages.known(heading.partition("/")[0].strip()) for heading in headings]
    if not any(names) or any(map(_CELL.match, headings)):
        return
    for line in table[1:]:
        polarities = {cue.polarity for cue in find_cues(line.text[:REACH].lower())}
        offset = 0
        for name, cell in zip(names, line.text.split("|"), strict=False):
            found = _CELL.search(cell[:REACH])
            if name and found and packages.fits(name, found[1]):
                position = line.position + offset + found.start(1)
                mention = Mention(name, found[1], Rank.SENTENCE, position, line.excerpt(offset, offset + 20))
                if polarities:
                    mention.stance = "failing" if "failing" in polarities else "working"
                yield mention
            offset += len(cell) + 1


def _read_comparison(table: list[Line]) -> Iterator[Mention]:
    """A table with a package on each row, and a column each for the environment that works and the one that fails."""
    packages = load_packages()
    stances = [caption_stance(cell.strip()) for cell in table[0].text.split("|")[:10]]
    if "working" not in stances:
        return
    for line in table[1:]:
        cells = line.text.split("|")
        name = packages.known(cells[1].strip(" *`"))
        offset = 0
        for stance, cell in zip(stances, cells, strict=False):
            if name and (found := _CELL.search(cell[:REACH])) and packages.fits(name, found[1]):
                position = line.position + offset + found.start(1)
                yield Mention(name, found[1], Rank.LISTED, position, line.excerpt(offset, offset + 20), stance)
            offset += len(cell) + 1

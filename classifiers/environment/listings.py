"""Reads any package's version from listings: pip, uv, conda, show_versions and `pip show`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from classifiers.environment.lines import Line
from classifiers.environment.mention import VERSION, Rank, VersionMention
from classifiers.environment.packages import Packages
from classifiers.environment.stance import REACH, caption_stance
from classifiers.prose.outcome import find_cues

_ROW = re.compile(
    r"[\s>]{0,30}(?P<mark>[-+*] {1,3}|\[(?:pip3?|conda)\] |\| {0,9})?"
    r"`?(?P<name>[A-Za-z][\w.-]{0,60})(?:\[[\w, -]{1,40}\])?`?"
    rf"(?P<gap> ?==? ?| {{0,30}}[:|] {{0,60}}|[ \t]{{1,80}})v?(?P<version>{VERSION})"
    r"(?:[=-][\w.]{1,40})?`?(?:[\s|]{0,80}$|[ \t]{2,80}[\w/<]| (?:py|h[0-9a-f])\w{1,30} )"
)
_HEADER = re.compile(r"(?i)\W{0,4}(package|name) {1,80}version|-{3,80} -{3,80}|.{0,80}\b(pip3?|conda) (list|freeze)")
_SHOWN = re.compile(rf"\s{{0,9}}Version: ({VERSION})")
_VERSION_HEADING = re.compile(r"(?i)[#* ]{1,8}versions?[:* ]{0,4}")
_LONE = re.compile(rf"`?v?({VERSION})`?")


def read_listings(packages: Packages, lines: Sequence[Line]) -> Iterator[VersionMention]:
    """Rows are read in runs, since their company tells a package from a metric."""
    rows = ((line, _ROW.match(line.text) if "." in line.text else None) for line in lines[1:])
    for is_row, run in groupby(rows, key=lambda pair: pair[1] is not None):
        if is_row:
            yield from _read_run(packages, [(line, row) for line, row in run if row])
    for line in lines:
        if line.above.startswith("Name: ") and (shown := _SHOWN.match(line.text)):
            yield from _mention(packages, line, line.above[6:66].strip(), shown, 1, Rank.LISTED)


def read_lone_version(packages: Packages, lines: Sequence[Line], library: str | None) -> Iterator[VersionMention]:
    """A form's "Versions" field that holds one number, which is then the project's."""
    for line in lines if library else ():
        if _VERSION_HEADING.fullmatch(line.above) and (lone := _LONE.fullmatch(line.text.strip())):
            yield from _mention(packages, line, library or "", lone, 1, Rank.SENTENCE)


def _read_run(packages: Packages, run: list[tuple[Line, re.Match[str]]]) -> Iterator[VersionMention]:
    """A name that we do not know is a package only in the company of packages: "loss  0.25" is not one."""
    is_listing = _HEADER.match(run[0][0].above) is not None or any(packages.known(row["name"]) for _, row in run)
    # uv writes what it removed with a minus and what it added with a plus.
    has_additions = any((row["mark"] or "").startswith("+") for _, row in run)
    for line, row in run:
        mark, gap = row["mark"] or "", row["gap"].strip()
        if has_additions and mark.startswith("-"):
            yield VersionMention(
                row["name"], row["version"], Rank.HINT, line.position + row.start("version"), "", "aside"
            )
        elif line.kind == "code" and row["gap"] in ("=", " = ", " == "):
            continue
        elif packages.known(row["name"]):
            if len(run) < 9 and find_cues(line.text[row.end("version") :][:REACH].lower()):
                continue
            # pip's packages can shadow conda's in collect_env, and a lone "jax 0.5.0" may only label a log.
            is_weaker = "conda" in mark or (len(run) == 1 and not gap)
            yield from _mention(packages, line, row["name"], row, "version", Rank.MESSAGE if is_weaker else Rank.LISTED)
        elif _is_package(packages, row, gap, is_listing or mark.startswith("[")):
            yield from _mention(packages, line, row["name"], row, "version", Rank.LISTED)


def _is_package(packages: Packages, row: re.Match[str], gap: str, is_listing: bool) -> bool:
    if row["name"].lower() in packages.not_packages or row["name"].lower().endswith("version"):
        return False
    has_three_parts = row["version"].count(".") >= 2
    if gap == "==":
        return is_listing or has_three_parts
    return is_listing and (has_three_parts or (not gap and len(row["gap"]) > 1))


def _mention(
    packages: Packages, line: Line, spelling: str, found: re.Match[str], group: int | str, rank: Rank
) -> Iterator[VersionMention]:
    name = packages.normalise(spelling)
    if packages.fits(name, found[group]):
        position = line.position + found.start(group)
        yield VersionMention(
            name, found[group], rank, position, line.excerpt(*found.span()), caption_stance(line.caption)
        )

"""Reads versions from the output of known programs, by the rules in messages.toml."""

import re
from functools import cache
from itertools import islice

from classifiers.data_files import load_data
from classifiers.environment.mention import VERSION, Rank, Stance, VersionMention
from classifiers.environment.packages import Packages
from classifiers.text.needles import Needles

_MATCHES_PER_RULE = 500


@cache
def _needles() -> Needles:
    return Needles(needle for rule in load_data(__file__, "messages")["rules"] for needle in rule["needles"])


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("{v}", VERSION), re.ASCII)


def read_messages(packages: Packages, text: str, lowered: str) -> tuple[list[VersionMention], set[int]]:
    """The mentions in `text`, and the position of every number that a rule accounts for."""
    mentions = []
    claimed: set[int] = set()
    present = _needles().found_in(lowered)
    for rule in load_data(__file__, "messages")["rules"]:
        if present.isdisjoint(rule["needles"]):
            continue
        for found in islice(_compiled(rule["pattern"]).finditer(text), _MATCHES_PER_RULE):
            for group, written in found.groupdict().items():
                if group == "name" or not written or found.start(group) in claimed:
                    continue
                claimed.add(found.start(group))
                if mention := _mention(packages, found, group, Rank[rule["rank"]]):
                    mentions.append(mention)
    return mentions, claimed


def _mention(packages: Packages, found: re.Match[str], group: str, rank: Rank) -> VersionMention | None:
    if group == "skip":
        return None
    name = group.removeprefix("built_")
    if name == "version":
        name = packages.normalise(found["name"])
    written = _decode(name, found[group])
    if not packages.fits(name, written):
        return None
    stance: Stance = "built" if group.startswith("built_") else "neutral"
    return VersionMention(name, written, rank, found.start(group), found[0][:300], stance)


def _decode(name: str, written: str) -> str:
    """Undoes the ways in which a version is packed: cp312, CUDA's 12040, cuDNN's 8907 and 91002, and C macros."""
    if "#define" in written:
        return ".".join(re.findall(r"\d+", written))
    if not written.isdigit() or name == "driver":
        return written
    number = int(written)
    if name == "python":
        return f"{written[0]}.{written[1:]}"
    if name == "cuda":
        return f"{number // 1000}.{number % 1000 // 10}"
    major, rest = divmod(number, 10_000 if number >= 90_000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"

"""Chooses the failing version of each package from all that an issue mentions."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from classifiers.environment.lines import Line
from classifiers.environment.listings import read_listings, read_lone_version
from classifiers.environment.mention import Rank, VersionMention, agree
from classifiers.environment.messages import read_messages
from classifiers.environment.packages import PLATFORM_PARTS, Packages
from classifiers.environment.sentences import read_sentences
from classifiers.environment.stance import caption_stance
from classifiers.projects.registry import project_named

_WHEEL_OF = {"nvidia-cudnn": "cudnn", "nvidia-cuda-runtime": "cuda"}
_PREFERENCE = ("built", "also", "since", "neutral", "failing")
_MOST_WORKING = 10
_SIDE_BY_SIDE = 120


@dataclass(slots=True)
class Versions:
    failing: dict[str, VersionMention] = field(default_factory=dict)
    working: dict[str, tuple[str, ...]] = field(default_factory=dict)
    built_against: dict[str, str] = field(default_factory=dict)
    uncertain: list[str] = field(default_factory=list)


def read_versions(packages: Packages, text: str, lowered: str, lines: Sequence[Line], library: str | None) -> Versions:
    by_name = defaultdict(list)
    for mention in sorted(_mentions(packages, text, lowered, lines, library), key=lambda mention: mention.position):
        if mention.stance != "aside":
            for each in (mention, *_implied(mention)):
                by_name[each.name].append(each)
    versions = Versions()
    for name, mentions in by_name.items():
        _choose(name, mentions, versions)
    return versions


def _mentions(
    packages: Packages, text: str, lowered: str, lines: Sequence[Line], library: str | None
) -> list[VersionMention]:
    mentions, claimed = read_messages(packages, text, lowered)
    _apply_captions(mentions, lines)
    listed = (*read_listings(packages, lines), *read_lone_version(packages, lines, library))
    mentions += [mention for mention in listed if mention.position not in claimed]
    claimed.update(mention.position for mention in mentions)
    return [*mentions, *read_sentences(packages, lines, library, claimed)]


def _apply_captions(mentions: list[VersionMention], lines: Sequence[Line]) -> None:
    for mention in mentions:
        if mention.stance == "neutral" and mention.rank < Rank.LOADED:
            line = lines[bisect(lines, mention.position, key=lambda line: line.position) - 1]
            mention.stance = caption_stance(line.caption)


def _implied(mention: VersionMention) -> Iterator[VersionMention]:
    """What one version says of another: NVIDIA's wheels, and a build tag such as `+cu124`."""
    if part := _WHEEL_OF.get(re.sub(r"-cu1\d$", "", mention.name)):
        yield replace(mention, name=part, rank=min(mention.rank, Rank.COMMAND))
    if mention.stance != "working" and (tag := re.search(r"\+cu(?:da)?(\d\d)(\d)\b", mention.written)):
        yield replace(
            mention, name="cuda", written=f"{tag[1]}.{tag[2]}", rank=Rank.HINT, stance="built", from_source=False
        )


def _choose(name: str, mentions: list[VersionMention], versions: Versions) -> None:
    built = [mention for mention in mentions if mention.stance == "built"]
    good = [mention for mention in mentions if mention.stance == "working"]
    if built:
        versions.built_against[name] = max(built, key=lambda mention: mention.rank).version
    candidates = _candidates(mentions, good)
    # A build's CUDA is what it runs on, unless the report says otherwise.
    candidates += [
        replace(mention, rank=Rank.HINT) for mention in built if name == "cuda" and mention.rank < Rank.LOADED
    ]
    failing = ""
    if candidates:
        best = _newest_of_equals(max(candidates, key=_weight), candidates)
        versions.failing[name] = _most_exact(best, candidates)
        failing = versions.failing[name].version
        rivals = (other for other in candidates if other.rank >= min(best.rank, Rank.MESSAGE))
        is_contested = best.rank < Rank.LOADED and any(not agree(other.version, failing) for other in rivals)
        if best.rank < Rank.COMMAND or best.stance in ("also", "since") or is_contested:
            versions.uncertain.append(name)
    working = dict.fromkeys(mention.version for mention in good if not (failing and agree(mention.version, failing)))
    if working:
        versions.working[name] = tuple(working)[:_MOST_WORKING]


def _without_printed_values(mentions: list[VersionMention]) -> list[VersionMention]:
    """`JAX: 0.25` beside a listing's `jax: 0.4.30` is a line of output."""
    full = [it.version for it in mentions if it.version.count(".") > 1 and it.stance == "neutral"]
    return [
        it
        for it in mentions
        if not (full and _may_be_printed(it)) or any(agree(it.version, version) for version in full[:_MOST_WORKING])
    ]


def _may_be_printed(it: VersionMention) -> bool:
    is_bare = it.stance == "neutral" and it.source.endswith((f": {it.written}", f"# {it.written}"))
    return is_bare and it.version.count(".") == 1 and project_named(it.name).is_foundation


def _candidates(mentions: list[VersionMention], good: list[VersionMention]) -> list[VersionMention]:
    """A version that is said to work is not the failing one just because a command or a path names it too."""
    said_to_work = {mention.version for mention in good}
    mentions = _without_printed_values(mentions)
    return [
        mention
        for mention in mentions
        if mention.stance in ("failing", "since")
        or (
            mention.stance in ("neutral", "also")
            and (mention.version not in said_to_work or mention.rank >= Rank.MESSAGE)
        )
    ]


def _weight(mention: VersionMention) -> tuple[int, int, bool]:
    rank = min(mention.rank, Rank.GUESSED) if mention.stance == "also" else mention.rank
    return rank, _PREFERENCE.index(mention.stance), mention.position >= 0


def _newest_of_equals(best: VersionMention, candidates: list[VersionMention]) -> VersionMention:
    """Of releases set side by side with no verdict, as in a list of timings, the complaint is about the newest."""
    if best.stance != "neutral" or best.name in PLATFORM_PARTS or best.rank < Rank.GUESSED:
        return best
    ranks = (best.rank, Rank.GUESSED) if best.rank == Rank.SENTENCE else (best.rank,)
    equals = (
        other
        for other in candidates
        if other.stance == "neutral"
        and other.rank in ranks
        and not other.is_unreleased
        and abs(other.position - best.position) < _SIDE_BY_SIDE
    )
    return max((best, *equals), key=lambda mention: [int(part) for part in re.findall(r"\d+", mention.version)[:3]])


def _most_exact(best: VersionMention, candidates: list[VersionMention]) -> VersionMention:
    """Prefers "3.12.4" to "3.12" wherever it stands, unless it is only a guess about a package."""
    floor = Rank.PATH if best.name in PLATFORM_PARTS else Rank.COMMAND
    if best.version.count(".") >= 2:
        return best
    closer = (other for other in candidates if other.rank >= floor and other.version.startswith(f"{best.version}."))
    return max(closer, key=_weight, default=best)

"""Reads a complaint that a release takes more time or memory than an earlier one."""

from collections.abc import Sequence

from classifiers.facts import Signature
from classifiers.symptom.quantities import Dimension, find_quantities
from classifiers.symptom.symptom import Slowdown
from classifiers.text.blocks import Document
from classifiers.text.lazy_regex import Pattern

_MOST = 8
_LINES, _LINE_LENGTH = 400, 400
_WORDS = {"twice": 2.0, "double": 2.0, "triple": 3.0, "half": 2.0}
_NUMBER = r"\d{1,4}\.\d{1,3}(?:\.\d{1,3}){0,2}"

_version = Pattern(rf"(?<![\w.])v?({_NUMBER})(?![\w%\u00d7]|\.\d| times)")
_since = Pattern(
    rf"(?:since|starting (?:with|from|in|at)|as of|introduced in) (?:[a-z-]{{1,20}} ){{0,2}}v?({_NUMBER})(?!\w|\.\d)"
)
_step = Pattern(
    rf"from (?:[a-z-]{{1,20}} )?v?({_NUMBER}) to (?:[a-z-]{{1,20}} )?v?({_NUMBER})(?!\w|\.\d| ?[mkgu]?[sb]\b)"
)
_factor = Pattern(
    r"(?:(?<![\w.])(\d{1,4}(?:\.\d{1,2})?) ?(x|\u00d7|times|%)|\b(twice|double|triple|half))\w? (?:\w{1,12} ){0,2}?"
    r"(?:slow|long|more|fast|higher|regress|increase|time|memory|speed)"
)
_more_memory = Pattern(
    r"(?:more|higher|increased|(?:as much|double|triple|x|times)(?: the)?) (?:\w{1,8} ){0,2}(?:memory|v?ram|rss)\b"
    r"|\b(?:memory|v?ram|rss) (?:\w{1,12} ){0,3}(?:regress|increase|doubled|tripled|grew|went up|jumped|is higher)"
)
_release_words = Pattern(
    rf"upgrad|updat|regress|(?:new|old|previous|earlier)\w* (?:release|version)|since v?\d|{_NUMBER}\.\d"
)
_timeit = Pattern(r"%timeit(?: -[nr] ?\d{1,9}| -[qo]){0,4} +([^\n#]{1,300})")


def read_slowdown(document: Document, said: Sequence[str], signatures: Sequence[Signature]) -> Slowdown | None:
    """`said` is the title and the reporter's sentences, in lower case."""
    is_slower = any(each.id == "performance-regression" and each.strength != "mentioned" for each in signatures)
    memory = [each for each in said if _more_memory().search(each)]
    is_about_memory = any(_release_words().search(each) or _since().search(each) for each in memory)
    if not (is_slower or is_about_memory):
        return None
    of: Dimension = "memory" if is_about_memory and (said[0] in memory or not is_slower) else "time"
    prose = "\n".join(said)
    pasted = [line for block in document.blocks if block.kind != "code" for line in block.text.lower().split("\n")]
    costs = _costs_by_version([*pasted[:_LINES], *said], of)
    ranked, step, since = sorted(costs, key=costs.__getitem__), _step().search(prose), _since().search(prose)
    fast, slow = (ranked[0], ranked[-1]) if len(ranked) > 1 else step.groups() if step else (None, None)
    return Slowdown(
        of=of,
        factor=_stated_factor(prose) or (round(costs[ranked[-1]] / costs[ranked[0]], 2) if len(ranked) > 1 else None),
        fast=fast,
        slow=slow,
        since=since[1] if since else None,
        named=tuple(dict.fromkeys(version for each in said for version in _versions(each)))[:_MOST],
        timed=tuple(dict.fromkeys(each.strip() for each in _timeit().findall(document.text)))[:_MOST],
    )


def _costs_by_version(lines: Sequence[str], of: Dimension) -> dict[str, float]:
    """From lines that give as many costs as versions."""
    costs: dict[str, float] = {}
    for line in (line[:_LINE_LENGTH] for line in lines):
        versions, found = _versions(line), [each.cost for each in find_quantities(line) if each.dimension == of]
        if len(versions) == len(found):
            costs = dict(zip(versions, found, strict=True)) | costs
    return costs


def _versions(line: str) -> list[str]:
    quantities = {each.start for each in find_quantities(line)}
    return [
        match[1]
        for match in _version().finditer(line)
        if match.start(1) not in quantities and not line[: match.start()].rstrip().endswith(("python", "cuda", "±"))
    ]


def _stated_factor(prose: str) -> float | None:
    if not (match := _factor().search(prose)):
        return None
    factor = _WORDS[match[3]] if match[3] else float(match[1])
    factor = 1 + factor / 100 if match[2] == "%" else factor
    return factor if factor > 1 else None

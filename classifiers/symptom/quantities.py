"""Durations, rates and sizes in text, as costs: of two, the larger is the worse."""

from typing import Literal, NamedTuple

from classifiers.text.lazy_regex import Pattern

Dimension = Literal["time", "memory"]
_SECONDS = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30}
_QUANTITY = Pattern(
    r"(?i)(?<![\w.±])(?<!± )(?<!\+/- )(?<!\+- )(?P<number>\d{1,12}(?:\.\d{1,20})?(?:e[-+]?\d\d?)?) ?"
    r"(?:(?P<rate>[a-z]{1,12}(?:/| per )s(?:ec|econd)?)|(?P<minutes>min(?:ute)?s?)|(?P<size>[kmg])i?b"
    r"|(?P<prefix>nano|micro|milli|[nuµμm]?)s(?:ec(?:ond)?s?)?)\b"
)


class Quantity(NamedTuple):
    dimension: Dimension
    cost: float
    """Seconds, seconds for each item of a rate, or bytes."""
    start: int
    end: int


def find_quantities(line: str) -> list[Quantity]:
    """Without any spread, which follows a `±`."""
    found = []
    for match in _QUANTITY().finditer(line):
        if not (number := float(match["number"])):
            continue
        if match["size"]:
            found.append(Quantity("memory", number * _BYTES[match["size"].lower()], *match.span()))
            continue
        prefix = (match["prefix"] or "").lower().replace("micro", "u")[:1]
        seconds = 1 / number if match["rate"] else number * (60 if match["minutes"] else _SECONDS[prefix])
        found.append(Quantity("time", seconds, *match.span()))
    return found

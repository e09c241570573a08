"""What one run cost: the timings that the script prints, or else what we measured of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from classifiers.projects.project import Project
from classifiers.symptom.quantities import find_quantities
from classifiers.symptom.symptom import Slowdown
from repro_runner.lab import Execution, RunRequest
from repro_runner.result import Measure

_COSTS = "costs.json"
_MOST_SERIES, _MOST_LINES, _LINE_LENGTH = 8, 1000, 300
# Below these, a ratio is one of start-up costs and of an allocator's rounding.
_LEAST: dict[Measure, float] = {"time": 0.01, "host memory": 2**25, "device memory": 2**20}
_READS_A_CLOCK = re.compile(
    r"\b(?:time|perf_counter|monotonic|process_time|default_timer|now|timeit|repeat|elapsed_time)\("
)
_NAMES_A_TIME = re.compile(r"(?i)(?:time|took|elapsed|duration|latency|seconds|\b[mu]?s\))\W*$")
_DECIMAL = re.compile(r"(?<![\w.])\d{1,9}(?:\.\d+(?:e-\d\d?)?|e-\d\d?)(?![\w.%])")
_Measured = TypeAdapter(dict[Measure, Annotated[float, Field(allow_inf_nan=False)]])


class Series(NamedTuple):
    """One thing that every run has a cost of."""

    measure: Measure
    line: str = ""
    """The words of the line that the script prints it in. Empty for a measurement of ours."""
    place: tuple[int, bool] = (0, False)
    """Which number of that line, and whether it is of the line's repeats: the first often includes compiling."""
    is_sure: bool = True
    """Otherwise it may not be what the reporter timed, and can show a slowdown but not rule one out."""
    has_unit: bool = True


Costs = dict[Series, float]


def measuring(request: RunRequest, projects: Sequence[Project]) -> RunRequest:
    finish = {each.modules[0]: each.finish for each in projects if each.finish}
    peaks = {each.modules[0]: each.device_peak for each in projects if each.device_peak and request.device == "gpu"}
    script = f"import runpy\nrunpy.run_path('/sandbox/inside/measure.py')['measure']{(request.script, finish, peaks)!r}"
    return replace(request, script=script, collect=_COSTS, is_timed=True)


def costs_of(execution: Execution, script: str, slowdown: Slowdown) -> Costs:
    try:
        measured = _Measured.validate_json(execution.files.get(_COSTS, "{}"))
    except ValidationError:
        measured = {}
    ours = {name: max(cost, _LEAST[name]) for name, cost in measured.items() if cost or name != "device memory"}
    if slowdown.of == "memory":
        return {Series(name): cost for name, cost in ours.items() if name != "time"}
    reads_a_clock = bool(_READS_A_CLOCK.search(script))
    printed = _printed(execution) if reads_a_clock or "timeit" in script else {}
    if sure := {series: cost for series, cost in printed.items() if series.is_sure}:
        return dict(list(sure.items())[:_MOST_SERIES])
    whole = {Series("time", is_sure=not reads_a_clock): ours["time"]} if "time" in ours else {}
    return dict(list(printed.items())[:_MOST_SERIES]) | whole


def _printed(execution: Execution) -> Costs:
    values: defaultdict[Series, list[float]] = defaultdict(list)
    for line in execution.stdout.splitlines()[:_MOST_LINES]:
        for series, cost in _timings(line[:_LINE_LENGTH], execution.seconds):
            values[series].append(cost)
    costs = {series: found[0] for series, found in values.items()}
    repeats = {
        each._replace(place=(each.place[0], True)): median(found[1:]) for each, found in values.items() if found[1:]
    }
    return repeats | costs


def _timings(line: str, most_seconds: float) -> Iterator[tuple[Series, float]]:
    quantities = [each for each in find_quantities(line) if each.dimension == "time"]
    words = line
    for each in reversed(quantities):
        words = f"{words[: each.start]}0{words[each.end :]}"
    words = re.sub(r"[\W\d]+(?:e-)?[\W\d]*", " ", words.partition("±")[0]).strip() or "its timing"
    if quantities:
        yield from ((Series("time", words, (place, False)), each.cost) for place, each in enumerate(quantities))
        return
    for place, number in enumerate(_DECIMAL.finditer(line)):
        is_named = bool(_NAMES_A_TIME.search(line[: number.start()]))
        if float(number[0]) > 0 and (is_named or float(number[0]) < most_seconds):
            yield Series("time", words, (place, False), is_named, has_unit=False), float(number[0])

"""Tries the usual switches on a failure that showed, and the usual faults on a script that passed."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Literal

from packaging.version import Version
from pydantic import ConfigDict

from classifiers.model import Model
from classifiers.signatures.matching import signatures_in_log
from repro_runner.job import Device, Job
from repro_runner.lab import Built, NoIndexError
from repro_runner.result import Experiment, Result, Run
from repro_runner.search.budget import BudgetSpentError
from repro_runner.search.start import Start, trimmed
from repro_runner.verdict.wanted import wanted_reported

_FLAVOURS = ("cuda12", "cuda13")


class Change(Model):
    """One entry of `classifiers/signatures/experiments.toml`, which explains the keys."""

    model_config = ConfigDict(extra="forbid")

    name: str
    signatures: tuple[str, ...] = ()
    device: Device | None = None
    script: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    masks: tuple[str, ...] = ()
    change: Literal["cpu", "other-cuda", "skewed-plugin"] | None = None


@cache
def load_changes() -> dict[str, tuple[Change, ...]]:
    text = files("classifiers.signatures").joinpath("experiments.toml").read_text(encoding="utf-8")
    return {kind: tuple(map(Change.model_validate, entries)) for kind, entries in tomllib.loads(text).items()}


def changes_for(job: Job, run: Run) -> list[Change]:
    """What is worth trying after this run."""
    if "jax" not in run.versions or run.outcome not in ("same-failure", "passed"):
        return []
    has_failed = run.outcome == "same-failure"
    signatures = set(job.signatures if has_failed else job.signatures[:1])
    if has_failed:
        signatures |= {*signatures_in_log(run.output), *(["wrong-result"] if job.symptom.wrong_values else [])}
    return [
        change
        for change in load_changes()["workaround" if has_failed else "fault"]
        if (not change.signatures or signatures.intersection(change.signatures))
        and change.device in (None, run.device)
        and (not change.script or any(word in job.script for word in change.script))
    ]


def experiment(start: Start) -> Result:
    result = start.result
    runs, found = list(result.runs), list(result.experiments)
    with suppress(BudgetSpentError):
        for change in changes_for(start.job, start.run):
            start.budget.check()
            run = _already_run(start, change) or _try(start, change)
            if run is None:
                continue
            runs += [] if run in runs else [trimmed(run)]
            if (finding := _finding(start, change, run)) and finding not in found:
                found.append(finding)
    return result.model_copy(update={"runs": tuple(runs), "experiments": tuple(found)})


def _already_run(start: Start, change: Change) -> Run | None:
    """The replay makes some of these runs as its controls."""
    for run in start.result.runs:
        is_same = run.variation == change.name or (change.change == "cpu" and run.device == "cpu" and not run.variation)
        if run.role == "control" and run.versions == start.run.versions and is_same:
            return run
    return None


def _try(start: Start, change: Change) -> Run | None:
    # The replay has run the CPU wherever that is worth doing.
    built = None if change.change == "cpu" else _other_wheels(start, change) if change.change else start.built
    if built is None:
        return None
    variables, masks = change.variables, change.masks
    return start.rerun(built, "experiment", variables=variables, masked_libraries=masks, variation=change.name)


def _other_wheels(start: Start, change: Change) -> Built | None:
    versions = start.built.versions
    flavour = _flavour(versions)
    if flavour is None:
        return None
    # The versions that were run, which are not the reported ones where only the latest release fails.
    pins = {name: versions[name] for name in (*start.built.packages, "jax", "jaxlib")}
    wanted = replace(wanted_reported(start.job, start.lab), pins=pins)
    if change.change == "other-cuda":
        other = next(name for name in _FLAVOURS if name != flavour)
        built = start.build(replace(wanted, cuda=other))
        return built if built and _flavour(built.versions) == other else None
    try:
        releases = start.lab.releases("jax", start.job.as_of)
    except NoIndexError:
        return None
    later = next((it.version for it in releases if Version(it.version) > Version(versions["jaxlib"])), None)
    if later is None:
        return None
    plugin = {f"jax-{flavour}-{part}": later for part in ("plugin", "pjrt")}
    built = start.build(replace(wanted, overrides=plugin))
    return built if built and plugin.items() <= built.versions.items() else None


def _flavour(versions: Mapping[str, str]) -> str | None:
    return next((flavour for flavour in _FLAVOURS if f"jax-{flavour}-plugin" in versions), None)


def _finding(start: Start, change: Change, run: Run) -> Experiment | None:
    """A release that rejects a flag aborts, which is neither a cure nor the reporter's signature."""
    if start.run.outcome == "same-failure":
        setting = " ".join(f"{name}={value}" for name, value in change.variables.items())
        cured = run.outcome == "passed"
        return Experiment(kind="workaround", name=change.name, setting=setting or None) if cured else None
    signature = start.job.signatures[0]
    if run.outcome == "same-failure" or (run.outcome != "passed" and signature in signatures_in_log(run.output)):
        name = f"it passes on a healthy stack, and fails with the same signature (`{signature}`) {change.name}"
        return Experiment(kind="lead", name=name)
    return None

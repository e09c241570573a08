"""Tries the usual switches on a failure that showed, and the usual faults on a script that passed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Literal

from packaging.version import Version
from pydantic import ConfigDict

from classifiers.model import Model
from classifiers.projects.project import Project
from classifiers.projects.registry import project_named, projects_among
from classifiers.signatures.matching import signatures_in_log
from repro_runner.context import OutOfTimeError
from repro_runner.devices import frameworks_of
from repro_runner.job import Device, Job
from repro_runner.lab import BuiltEnvironment, NoIndexError
from repro_runner.replay.start import Start
from repro_runner.result import Experiment, Result, Run
from repro_runner.revisions import Pinned


class Change(Model):
    """One of a profile's workarounds or faults. JAX's profile explains the keys."""

    model_config = ConfigDict(extra="forbid")

    name: str
    signatures: tuple[str, ...] = ()
    device: Device | None = None
    script: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    masks: tuple[str, ...] = ()
    change: Literal["cpu", "other-cuda", "skewed-plugin"] | None = None


def known_changes(projects: Sequence[Project], kind: Literal["workaround", "fault"]) -> list[Change]:
    tables = (project.workarounds if kind == "workaround" else project.faults for project in projects)
    return [Change.model_validate(change) for change in chain.from_iterable(tables)]


def changes_for(job: Job, run: Run) -> list[Change]:
    """What is worth trying after this run."""
    if run.outcome not in ("same-failure", "passed") or job.symptom.slowdown:
        return []
    has_failed = run.outcome == "same-failure"
    signatures = set(job.signatures if has_failed else job.signatures[:1])
    if has_failed:
        signatures |= {
            *signatures_in_log(run.output),
            *(["wrong-result"] if job.symptom.wrong_values else []),
        }
    # A ready-made environment may hold frameworks that the script has no use for. An unknown package may use any.
    is_unknown = job.package and not project_named(job.package).is_allowed
    projects = [each for each in projects_among(run.versions) if is_unknown or each in frameworks_of(job)]
    return [
        change
        for change in known_changes(projects, "workaround" if has_failed else "fault")
        if (not change.signatures or signatures.intersection(change.signatures))
        and change.device in (None, run.device)
        and (not change.script or any(word in job.script for word in change.script))
    ]


def experiment(start: Start) -> Result:
    runs, found = [], list(start.result.experiments)
    with suppress(OutOfTimeError):
        for change in changes_for(start.context.job, start.run):
            start.context.require_time()
            run = _already_run(start, change) or _try(start, change)
            if run is None:
                continue
            runs += [] if run in start.result.runs else [run]
            if (finding := _finding(start, change, run)) and finding not in found:
                found.append(finding)
    return start.ended(runs, experiments=tuple(found))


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
    request = replace(start.context.request(change.variables), masked_libraries=change.masks)
    return start.rerun(built, "experiment", request, change.name)


def _other_wheels(start: Start, change: Change) -> BuiltEnvironment | None:
    """The same releases, with the other CUDA major's wheels or with the next release's plugin."""
    context, versions = start.context, start.built.versions
    if not (found := _cuda_flavour(versions)):
        return None
    project, flavour = found
    # The versions that were run, which are not the reported ones where only the latest release fails.
    pins = {name: versions[name] for name in (*start.built.packages, project.name, *project.companions)}
    if change.change == "other-cuda":
        other = next((name for name in project.cuda if name != flavour), None)
        built = other and context.build_exactly(Pinned(pins, cuda=other))
        return built if built and _cuda_flavour(built.versions) == (project, other) else None
    try:
        releases = context.lab.releases(project.name, context.job.as_of)
    except NoIndexError:
        return None
    installed = min(Version(versions[name]) for name in (project.name, *project.companions))
    later = next((it.version for it in releases if Version(it.version) > installed), None)
    if later is None:
        return None
    plugins = dict.fromkeys(project.cuda[flavour]["plugins"], later)
    built = context.build_exactly(Pinned(pins, overrides=plugins))
    return built if built and plugins.items() <= built.versions.items() else None


def _cuda_flavour(versions: Mapping[str, str]) -> tuple[Project, str] | None:
    """The project whose CUDA plugin is installed, and that plugin's flavour."""
    for project in projects_among(versions):
        for flavour, wheels in project.cuda.items():
            if versions.keys() & wheels.get("plugins", ()):
                return project, flavour
    return None


def _finding(start: Start, change: Change, run: Run) -> Experiment | None:
    """A release that rejects a flag aborts, which is neither a cure nor the reporter's signature."""
    if start.run.outcome == "same-failure":
        setting = " ".join(f"{name}={value}" for name, value in change.variables.items())
        cured = run.outcome == "passed"
        return Experiment(kind="workaround", name=change.name, setting=setting or None) if cured else None
    signature = start.context.job.signatures[0]
    if run.outcome == "same-failure" or (run.outcome != "passed" and signature in signatures_in_log(run.output)):
        name = f"it passes on a healthy stack, and fails with the same signature (`{signature}`) {change.name}"
        return Experiment(kind="lead", name=name)
    return None

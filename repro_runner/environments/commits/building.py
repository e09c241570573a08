"""Builds a commit's wheel. That runs the project's code, so it is done in the sandbox, on wheels fetched beforehand."""

import json
import posixpath
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from repro_runner.environments.commits.dependencies import Dependencies
from repro_runner.environments.commits.wheel import Wheel, checked_requirements, read_wheel
from repro_runner.environments.interpreters import Interpreter
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.environments.smoke import cause_of
from repro_runner.job import Build, Limits
from repro_runner.lab import BuildError, Execution, NoBuildError, Progress, RunRequest
from repro_runner.locks import Lock
from repro_runner.sandbox.inside.build_wheel import NEEDS, SOURCE
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.sandbox.view import TOOLS
from repro_runner.source.repository import Entry, Repository
from repro_runner.source.store import Folder, Store
from repro_runner.source.tree import files_of

_LEGACY = {"requires": ["setuptools"], "build-backend": "setuptools.build_meta:__legacy__"}
_SCRIPT = "import sys; sys.path.append({tools!r})\nfrom inside.build_wheel import main\nsys.path.pop(); main({order!r})"
# A failure may be the machine's, and a project that outgrows the limits does so at every commit.
_FAILURE_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Builds:
    package: str
    repository: Repository
    store: Store
    sandbox: Sandbox
    dependencies: Dependencies
    help: Build
    limits: Limits

    def metadata(self, sha: str) -> dict[str, Any]:
        """Its `pyproject.toml`. Raises NoBuildError where there is no Python project."""
        toml, setup = (
            self.repository.read(sha, posixpath.normpath(posixpath.join(self.help.folder, name)))
            for name in ("pyproject.toml", "setup.py")
        )
        if toml is None and setup is None:
            raise NoBuildError("It has no `pyproject.toml` and no `setup.py`.")
        try:
            return tomllib.loads(toml or "")
        except tomllib.TOMLDecodeError:
            raise BuildError("Its `pyproject.toml` is not valid TOML.") from None

    def wheel(self, entry: Entry, python: Interpreter, progress: Progress) -> Wheel:
        terms, tag = (self.package, dict(self.help), dict(self.limits)), self._last_tag(entry)
        record = self.store.folder / "records" / f"{digest(entry.sha, python.minor, tag, terms)}.json"
        too_much = record.with_name(f"limit-{digest(terms)}.json")
        record.parent.mkdir(exist_ok=True)
        with Lock(record.with_suffix(".lock")):
            if isinstance(known := read_record(record), dict):
                if not self.store.lacking(known["files"].values()):
                    return Wheel(**known)
            elif failure := read_record(record, _FAILURE_SECONDS) or read_record(too_much, _FAILURE_SECONDS):
                raise BuildError(failure)
            progress(f"Building {self.package} at {entry.sha[:7]}")
            made = self._build(entry, python, tag, progress)
            if isinstance(made, Execution):
                failure = f"Its build fails: {cause_of(made)}"
                # One commit may hang where its neighbours do not, and a stranger's must not stop the others.
                is_typical = made.limit and entry.sha == self.repository.default_branch.sha
                write_record(too_much if is_typical else record, failure)
                raise BuildError(failure)
            if made.name != self.package:
                raise BuildError(f"It builds {made.name[:40]}, not {self.package}.")
            write_record(record, asdict(made))
            return made

    def _build(self, entry: Entry, python: Interpreter, tag: tuple[str, bool], progress: Progress) -> Wheel | Execution:
        most_bytes = self.limits.disk_mb << 20
        try:
            system = _LEGACY | self.metadata(entry.sha).get("build-system", {})
            requires = checked_requirements([*system["requires"], *self.help.requires])
        except (TypeError, ValueError):
            raise BuildError("Its build requirements cannot be read.") from None
        order = dict(self.help) | {
            "backend": str(system["build-backend"]),
            "backend_path": system.get("backend-path", []),
            "tag": tag[0],
            "is_tagged": tag[1],
            "time": entry.time.isoformat(),
            "asks": False,
        }
        source = self.store.lay_out(self.store.fetch(self.repository, files_of(self.repository, entry.sha), most_bytes))
        with tempfile.TemporaryDirectory(dir=self.store.folder / "trees") as outbox:
            attempt = _Attempt(self, python, entry.day, source, Path(outbox), progress)
            execution = attempt.run(order, requires)
            # Few backends ask for more than the project lists, and asking takes as long as a small build.
            if execution.exit_code and (more := _asked_for(attempt.run(order | {"asks": True}, requires))):
                execution = attempt.run(order, [*requires, *more])
            return read_wheel(attempt.outbox, self.store, most_bytes) if execution.exit_code == 0 else execution

    def _last_tag(self, entry: Entry) -> tuple[str, bool]:
        """The newest release that the commit has, and whether it is that very one."""
        tags = list(self.repository.releases(self.package).values())[::-1]
        found = next((tag for tag in tags if tag.sha == entry.sha), None)
        if not found:
            reached = self.repository.tags_within(entry.sha)
            found = next((tag for tag in tags if tag.name in reached), None)
        return (found.name, found.sha == entry.sha) if found else ("", False)


@dataclass(frozen=True)
class _Attempt:
    builds: Builds
    python: Interpreter
    day: date
    source: Folder
    outbox: Path
    progress: Progress

    def run(self, order: dict[str, Any], requires: Sequence[str]) -> Execution:
        builds = self.builds
        runtime = builds.dependencies.for_a_build(self.python, requires, self.day, self.progress)
        limits = builds.limits.but(run_seconds=builds.limits.build_seconds)
        request = RunRequest(_SCRIPT.format(tools=str(TOOLS), order=order), "cpu", limits)
        return builds.sandbox.run(runtime.with_mount(Path(SOURCE), self.source.path), request, self.outbox)


def _asked_for(execution: Execution) -> list[str]:
    try:
        return checked_requirements(json.loads(execution.stdout.rpartition(NEEDS)[2]))
    except (TypeError, ValueError):
        return []

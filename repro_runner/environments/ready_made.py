"""Environments that somebody else installed: those that the operator declares, and the one that we run in."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from repro_runner.environments.catalog import Selection
from repro_runner.environments.interpreters import linked_prefixes, prefix_mounts
from repro_runner.environments.pins import is_same, read_pins, read_python
from repro_runner.lab import EnvironmentSpec, MachineError, Runtime

PROBE = """
import json, site, sys
print(json.dumps(["%d.%d.%d" % sys.version_info[:3], sys.prefix, sys.base_prefix, site.USER_SITE, sys.path]))
"""
CHECKOUT_MARKS = (".git", "pyproject.toml", "setup.py")


@dataclass(frozen=True)
class ReadyMade:
    runtime: Runtime
    versions: dict[str, str]

    def has(self, selection: Selection) -> bool:
        return all(name in self.versions for name in selection.imported)

    def lacks_bytecode(self, selection: Selection) -> bool:
        """As uv leaves an environment. The sandbox cannot write there, so each run would compile it all again."""
        sources = (
            folder / package.modules[0] for folder in self.runtime.package_folders for package in selection.packages
        )
        return any(source.is_dir() and not (source / "__pycache__").exists() for source in sources)

    def moved(self, wanted: EnvironmentSpec, selection: Selection) -> dict[str, Version]:
        """The pins of essential packages that it does not meet."""
        pins = read_pins(wanted.pins)
        present = (name for name in selection.essential if name in pins and name in self.versions)
        return {name: pins[name] for name in present if not is_same(pins[name], self.versions[name])}

    @property
    def flavours(self) -> set[str]:
        """The kinds of CUDA wheels that it has, going by names such as `jax-cuda13-plugin` and `nvidia-cudnn-cu12`."""
        words = {word.replace("cuda", "cu") for name in self.versions for word in name.split("-")}
        return {f"cuda{word[2:]}" for word in words if word.startswith("cu") and word[2:].isdecimal()}

    def differences(self, wanted: EnvironmentSpec, selection: Selection) -> list[str]:
        moved = self.moved(wanted, selection)
        notes = [f"{name} {self.versions[name]} stands in for {moved[name]}." for name in selection.leaders(moved)]
        theirs = read_python(wanted.python)
        if theirs and theirs[0] != Version(self.versions["python"]).minor:
            notes.append(f"Python {self.versions['python']} stands in for 3.{theirs[0]}.")
        if wanted.cuda not in (None, "any", *self.flavours):
            notes.append(f"It has {' and '.join(sorted(self.flavours)) or 'no CUDA'} wheels, not the reporter's kind.")
        return notes


def inspect(python: Path, private: Sequence[Path], gpu_only: tuple[str, ...]) -> ReadyMade:
    """Reads names and paths only: none of its packages is imported outside the sandbox."""
    ours = python == Path(sys.executable)
    try:
        command = [str(python), *(() if ours else ("-I",)), "-c", PROBE]
        answer = subprocess.run(command, capture_output=True, cwd="/", timeout=60, check=True).stdout
        version, prefix, base, user_site, search_path = json.loads(answer.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise MachineError(f"{python} is not a working Python. Check TRIAGE_ENVIRONMENTS.") from None
    folders = [folder for folder in map(Path, filter(None, search_path)) if _holds_only_packages(folder, private)]
    versions: dict[str, str] = {}
    for folder in reversed(folders):
        versions |= _installed_in(folder)
    # Python finds the other folders by itself, through .pth files.
    named = {Path(entry).absolute() for entry in (*os.environ.get("PYTHONPATH", "").split(":"), user_site) if entry}
    runtime = Runtime(
        python=python,
        mounts=prefix_mounts(Path(prefix), Path(base), *linked_prefixes(python)) | {it: it for it in folders},
        package_folders=tuple(folders),
        python_path=tuple(folder for folder in folders if ours and folder in named),
        gpu_only=gpu_only,
        host_cuda=True,
    )
    return ReadyMade(runtime, {"python": version, **dict(sorted(versions.items()))})


def closest(candidates: Sequence[ReadyMade], wanted: EnvironmentSpec, selection: Selection) -> ReadyMade | None:
    """Of those that have the imported packages: one that suits the device, nearest the pins, or else the newest."""
    pins = read_pins(wanted.pins)

    def distance(candidate: ReadyMade) -> tuple[object, ...]:
        gaps = [_gap(pins.get(name), candidate.versions.get(name, "0")) for name in selection.essential]
        return bool(wanted.cuda) and not candidate.flavours, gaps, len(candidate.differences(wanted, selection))

    return min((candidate for candidate in candidates if candidate.has(selection)), key=distance, default=None)


def _gap(wanted: Version | None, installed: str) -> int:
    return abs(_ordinal(wanted) - _ordinal(Version(installed))) if wanted else -_ordinal(Version(installed))


def _ordinal(version: Version) -> int:
    return sum(number * weight for number, weight in zip(version.release, (10**9, 10**6, 10**3, 1), strict=False))


def _holds_only_packages(folder: Path, private: Sequence[Path]) -> bool:
    """An editable install puts a whole checkout on the path, with whatever secrets lie in it."""
    if not folder.is_dir() or any(path.resolve().is_relative_to(folder.resolve()) for path in private):
        return False
    if folder.name in ("site-packages", "dist-packages"):
        return True
    return any(folder.glob("*.dist-info")) and not any((folder / mark).exists() for mark in CHECKOUT_MARKS)


def _installed_in(folder: Path) -> Mapping[str, str]:
    named = (path.stem.partition("-") for path in folder.glob("*.dist-info"))
    return {name: str(version) for name, version in read_pins({name: version for name, _, version in named}).items()}

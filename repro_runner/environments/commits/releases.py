"""Which commit a wanted release is: a development version's own, or a tag of a project that is on no index."""

import re
from dataclasses import replace
from datetime import date

from packaging.version import Version

from repro_runner.environments.pins import read_pins
from repro_runner.lab import EnvironmentSpec, Release
from repro_runner.source.repository import Repository

# As in 0.4.36.dev20241113+1c9b23c56, 1.3.dev12+g1a2b3c4.d20250101, 2.1.0a0+git1234abc and 1.2-14-g1a2b3c4.
_NAMED_COMMIT = re.compile(r"[+.-](?:git|g)?\.?([0-9a-f]{7,40})(?![0-9a-z])")


def named_commit(repository: Repository, written: str) -> str | None:
    names = _NAMED_COMMIT.findall(written.lower())
    return next((sha for name in names if (sha := repository.resolve(name)) and sha.startswith(name)), None)


def tagged_releases(repository: Repository, package: str, as_of: date | None) -> list[Release]:
    tags = repository.releases(package)
    entries = repository.entries("--no-walk", *{tag.sha for tag in tags.values()}) if tags else []
    days = {entry.sha: entry.day for entry in entries}
    releases = (Release(str(version), days[tag.sha]) for version, tag in tags.items() if tag.sha in days)
    return [release for release in releases if as_of is None or release.released <= as_of]


def as_a_commit(repository: Repository, package: str, wanted: EnvironmentSpec) -> tuple[EnvironmentSpec, str | None]:
    """The tag that is wanted, else the one before it, else the default branch; and a note if it only stands in."""
    pin = read_pins(wanted.pins).get(package)
    every = tagged_releases(repository, package, None)
    releases = [each for each in every if each.released <= (wanted.as_of or date.max)] or every[:1]
    if not releases:
        branch = repository.default_branch
        note = f"The repository has no release, so {branch.name} stands in for {pin}." if pin else None
        return replace(wanted, commit=branch.sha, ref=branch.name), note
    earlier = [each for each in releases if not pin or Version(each.version) <= Version(pin.base_version)]
    version = (earlier or releases[:1])[-1].version
    is_other = pin and Version(version) != Version(pin.public)
    tag, pins = repository.releases(package)[Version(version)], {**wanted.pins, package: version}
    spec = replace(wanted, commit=tag.sha, pins=pins, is_of_its_day=version != every[-1].version)
    return spec, f"{package} {version} stands in for {pin}: the repository has no such tag." if is_other else None

"""A stranger's versions, checked and matched to releases. Nothing else of theirs reaches the installer."""

import re
from collections.abc import Mapping, Sequence

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from repro_runner.environments.index import Wheels


def read_pins(pins: Mapping[str, str]) -> dict[str, Version]:
    """Leaves out whatever is not a package name with a version."""
    valid: dict[str, Version] = {}
    for name, version in pins.items():
        try:
            valid[canonicalize_name(name, validate=True)] = Version(version[:100])
        except (InvalidName, InvalidVersion):
            continue
    return valid


def read_python(version: str | None) -> tuple[int, int | None] | None:
    """The minor and micro numbers of a Python 3."""
    found = re.match(r"3\.([0-9]{1,2})(?:\.([0-9]{1,2}))?", version or "")
    return (int(found[1]), int(found[2]) if found[2] else None) if found else None


def is_same(wanted: Version, installed: str) -> bool:
    """A local label, as in `2.1.0+cu121`, names a build of the same release."""
    return Version(wanted.public) == Version(Version(installed).public)


def nearest(wanted: Version, releases: Sequence[Wheels]) -> Wheels | None:
    """That release; else the closest of its series, a later one first; else the one just before it, or the first."""
    usable = [release for release in releases if not release.yanked]
    before = [release for release in usable if Version(release.version) < Version(wanted.public)]
    after = usable[len(before) :]
    # A nightly is named after the release that it leads up to.
    if after and (wanted.is_prerelease or Version(after[0].version).release[:2] == wanted.release[:2]):
        return after[0]
    return before[-1] if before else next(iter(after), None)


def why_missing(name: str, wanted: Version, releases: Sequence[Wheels]) -> str | None:
    """None where the release can be had."""
    same = next((release for release in releases if is_same(wanted, release.version)), None)
    if wanted.is_prerelease:
        return "it is a nightly, a candidate or a source build"
    if same is None:
        return f"the index has no wheels of that {name} that work on this machine"
    return "it was yanked" if same.yanked else None

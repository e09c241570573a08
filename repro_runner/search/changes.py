"""Where to read what changed between two releases."""

import re
import tomllib
from functools import cache
from pathlib import Path

from repro_runner.result import Boundary

_RELEASE = re.compile(r"\d{1,4}(\.\d{1,4}){1,3}(\.post\d)?")


@cache
def _repositories() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("repositories.toml").read_text(encoding="utf-8"))


def changes_url(boundary: Boundary) -> str | None:
    """Built from our own table and from plain version numbers only, since a boundary is a runner's word."""
    source, versions = _repositories().get(boundary.package), (boundary.previous or "", boundary.version)
    if source is None or not all(map(_RELEASE.fullmatch, versions)):
        return None
    before, after = (source["tag"].format(version) for version in versions)
    return f"https://github.com/{source['repository']}/compare/{before}...{after}"

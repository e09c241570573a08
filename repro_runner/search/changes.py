"""Where to read what changed between two releases."""

import re

from classifiers.projects.registry import project_named
from repro_runner.result import Boundary

_RELEASE = re.compile(r"\d{1,4}(\.\d{1,4}){1,3}(\.post\d)?")


def changes_url(boundary: Boundary) -> str | None:
    """A link made of the profile and plain version numbers only, since a boundary is a runner's word."""
    project, versions = project_named(boundary.package), (boundary.previous or "", boundary.version)
    if not project.repository or not all(map(_RELEASE.fullmatch, versions)):
        return None
    before, after = map(project.tag.format, versions)
    return f"https://github.com/{project.repository}/compare/{before}...{after}"

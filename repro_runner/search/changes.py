"""Where to read what changed between two releases."""

import re

from packaging.version import Version

from classifiers.projects.registry import project_named
from repro_runner.result import Boundary, Dependency
from repro_runner.source.repository import Repository

_RELEASE = re.compile(r"\d{1,4}(\.\d{1,4}){1,3}(\.post\d)?")
_HASH = re.compile(r"[0-9a-f]{40}")


def changes_url(boundary: Boundary) -> str | None:
    """A link made of the profile and plain version numbers only, since a boundary is a runner's word."""
    project, versions = project_named(boundary.package), (boundary.previous or "", boundary.version)
    if not project.repository or not all(map(_RELEASE.fullmatch, versions)):
        return None
    before, after = map(project.tag.format, versions)
    return f"https://github.com/{project.repository}/compare/{before}...{after}"


def upstream_range(
    repository: Repository, own: str, package: str, previous: str, version: str
) -> tuple[str, str] | None:
    """The commits that two releases of a companion were built from, as the project's tags of them pin these."""
    if not (upstream := project_named(own).upstream.get(package)):
        return None
    tags, found = repository.releases(own), []
    for tag in filter(None, (tags.get(Version(each)) for each in (previous, version))):
        texts = "".join(repository.read(tag.sha, path) or "" for path in upstream["files"])
        found += re.findall(upstream["pattern"], texts)[:1]
    return (found[0], found[1]) if len(found) == 2 and found[0] != found[1] else None


def upstream_link(dependency: Dependency) -> tuple[str, str] | None:
    """The name of what the dependency is built from, and the address of its changes."""
    upstream = project_named(dependency.package).upstream.get(dependency.package)
    if not upstream or not dependency.upstream or not all(map(_HASH.fullmatch, dependency.upstream)):
        return None
    return upstream["title"], f"https://github.com/{upstream['repository']}/compare/{'...'.join(dependency.upstream)}"

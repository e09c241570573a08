"""A commit's files as plain paths and contents. No link survives, so none can lead out of the tree."""

import posixpath
from collections.abc import Mapping

from repro_runner.lab import SourceError
from repro_runner.source.repository import Repository

Files = Mapping[str, str]
"""A path to the id that git gives its content, with `EXECUTABLE` after it for a program."""

EXECUTABLE = ".x"
MOST_FILES = 100_000
_MOST_LINKS = 1000
_LINKS_IN_A_ROW = 3
_MODES = {"100644": "", "100664": "", "100755": EXECUTABLE}


def files_of(repository: Repository, sha: str) -> Files:
    """A link becomes a copy of what it names in the tree, and is left out if it names anything else."""
    listing = [row for row in repository.listing(sha) if is_plain(row[2])]
    files = {path: blob + _MODES[mode] for mode, blob, path in listing if mode in _MODES}
    links = dict([(path, blob) for mode, blob, path in listing if mode == "120000"][:_MOST_LINKS])
    texts = dict(repository.contents(set(links.values()), 2**22))
    targets = {
        path: posixpath.normpath(posixpath.join(posixpath.dirname(path), texts[blob].decode(errors="replace")))
        for path, blob in links.items()
        if blob in texts
    }
    for _ in range(_LINKS_IN_A_ROW):
        for path, target in list(targets.items()):
            if copies := _under(files, target):
                files |= {path + rest: blob for rest, blob in copies.items()}
                del targets[path]
            if len(files) > MOST_FILES:
                raise SourceError(f"The commit has more than {MOST_FILES:,} files.")
    return files


def is_plain(path: str) -> bool:
    """Neither git nor a wheel keeps a path from climbing out of its folder."""
    return {"", ".", "..", ".git", "__pycache__"}.isdisjoint(path.lower().split("/"))


def _under(files: Files, target: str) -> dict[str, str]:
    if target in files:
        return {"": files[target]}
    return {path.removeprefix(target): blob for path, blob in files.items() if path.startswith(f"{target}/")}

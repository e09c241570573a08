"""Spares a search its builds. Where a wheel only copies the tree, its neighbours' files can come straight from git."""

import re
from dataclasses import dataclass

from repro_runner.source.tree import EXECUTABLE, Files

# What a build writes or rewrites to record the version.
_STAMP = re.compile(r"(?i)[^/]+\.dist-info/.*|.*(version|about|build_?info)\w*\.pyi?")
# A release is sometimes built a few commits away from its tag, as jax 0.4.35 was.
_MOST_DRIFT = 0.1


@dataclass(frozen=True)
class Layout:
    prefix: str
    """The folder of the tree that holds the modules, such as `src/`."""
    roots: frozenset[str]
    stamps: Files
    """Those that the tree lacks."""

    def installed(self, tree: Files) -> Files | None:
        """None for a commit that keeps its modules elsewhere."""
        inside = {path.removeprefix(self.prefix): blob for path, blob in tree.items() if path.startswith(self.prefix)}
        files = {path: blob for path, blob in inside.items() if _root(path) in self.roots}
        return {**self.stamps, **files} if self.roots == set(map(_root, files)) else None


def find_layout(wheel: Files, tree: Files) -> Layout | None:
    """From a wheel and the commit that it was made of. None if the build does more than copy and stamp."""
    copied = {path: blob for path, blob in wheel.items() if not _STAMP.fullmatch(path)}
    if not (sample := max(copied, key=len, default=None)):
        return None
    for prefix in sorted((path.removesuffix(sample) for path in tree if f"/{path}".endswith(f"/{sample}")), key=len):
        differing = sum(not _is_same(blob, tree.get(prefix + path)) for path, blob in copied.items())
        if all(prefix + path in tree for path in copied) and differing <= len(copied) * _MOST_DRIFT:
            stamps = {path: blob for path, blob in wheel.items() if prefix + path not in tree}
            return Layout(prefix, frozenset(map(_root, copied)), stamps)
    return None


def _root(path: str) -> str:
    return path.partition("/")[0]


def _is_same(one: str, other: str | None) -> bool:
    return other is not None and one.removesuffix(EXECUTABLE) == other.removesuffix(EXECUTABLE)

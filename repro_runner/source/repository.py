"""A git repository's branches, tags, history and files. It is only ever read."""

import re
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from classifiers.projects.registry import project_named
from repro_runner.lab import Checkout, SourceError
from repro_runner.source.git import git

_RELEASE = r"(\d{1,8}(?:\.\d{1,8}){1,3}(?:\.post\d{1,3})?)"
PARTIAL = "The repository lacks files of that commit, as a partial clone does. Clone it with no `--filter`."
_BATCH_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Entry:
    """One commit of the history."""

    sha: str
    parents: tuple[str, ...]
    time: datetime
    message: str

    @property
    def day(self) -> date:
        return self.time.date()


@dataclass(frozen=True)
class Named:
    """A branch or a tag."""

    name: str
    sha: str


class Repository:
    """Threads may share it. Any use may raise SourceError, and the first may take as long as a fetch."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._found: Path | SourceError | None = None
        self._one_fetch = threading.Lock()

    def folder(self) -> Path:
        """The git directory."""
        with self._one_fetch:
            if self._found is None:
                try:
                    path = self._checkout().absolute()
                    self._found = path / ".git" if (path / ".git").exists() else path
                except SourceError as error:
                    self._found = error
        if isinstance(self._found, SourceError):
            raise self._found
        return self._found

    def resolve(self, name: str) -> str | None:
        """The commit of that name. A clone knows most branches only as its origin's."""
        if not name.isprintable():
            return None
        asked = "".join(f"{prefix}{name}^{{commit}}\n" for prefix in ("", "refs/remotes/origin/"))
        answers = self._text("cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
        return next((line for line in answers if " " not in line), None)

    @cached_property
    def default_branch(self) -> Named:
        """A working tree's HEAD is whatever its owner is working on, so there it is the last resort."""
        usual = [self._target("refs/remotes/origin/HEAD", "refs/remotes/origin/"), "main", "master"]
        head = self._target("HEAD", "refs/heads/")
        for name in filter(None, [*usual, head] if self.folder().name == ".git" else [head, *usual]):
            if sha := self.resolve(f"refs/heads/{name}") or self.resolve(f"refs/remotes/origin/{name}"):
                return Named(name, sha)
        if sha := self.resolve("HEAD"):
            return Named("HEAD", sha)
        raise SourceError("The repository has no commit.")

    def releases(self, package: str) -> dict[Version, Named]:
        """The tags of its final releases, in version order. One repository may tag several packages."""
        project = project_named(package)
        own = "[-_.]".join(map(re.escape, project.name.split("-")))
        forms = (
            rf"(?:(?:{own}|release|rel|version)[-_/@]?)?v?{_RELEASE}",
            re.escape(project.tag).replace(r"\{\}", _RELEASE),
        )
        found = {
            Version(match[1]): tag
            for form in forms
            for tag in self._tags
            if (match := re.fullmatch(form, tag.name, re.IGNORECASE | re.ASCII))
        }
        return dict(sorted(found.items(), key=lambda each: each[0]))

    def entry(self, sha: str) -> Entry:
        return self.entries("--no-walk", sha)[0]

    def entries(self, *selection: str) -> list[Entry]:
        """`selection` is rev-list's."""
        records = self._text("rev-list", "--format=%x00%H%n%P%n%ct%n%B%x00", *selection, "--").split("\0")[1::2]
        return [
            Entry(sha, tuple(parents.split()), datetime.fromtimestamp(min(int(time or 0), 2**35), UTC), message.strip())
            for sha, parents, time, message in (record.split("\n", 3) for record in records)
        ]

    def line(self, old: str | None, new: str) -> list[str]:
        """The first parents of `new`, oldest first, from the last one that `old` has."""
        rows = self._text("rev-list", "--first-parent", "--parents", new, *([f"^{old}"] if old else []), "--")
        commits = [row.split() for row in reversed(rows.splitlines())]
        return [*commits[0][1:2], *(row[0] for row in commits)] if commits else [new]

    def tags_within(self, sha: str) -> set[str]:
        return set(self._text("for-each-ref", "--format=%(refname:strip=2)", f"--merged={sha}", "refs/tags").split())

    def contains(self, tip: str, sha: str) -> bool:
        return not self._text("rev-list", "--max-count=1", sha, f"^{tip}", "--")

    @property
    def is_shallow(self) -> bool:
        return self._text("rev-parse", "--is-shallow-repository") == "true"

    def listing(self, sha: str) -> Iterator[tuple[str, str, str]]:
        """The mode, blob and path of each file and link."""
        for row in self._text("ls-tree", "-r", "-z", "--full-tree", sha).split("\0")[:-1]:
            details, _, path = row.partition("\t")
            mode, kind, blob = details.split()
            if kind == "blob":
                yield mode, blob, path

    def read(self, sha: str, path: str) -> str | None:
        """A small text file of a commit."""
        blobs = self.contents([f"{sha}:{path}"], 2**20) if path.isprintable() else ()
        return next((content.decode(errors="replace") for _, content in blobs), None)

    def contents(self, names: Collection[str], most_bytes: int) -> Iterator[tuple[str, bytes]]:
        """Each of these blobs that the repository has."""
        try:
            rows = self._text("cat-file", "--batch-check", stdin="\n".join(names)).splitlines() if names else ()
        except SourceError as error:
            raise SourceError(PARTIAL) if any(self.folder().glob("objects/pack/*.promisor")) else error from None
        sizes = {row[0]: int(row[2]) for row in map(str.split, rows) if len(row) == 3 and row[1] == "blob"}
        if sum(sizes.values()) > most_bytes:
            raise SourceError(f"The files to be read from the repository exceed {most_bytes >> 20} MB.")
        batches: dict[int, list[str]] = {}
        total = 0
        for blob, size in sizes.items():
            batches.setdefault((total := total + size) // _BATCH_BYTES, []).append(blob)
        for batch in batches.values():
            output, start = git(self.folder(), "cat-file", "--batch=", stdin="\n".join(batch).encode()), 1
            for blob in batch:
                yield blob, output[start : start + sizes[blob]]
                start += sizes[blob] + 2

    @cached_property
    def _tags(self) -> list[Named]:
        rows = self._text("for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags")
        return [Named(row[0], row[-1]) for row in map(str.split, rows.splitlines())]

    def _target(self, ref: str, prefix: str) -> str | None:
        folder = self.folder()
        with suppress(SourceError):
            return git(folder, "symbolic-ref", ref).decode(errors="replace").strip().removeprefix(prefix)
        return None

    def _text(self, *arguments: str, stdin: str = "") -> str:
        return git(self.folder(), *arguments, stdin=stdin.encode()).decode(errors="replace").removesuffix("\n")

"""Puts a commit's files in front of an environment, with bytecode that is shared between commits by content."""

import tempfile
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from repro_runner.environments.smoke import LIMITS
from repro_runner.lab import RunRequest, Runtime
from repro_runner.locks import Lock
from repro_runner.sandbox.inside.capture import OUTBOX
from repro_runner.sandbox.sandbox import Sandbox
from repro_runner.source.store import Store
from repro_runner.source.tree import Files

# The name makes a traceback read like a release's.
MOUNT = Path("/project/site-packages")
_BLOBS = Path("/blobs")
_PARTS, _FEW = 2, 150
_COMPILE = """
import py_compile
for source, name in {names!r}:
    try:
        py_compile.compile(
            "{blobs}/" + source, "{outbox}/" + name, doraise=True,
            invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
        )
    except py_compile.PyCompileError:
        pass
"""


class Overlay:
    def __init__(self, store: Store, sandbox: Sandbox, files: Files, beneath: Runtime, python: str) -> None:
        """`python` is the version of the interpreter."""
        self._store, self._sandbox, self._files = store, sandbox, files
        self._tag = f"cpython-3{python.split('.')[1]}"
        imported, beneath = beneath.imported, beneath.beneath or beneath
        self._beneath = beneath
        self._folder = store.lay_out(files)
        self.runtime = replace(
            beneath.with_mount(MOUNT, self._folder.path),
            package_folders=(self._folder.path, *beneath.package_folders),
            python_path=(MOUNT, *beneath.python_path),
            lease=self._folder,
            beneath=beneath,
            imported=imported,
        )

    def compile(self, modules: Collection[str]) -> None:
        """The project's code never runs where bytecode is made, or one commit could plant code in another."""
        stems = (name.replace(".", "/") for name in modules)
        paths = [path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self._files]
        names = {path: f"{self._files[path]}.{self._tag}.pyc" for path in paths}
        sources = {name: self._files[path] for path, name in names.items()}
        if lacking := self._store.lacking(sources):
            self._share_the_work({name: sources[name] for name in lacking})
            lacking = self._store.lacking(lacking)
        self._store.lay_out(
            {self._cached(path): name for path, name in names.items() if name not in lacking}, self._folder
        )

    def _share_the_work(self, sources: dict[str, str]) -> None:
        """Commits that are tried at once lack much the same files, so each takes the part that no other is at."""
        count = _PARTS if len(sources) > _FEW else 1
        parts = {part: [name for name in sources if int(name[0], 16) % count == part] for part in range(count)}
        for waits in (False, True):
            for part in list(parts):
                lock = self._store.folder / f"compiling-{part}-of-{count}"
                with suppress(BlockingIOError), Lock(lock, wait=waits) if count > 1 else nullcontext():
                    if lacking := self._store.lacking(parts.pop(part)):
                        self._compile({sources[name]: name for name in lacking})

    def _compile(self, names: dict[str, str]) -> None:
        script = _COMPILE.format(names=list(names.items()), blobs=_BLOBS, outbox=OUTBOX)
        # The bare interpreter, since a package that the project chose could run code as Python starts.
        runtime = Runtime(self._beneath.interpreter, self._beneath.mounts).with_mount(_BLOBS, self._store.path(""))
        with tempfile.TemporaryDirectory(dir=self._store.folder / "trees") as outbox:
            self._sandbox.run(runtime, RunRequest(script, "cpu", LIMITS), Path(outbox))
            for name in names.values():
                if (file := Path(outbox, name)).is_file():
                    file.replace(self._store.path(name))

    def _cached(self, path: str) -> str:
        return str(Path(path).parent / "__pycache__" / f"{Path(path).stem}.{self._tag}.pyc")

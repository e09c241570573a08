"""One repository's files and bytecode on disk, each kept once by its content and linked into every commit's folder."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from repro_runner.lab import SourceError
from repro_runner.locks import Lock
from repro_runner.source.repository import PARTIAL, Repository
from repro_runner.source.tree import EXECUTABLE, Files


class Folder:
    """Deleted once nothing refers to it."""

    def __init__(self, store: "Store") -> None:
        self.path = Path(tempfile.mkdtemp(dir=store.folder / "trees"))
        self.path.chmod(0o755)
        self._store = store
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Store:
    def __init__(self, root: Path, key: str, quota_bytes: int) -> None:
        """Stores that nobody is using go first, the least recently used before the others, until all fit the quota."""
        (root / "locks").mkdir(parents=True, exist_ok=True)
        _evict(root, quota_bytes)
        self.folder = root / "stores" / hashlib.sha256(key.encode()).hexdigest()[:20]
        self._in_use = Lock(root / "locks" / self.folder.name, shared=True)
        for part in ("blobs", "trees"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        self.folder.touch()

    def path(self, name: str) -> Path:
        return self.folder / "blobs" / name

    def add(self, content: bytes, suffix: str = "") -> str:
        name = blob_id(content) + suffix
        if not self.path(name).exists():
            self.put(name, content)
        return name

    def put(self, name: str, content: bytes) -> None:
        with tempfile.NamedTemporaryFile(dir=self.folder / "trees", buffering=0) as draft, suppress(FileExistsError):
            draft.write(content)
            os.fchmod(draft.fileno(), 0o555 if name.endswith(EXECUTABLE) else 0o444)
            os.link(draft.name, self.path(name))

    def lacking(self, names: Iterable[str]) -> set[str]:
        return set(names).difference(os.listdir(self.folder / "blobs"))  # noqa: PTH208 (thousands of names)

    def fetch(self, repository: Repository, files: Files, most_bytes: int) -> Files:
        """Those that could be had. A clone may leave out large files, and a build seldom misses them."""
        lacking = self.lacking(files.values())
        for blob, content in repository.contents({name.removesuffix(EXECUTABLE) for name in lacking}, most_bytes):
            for name in lacking & {blob, blob + EXECUTABLE}:
                self.put(name, content)
                lacking.remove(name)
        if any(path.endswith(".py") for path, name in files.items() if name in lacking):
            raise SourceError(PARTIAL)
        return {path: name for path, name in files.items() if name not in lacking}

    def lay_out(self, files: Files, folder: Folder | None = None) -> Folder:
        folder, blobs = folder or Folder(self), self.folder / "blobs"
        for parent in {path.rpartition("/")[0] for path in files}:
            (folder.path / parent).mkdir(parents=True, exist_ok=True)
        for path, name in files.items():
            with suppress(FileExistsError):
                os.link(f"{blobs}/{name}", f"{folder.path}/{path}")
        return folder


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _evict(root: Path, quota_bytes: int) -> None:
    with suppress(BlockingIOError), Lock(root / "locks" / "eviction", wait=False):
        stores = sorted(root.glob("stores/*"), key=lambda store: store.stat().st_mtime)
        sizes = {store: sum(blob.stat().st_size for blob in store.glob("blobs/*")) for store in stores}
        used = sum(sizes.values())
        for store in stores:
            with suppress(BlockingIOError), Lock(root / "locks" / store.name, wait=False):
                if used > quota_bytes:
                    # Its records go first, so that a store which is half gone promises nothing.
                    shutil.rmtree(store / "records", ignore_errors=True)
                    shutil.rmtree(store, ignore_errors=True)
                    used -= sizes[store]
                else:
                    for debris in store.glob("trees/*"):
                        shutil.rmtree(debris, ignore_errors=True)

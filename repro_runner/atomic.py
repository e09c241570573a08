"""Writes a file so that it appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft that only its owner can read, which takes the place of `path` if the block ends well."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        yield Path(draft)
        os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        os.close(descriptor)
        Path(draft).unlink(missing_ok=True)

"""Bytecode for the modules that a smoke test imports. Without it, importing jax takes three times as long.

Python checks bytecode against its source's size and time, so a borrowed file that does not fit is only ignored.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def site_packages(venv: Path) -> Path | None:
    return next(venv.glob("lib/python3.*/site-packages"), None)


def adopt_bytecode(outbox: Path, destination: Path) -> None:
    """Moves in what the smoke test compiled. It never writes to the environment itself."""
    for folder, _, names in os.walk(outbox):
        target = destination / Path(folder).relative_to(outbox)
        if target.resolve().is_relative_to(destination.resolve()):
            target.mkdir(exist_ok=True)
            for file in (Path(folder, name) for name in names):
                if file.match("*.cpython-*.pyc"):
                    file.replace(target / file.name)


def borrow_bytecode(venv: Path, neighbours: Iterable[Path]) -> None:
    """Links in the bytecode of each package that another environment has at the same version."""
    if not (ours := site_packages(venv)):
        return
    missing = {record.parent.name: record for record in ours.glob("*.dist-info/RECORD")}
    for neighbour in neighbours:
        theirs = neighbour / venv.name / ours.relative_to(venv)
        for name in [name for name in missing if (theirs / name).exists()]:
            sources = (line.partition(",")[0] for line in missing[name].read_text().splitlines())
            folders = {source.rpartition("/")[0] for source in sources if source.endswith(".py") and ".." not in source}
            if sum(_link_all(theirs / folder, ours / folder) for folder in folders if folder):
                del missing[name]


def _link_all(source: Path, target: Path) -> bool:
    # The neighbour may be evicted meanwhile.
    with suppress(OSError):
        files = list((source / "__pycache__").iterdir())
        (target / "__pycache__").mkdir(exist_ok=True)
        for file in files:
            (target / "__pycache__" / file.name).hardlink_to(file)
        return True
    return False

"""Whether installed or unpacked files are all there, by their number and size. Hashing them would take seconds."""

import csv
import os
from pathlib import Path


def inventory(venv: Path) -> list[int]:
    """How many files, and how many bytes. Bytecode is left out, since more of it arrives later."""
    count = size = 0
    folders = [str(venv)]
    try:
        while folders:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                    elif entry.name != "__pycache__":
                        folders.append(entry.path)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [count, size]


def matches_record(dist_info: Path) -> bool:
    """Whether every file that the wheel's RECORD lists is beside it, at its size."""
    try:
        with (dist_info / "RECORD").open(newline="", encoding="utf-8") as record:
            rows = [row for row in csv.reader(record) if len(row) == 3]
        return bool(rows) and all(size in ("", str((dist_info.parent / name).stat().st_size)) for name, _, size in rows)
    except (OSError, ValueError, csv.Error):
        return False

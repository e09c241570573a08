"""The CPython interpreters that environments can be built on."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.environments.uv import Uv
from repro_runner.locks import Lock

# The sandbox's supervisor runs on the environment's own Python.
OLDEST_MINOR = 7
RETRY_DOWNLOAD_SECONDS = 3600
PROBE = """
import ctypes, sys, sysconfig
assert sys.implementation.name == "cpython" and sys.version_info.releaselevel == "final"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
print(sys.version_info.minor, sys.version_info.micro, sys.base_prefix)
"""
# Not the whole prefix, which can be ~/.local or a checkout.
PREFIX_PARTS = ("bin", "lib", "lib64", "include", "pyvenv.cfg")


@dataclass(frozen=True)
class Interpreter:
    minor: int
    micro: int
    path: Path
    prefix: Path

    @property
    def version(self) -> str:
        return f"3.{self.minor}.{self.micro}"


def prefix_mounts(*prefixes: Path) -> dict[Path, Path]:
    parts = (prefix / part for prefix in prefixes for part in PREFIX_PARTS)
    return {path: path for path in parts if path.exists()}


def linked_prefixes(python: Path) -> list[Path]:
    """The prefix of each link on the way to the real program. uv reaches its own Pythons through one."""
    prefixes = []
    while python.is_symlink():
        python = Path(os.path.normpath(python.parent / python.readlink()))
        if python.parent.name == "bin":
            prefixes.append(python.parent.parent)
    return prefixes


class Interpreters:
    def __init__(self, folder: Path, uv: Uv) -> None:
        self._folder = folder
        self._uv = uv

    def installed(self) -> list[Interpreter]:
        """Newest first."""
        found = filter(None, map(self._describe, dict.fromkeys(self._programs())))
        return sorted(found, key=lambda python: (python.minor, python.micro), reverse=True)

    def one_of_each_minor(self, wanted: tuple[int, int | None] | None = None) -> list[Interpreter]:
        """The newest of each, or the `wanted` minor and micro version where that is installed."""
        ranked = sorted(self.installed(), key=lambda python: (python.minor, python.micro) != wanted)
        return list({python.minor: python for python in reversed(ranked)}.values())

    def download(self, minor: int) -> None:
        """A closed network refuses this, so a failure is remembered and is no error."""
        self._folder.mkdir(parents=True, exist_ok=True)
        tried = self._folder / f"tried-3.{minor}.json"
        with Lock(self._folder / "download.lock"):
            is_due = read_record(tried, RETRY_DOWNLOAD_SECONDS) is None
            if is_due and not self._uv.download_python(minor, self._folder / "downloaded"):
                write_record(tried, "failed")

    def _programs(self) -> Iterator[Path]:
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        uvs = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv" / "python")
        folders = [Path(sys.base_prefix, "bin"), *map(Path, os.get_exec_path())]
        for root in (pyenv / "versions", uvs, self._folder / "downloaded"):
            folders += sorted(root.glob("*/bin"))
        for folder in folders:
            # A shim is a script that picks an interpreter by the current folder.
            if folder.is_absolute() and folder.name != "shims" and os.access(folder, os.R_OK):
                for program in folder.glob("python3.*"):
                    named = re.fullmatch(r"python3\.(\d+)", program.name)
                    if named and int(named[1]) >= OLDEST_MINOR and program.exists():
                        yield program.resolve()

    def _describe(self, program: Path) -> Interpreter | None:
        record = self._folder / f"{digest(program, program.stat().st_mtime)}.json"
        if (answer := read_record(record)) is None:
            try:
                command = [str(program), "-I", "-S", "-c", PROBE]
                answer = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout
            except (OSError, subprocess.TimeoutExpired):
                return None
            write_record(record, answer)
        if len(words := answer.strip().split(" ", 2)) < 3:
            return None
        return Interpreter(int(words[0]), int(words[1]), program, Path(words[2]))

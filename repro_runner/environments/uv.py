"""Every call to uv. It resolves and unpacks wheels, and so runs no code of any package."""

import logging
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path

from repro_runner.environments.index import Index
from repro_runner.lab import DISK_ERRORS, BuildError, NoIndexError
from repro_runner.locks import Lock

log = logging.getLogger(__name__)

# A CUDA stack is several gigabytes.
INSTALL_SECONDS = 1800
# Any other of uv's variables could change what is installed, or from where.
KEPT_VARIABLES = ("UV_HTTP_", "UV_CONCURRENT_", "UV_SYSTEM_CERTS", "UV_NATIVE_TLS", "UV_PYTHON_")
_FOUND_NOTHING = re.compile(r"not found in the package registry|no versions? of")
# What would be the same on another day. Any other failure of uv's is taken for the index's.
_UNUSABLE_WHEEL = re.compile(r"The wheel is invalid|Failed to install|\(40[34] |\(410 |metadata (name|version)")


class UvError(BuildError):
    pass


class ConflictError(UvError):
    """No set of wheels meets the requirements."""


class Uv:
    def __init__(self, cache: Path, index: Index, nightly_url: str | None = None) -> None:
        self.cache = cache
        self._index = index
        self._nightly_url = nightly_url

    def with_nightlies(self, url: str) -> "Uv":
        """A package that this index has comes from it alone."""
        return Uv(self.cache, self._index, url)

    def resolve(
        self,
        python: Path,
        version: str,
        requirements: Iterable[str],
        until: date | None,
        later: Mapping[str, date | None],
    ) -> dict[str, str]:
        """Each package's version, from uploads up to a day. `later` gives some packages another day, or none."""
        if self._index.url == "none":
            raise NoIndexError("This runner is set to use no package index.")
        arguments = ["pip", "compile", "-", "--python", str(python), "--python-version", version]
        arguments += ["--only-binary", ":all:", "--no-header", "--no-annotate"]
        if until:
            arguments += ["--exclude-newer", _end_of(until)]
            for name, day in later.items():
                arguments += ["--exclude-newer-package", f"{name}={_end_of(day) if day else 'false'}"]
        lines = self._call(arguments, stdin="\n".join(requirements)).splitlines()
        return {name: version for name, _, version in (line.partition("==") for line in lines) if version}

    def install(self, python: Path, versions: Mapping[str, str], folder: Path, lock: Lock) -> None:
        # uv inherits the lock, so that if we are killed nobody builds here until it too has ended.
        held = [lock.descriptor]
        self._call(["venv", "--no-project", "--relocatable", "--python", str(python), str(folder)], keep=held)
        if versions:
            arguments = ["pip", "install", "--python", str(folder / "bin" / "python"), "--link-mode", "hardlink"]
            pins = [f"{name}=={version}" for name, version in versions.items()]
            self._call([*arguments, "--only-binary", ":all:", "--no-deps", *pins], keep=held)

    def download_python(self, minor: int, folder: Path) -> bool:
        arguments = ["python", "install", "--no-bin", "--compile-bytecode", "--install-dir", str(folder), f"3.{minor}"]
        return self._run(arguments).returncode == 0

    def _call(self, arguments: Sequence[str], *, stdin: str = "", keep: Sequence[int] = ()) -> str:
        done = self._run(arguments, stdin, keep)
        if done.returncode == 0:
            return done.stdout
        complaint = " ".join(done.stderr.split())
        if "No solution found" in complaint:
            if _FOUND_NOTHING.search(complaint):
                self._index.require_up()
            reason = complaint[complaint.find("Because") :].partition(" hint:")[0]
            raise ConflictError(_without_addresses(reason)[:400])
        # uv's words name the mirror, with any token in its path, and this machine's folders.
        log.warning("uv failed: %s", _without_addresses(complaint[max(complaint.find("error:"), 0) :])[:1000])
        if self._nightly_url:
            self._index.require_up()
        if self._nightly_url or (_UNUSABLE_WHEEL.search(complaint) and self._index.delivers_files()):
            raise UvError("The index has no usable wheel of one of its packages.")
        raise self._index.outage("The package index did not deliver a file.")

    def _run(
        self, arguments: Sequence[str], stdin: str = "", keep: Sequence[int] = ()
    ) -> subprocess.CompletedProcess[str]:
        from uv import find_uv_bin

        variables = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(KEPT_VARIABLES) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "TRIAGE_"))
        }
        if self._index.url:
            variables["UV_DEFAULT_INDEX"] = self._index.url
        if self._nightly_url:
            variables["UV_INDEX"] = self._nightly_url
        command = [find_uv_bin(), "--no-config", "--color", "never", "--cache-dir", str(self.cache), *arguments]
        try:
            done = subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                text=True,
                cwd="/",
                env=variables,
                pass_fds=keep,
                timeout=INSTALL_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"It did not finish within {INSTALL_SECONDS} seconds.")
        if done.returncode and (number := next((it for it in DISK_ERRORS if f"(os error {it})" in done.stderr), 0)):
            raise OSError(number, os.strerror(number), str(self.cache))
        return done


def _without_addresses(text: str) -> str:
    return re.sub(r"\w+://\S+", "(the index)", text)


def _end_of(day: date) -> str:
    return f"{day + timedelta(days=1)}T00:00:00Z"

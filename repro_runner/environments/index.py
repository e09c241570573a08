"""Which releases the package index has wheels of, for this machine."""

import platform
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, date
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.lab import MachineError, NoIndexError, Release

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

FRESH_SECONDS = 600
RETRY_SECONDS = 30
CONNECT_AND_READ_SECONDS = (3, 20)
# An index without these is down, whatever status it answers with. The smaller page is asked for first.
STAPLES = ("pip", "numpy")


@dataclass(frozen=True)
class Wheels:
    """One release's wheels."""

    version: str
    first_upload: str
    requires_python: str | None
    yanked: bool
    tags: list[str]
    """Interpreter and ABI, as in `cp312-abi3`."""

    @property
    def released(self) -> date:
        return date.fromisoformat(self.first_upload)

    def as_release(self) -> Release:
        return Release(self.version, self.released, self.requires_python, self.yanked)

    def supports(self, minor: int) -> bool:
        fitting = {"py3-none", f"py3{minor}-none", f"cp3{minor}-none", f"cp3{minor}-cp3{minor}"}
        fitting.add(f"cp3{minor}-cp3{minor}m")  # Until 3.7.
        fitting.update(f"cp3{older}-abi3" for older in range(minor + 1))
        try:
            return not fitting.isdisjoint(self.tags) and f"3.{minor}.99" in SpecifierSet(self.requires_python or "")
        except InvalidSpecifier:
            return not fitting.isdisjoint(self.tags)


class Index:
    def __init__(self, url: str | None, folder: Path, *, is_awaited: bool = False) -> None:
        """`is_awaited`: an outage is a MachineError, for a job that can wait for its end."""
        self.url = url
        self._is_awaited = is_awaited
        self._folder = folder / digest(url, platform.machine())
        self._outage: tuple[float, str] | None = None

    def wheels(self, package: str, as_of: date | None, oldest: str = "0") -> list[Wheels]:
        """Final releases, in version order. Raises NoIndexError."""
        path = self._folder / f"{package}.json"
        rows = read_record(path, FRESH_SECONDS)
        if rows is None:
            rows = [asdict(release) for release in _group(self.fetch(package))]
            write_record(path, rows)
        releases = (Wheels(**row) for row in rows if Version(row["version"]) >= Version(oldest))
        return [release for release in releases if as_of is None or release.released <= as_of]

    def fetch(self, package: str) -> "list[DistributionPackage]":
        if not self._is_relied_on and (cause := self.outage_since(time.monotonic() - RETRY_SECONDS)):
            raise NoIndexError(cause)
        if not (files := self._page(package)):
            self.require_up(known_to_lack=package)
        return files

    def require_up(self, known_to_lack: str = "") -> "DistributionPackage":
        """Tells an index that lacks something from one that has nothing just now. Returns a file that it lists."""
        known = (path.stem for path in self._folder.glob("*.json") if read_record(path))
        witnesses = () if known_to_lack in STAPLES else chain(STAPLES, islice(known, 3))
        if not (files := next(filter(None, map(self._page, witnesses)), None)):
            raise self.outage("The package index answers, but with no packages.")
        return files[0]

    def delivers_files(self) -> bool:
        """They often come from another host than its pages do."""
        import requests

        url = self.require_up().url
        with (
            suppress(requests.RequestException),
            requests.get(url, stream=True, timeout=CONNECT_AND_READ_SECONDS) as got,
        ):
            return got.ok
        return False

    def outage(self, cause: str) -> MachineError | NoIndexError:
        """`cause` may be published, and so names no address."""
        self._outage = (time.monotonic(), cause)
        return MachineError(cause) if self._is_relied_on else NoIndexError(cause)

    def outage_since(self, moment: float) -> str | None:
        return self._outage[1] if self._outage and self._outage[0] >= moment else None

    @property
    def _is_relied_on(self) -> bool:
        """A default index that has never answered is a closed network, and no outage."""
        return self._is_awaited and bool(self.url or self._folder.exists())

    def _page(self, package: str) -> "list[DistributionPackage]":
        if self.url == "none":
            raise NoIndexError("This runner is set to use no package index.")
        import pypi_simple
        import requests

        try:
            # Upload times are only in JSON.
            with pypi_simple.PyPISimple(
                self.url or pypi_simple.PYPI_SIMPLE_ENDPOINT, accept=pypi_simple.ACCEPT_JSON_PREFERRED
            ) as client:
                files = client.get_project_page(package, timeout=CONNECT_AND_READ_SECONDS).packages
        except pypi_simple.NoSuchProjectError:
            return []
        except (requests.RequestException, ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
            # The error's own text holds the address, which may hold a password.
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise self.outage(f"The package index cannot be read ({status or type(error).__name__}).") from None
        if files and not any(file.upload_time for file in files):
            raise self.outage("The package index gives no upload times (PEP 700): it is down, or too old a mirror.")
        return files


def _group(files: "Iterable[DistributionPackage]") -> list[Wheels]:
    usable: defaultdict[Version, list[tuple[DistributionPackage, list[str]]]] = defaultdict(list)
    uploads: defaultdict[str | None, list[date]] = defaultdict(list)
    for file in files:
        if not file.upload_time:
            continue
        uploads[file.version].append(file.upload_time.astimezone(UTC).date())
        try:
            _, version, _, tags = parse_wheel_filename(file.filename)
        except InvalidWheelFilename:
            continue
        fitting = [f"{tag.interpreter}-{tag.abi}" for tag in tags if _runs_here(tag.platform)]
        if fitting and not version.is_prerelease and not version.local:
            usable[version].append((file, fitting))
    return [
        Wheels(
            version=str(version),
            first_upload=min(uploads[wheels[0][0].version]).isoformat(),
            requires_python=wheels[0][0].requires_python,
            yanked=all(file.is_yanked for file, _ in wheels),
            tags=sorted({tag for _, tags in wheels for tag in tags}),
        )
        for version, wheels in sorted(usable.items())
    ]


def _runs_here(tag: str) -> bool:
    return tag == "any" or (tag.startswith(("manylinux", "linux")) and tag.endswith(platform.machine()))

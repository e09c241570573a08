"""What a build made: a stranger's archive, read within limits and never installed by a tool."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from classifiers.projects.registry import normalise
from repro_runner.lab import BuildError
from repro_runner.source.store import Store
from repro_runner.source.tree import EXECUTABLE, MOST_FILES, Files, is_plain

_LIBRARY_DATA = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    requires_python: str
    requires: list[str]
    extras: list[str]
    files: Files

    def runs_on(self, python: str) -> bool:
        return python in SpecifierSet(self.requires_python)

    def accepts(self, versions: Mapping[str, str]) -> bool:
        return self.runs_on(versions["python"]) and are_met(self.requires, versions)

    def write_stub(self, folder: Path) -> Path:
        """A wheel of nothing but the checked requirements, for the resolver to read on the host."""
        stem = f"{self.name.replace('-', '_')}-{self.version}"
        metadata = ["Metadata-Version: 2.1", f"Name: {self.name}", f"Version: {self.version}"]
        metadata += [f"Provides-Extra: {extra}" for extra in self.extras]
        metadata += [f"Requires-Dist: {each}" for each in self.requires]
        with zipfile.ZipFile(path := folder / f"{stem}-py3-none-any.whl", "w") as stub:
            stub.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata))
        return path


def applying(requires: Iterable[str], python: str) -> list[Requirement]:
    """Those that hold for this Python, with no extra."""
    facts = {"python_version": python.rpartition(".")[0], "python_full_version": python, "extra": ""}
    return [each for each in map(Requirement, requires) if not each.marker or each.marker.evaluate(facts)]


def are_met(requires: Iterable[str], versions: Mapping[str, str]) -> bool:
    return all(
        (version := versions.get(normalise(each.name))) and each.specifier.contains(version, prereleases=True)
        for each in applying(requires, versions["python"])
    )


def read_wheel(folder: Path, store: Store, most_bytes: int) -> Wheel:
    try:
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            members = [each for each in wheel.infolist() if is_plain(each.filename)]
            if len(members) > MOST_FILES or sum(each.file_size for each in members) > most_bytes:
                raise BuildError(f"Its wheel holds more than {most_bytes >> 20} MB, or too many files.")
            files = {
                _LIBRARY_DATA.sub("", each.filename): store.add(
                    wheel.read(each), EXECUTABLE if each.external_attr >> 16 & 0o100 else ""
                )
                for each in members
            }
            metadata = BytesHeaderParser().parsebytes(wheel.read(next(filter(_METADATA.fullmatch, files))))
        requires = map(str, metadata.get_all("Requires-Dist", []))
        extras = (normalise(str(each)) for each in metadata.get_all("Provides-Extra", []))
        return Wheel(
            name=normalise(Requirement(str(metadata["Name"])).name),
            version=Version(str(metadata["Version"])).public,
            requires_python=str(SpecifierSet(str(metadata.get("Requires-Python", "")))),
            requires=checked_requirements(requires),
            extras=[each for each in extras if re.fullmatch(r"[a-z0-9-]+", each)],
            files=files,
        )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, StopIteration, ValueError):
        raise BuildError("Its build made no valid wheel.") from None


def checked_requirements(lines: Iterable[str]) -> list[str]:
    """Names and versions only: the resolver runs on the host, and would follow an address. Raises ValueError."""
    requirements = [Requirement(line) for line in lines]
    if outside := [each.name for each in requirements if each.url and "extra" not in str(each.marker)]:
        raise BuildError(f"It needs {outside[0][:40]} from an address, and only wheels from the index are installed.")
    return [str(each) for each in requirements if not each.url]

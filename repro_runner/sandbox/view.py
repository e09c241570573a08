"""What a script sees of the host, as bubblewrap's arguments: files, devices and variables."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from classifiers.projects.registry import gathered
from classifiers.repro.variables import allowed_variables
from repro_runner.lab import RunRequest, Runtime
from repro_runner.sandbox.gpus import Card, cached_driver_folders, driver_folders, library_path
from repro_runner.sandbox.inside.capture import LOADER_LOG

HERE = Path(__file__).parent
TOOLS = Path("/sandbox")

# Compilers are here because torch.compile and Triton call them. /usr/src, /usr/local and the rest of /etc are not.
SYSTEM = (
    *("usr/bin", "usr/lib", "usr/lib64", "usr/libexec", "usr/include", "usr/share/zoneinfo"),
    *("bin", "lib", "lib64", "etc/ld.so.cache", "etc/alternatives"),
    *("sys/devices/system/cpu", "sys/devices/system/node"),
)
# Triton and ctypes ask it where a library is. On Ubuntu it is a script that starts `ldconfig.real`.
LDCONFIG = ("sbin/ldconfig*",)
GPU_SYSTEM = ("sys/bus/pci", "sys/devices/pci*", "sys/devices/system/memory", "sys/module/nvidia*")
TOOLKITS = ("usr/local/cuda*", "opt/cuda")
VARIABLES = {
    "HOME": "/tmp",
    "USER": "repro",
    "LANG": "C.UTF-8",
    "COMPILER_PATH": str(TOOLS / "inside" / "linker"),
    "PYTHONUNBUFFERED": "1",
    "PYTHONNOUSERSITE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


@dataclass(frozen=True)
class View:
    runtime: Runtime
    request: RunRequest
    cards: Sequence[Card]
    private: Sequence[Path]
    """Host folders that stay hidden even where they lie inside something that is shown."""

    def arguments(self, can_size: bool) -> list[str]:
        # The supervisor enforces the disk limit. This only backs it up, so that a script never sees a full disk.
        limits = self.request.limits
        size = ["--size", str((limits.disk_mb + limits.memory_mb) << 20)] if can_size else []
        words: list[str | Path] = ["--proc", "/proc", "--dev", "/dev"]
        words += [*size, "--tmpfs", "/dev/shm", *size, "--tmpfs", "/tmp"]
        mounts = self._mounts()
        for inside, host in mounts.items():
            words += ["--symlink", host.readlink(), inside] if _is_usr_link(host) else ["--ro-bind", host, inside]
        for node in dict.fromkeys(node for card in self.cards for node in card.device_nodes()):
            words += ["--dev-bind", node, node]
        for inside, is_folder in dict(self._hidden(mounts)).items():
            words += ["--tmpfs", inside, "--remount-ro", inside] if is_folder else ["--ro-bind", os.devnull, inside]
        return [*map(str, words), "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]

    def variables(self) -> dict[str, str]:
        python_path = list(self.runtime.python_path)
        programs = [self.runtime.python.parent, Path("/usr/bin"), Path("/bin")]
        theirs = allowed_variables(self.request.variables)
        ours = VARIABLES | {"PYTHONPYCACHEPREFIX": str(self.runtime.bytecode or "")}
        if self.cards:
            python_path.append(TOOLS / "inside" / "hooks")
            programs += [toolkit / "bin" for toolkit in self._toolkits()]
            ours["CUDA_VISIBLE_DEVICES"] = ",".join(card.uuid for card in self.cards)
        else:
            # A GPU reporter's choice would break the control run on the CPU.
            theirs = {name: value for name, value in theirs.items() if name not in gathered("device_variables")}
        ours |= {"PATH": _joined(programs), "PYTHONPATH": _joined(python_path)}
        ours["LD_LIBRARY_PATH"] = _joined([*self._package_library_folders(), *self._host_library_path()])
        if self.request.traces_libraries:
            ours |= {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": LOADER_LOG}
        return {name: value for name, value in ours.items() if value} | theirs

    def _package_library_folders(self) -> Iterator[Path]:
        for folder in self.runtime.package_folders if self.request.library_folders else ():
            found = (path for pattern in self.request.library_folders for path in sorted(folder.glob(pattern)))
            for path in filter(Path.is_dir, found):
                mounts = self.runtime.mounts.items()
                yield next(inside / path.relative_to(host) for inside, host in mounts if path.is_relative_to(host))

    def _host_library_path(self) -> list[Path]:
        """The variable outranks a wheel's own folders, and a system's driver lies beside that system's cuDNN."""
        folders = self._library_folders() if self.cards else []
        return [folder for folder in folders if folder.resolve() not in map(Path.resolve, cached_driver_folders())]

    def _library_folders(self) -> list[Path]:
        folders = dict.fromkeys([*(library_path() if self.runtime.host_cuda else ()), *driver_folders()])
        return [folder for folder in folders if not any(path.is_relative_to(folder) for path in self.private)]

    def _toolkits(self) -> list[Path]:
        return _matching(TOOLKITS) if self.runtime.host_cuda else []

    def _mounts(self) -> dict[Path, Path]:
        shown = [Path("/", name) for name in SYSTEM if Path("/", name).exists()] + _matching(LDCONFIG)
        if self.cards:
            libraries = self._library_folders()
            shown += [*_matching(GPU_SYSTEM), *self._toolkits(), *libraries]
            shown += [(folder / "libcuda.so.1").resolve().parent for folder in driver_folders() if folder in libraries]
        mounts = {path: path for path in shown} | dict(self.runtime.mounts)
        mounts |= {Path("/etc", file.name): file for file in (HERE / "etc").iterdir()}
        mounts[TOOLS / "inside"] = HERE / "inside"
        return {inside: mounts[inside] for inside in sorted(mounts) if mounts.keys().isdisjoint(inside.parents)}

    def _hidden(self, mounts: Mapping[Path, Path]) -> Iterator[tuple[Path, bool]]:
        """Paths in the sandbox to cover, and whether each is a folder."""
        yield from ((file, False) for file in _files_for_root())
        unwanted = list(self.private)
        if not self.cards:
            folders = self.runtime.package_folders
            unwanted += [
                path for folder in folders for pattern in self.runtime.gpu_only for path in folder.glob(pattern)
            ]
        if self.request.masked_libraries:
            unwanted += _libraries(mounts.values(), self.request.masked_libraries)
        real = {inside: host.resolve() for inside, host in mounts.items() if not _is_usr_link(host)}
        for path in map(Path.resolve, unwanted):
            for inside, host in real.items():
                if path != host and path.is_relative_to(host) and path.exists():
                    yield inside / path.relative_to(host), path.is_dir()


def _is_usr_link(path: Path) -> bool:
    """Such as /lib, where it leads to /usr/lib. It stays a link, so that a masked library has one path."""
    return path.parent == Path("/") and path.is_symlink()


def _matching(patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(Path("/").glob(pattern)) if path.exists()]


def _joined(paths: Iterable[Path]) -> str:
    return ":".join(map(str, paths))


def _libraries(roots: Iterable[Path], patterns: Sequence[str]) -> list[Path]:
    return [
        Path(folder, name)
        for root in {root.resolve() for root in roots if not root.is_relative_to("/sys")}
        for folder, _, names in os.walk(root)
        for name in names
        if ".so" in name and any(fnmatch(name, pattern) for pattern in patterns)
    ]


@cache
def _files_for_root() -> tuple[Path, ...]:
    """Under a runner that is root, the script would own these, though it has no capabilities."""
    if os.geteuid() != 0:
        return ()
    found = []
    for path in Path("/proc").iterdir():
        with suppress(OSError):
            mode = path.lstat().st_mode
            if stat.S_ISREG(mode) and (mode & stat.S_IWUSR or not mode & stat.S_IROTH):
                found.append(path)
    return tuple(found)

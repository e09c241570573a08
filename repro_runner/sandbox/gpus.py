"""This machine's NVIDIA GPUs: what they are, what a sandbox needs to reach one, and whose turn it is."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from repro_runner.lab import Gpu
from repro_runner.locks import Lock

# Not under TRIAGE_HOME or TMPDIR, since runners that share neither can share a GPU.
LOCK_FOLDER = Path("/tmp")
CONTAINER_DRIVER = Path("/usr/local/nvidia")
WSL_DEVICE = Path("/dev/dxg")


@dataclass(frozen=True)
class Card:
    gpu: Gpu
    uuid: str
    obstacle: str | None = None
    """Why a sandbox cannot be given it."""

    def device_nodes(self) -> list[Path]:
        minor = "[0-9]*"
        for report in Path("/proc/driver/nvidia/gpus").glob("*/information"):
            text = report.read_text()
            if self.uuid in text and (found := re.search(r"Device Minor:\s*(\d+)", text)):
                minor = found[1]
        patterns = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", f"nvidia{minor}")
        return [node for pattern in patterns for node in Path("/dev").glob(pattern)]


def find_cards() -> tuple[Card, ...]:
    """The GPUs that answer, less any that CUDA_VISIBLE_DEVICES keeps from this process."""
    program = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=CONTAINER_DRIVER / "bin")
    if not program:
        return ()
    query = "--query-gpu=index,uuid,driver_version,compute_cap,memory.total,mig.mode.current,name"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = []
    for line in _output(program, query, "--format=csv,noheader,nounits").splitlines():
        if len(fields := line.split(", ", 6)) < 7:
            continue
        index, uuid, driver, capability, memory, mig, name = fields
        is_split = mig == "Enabled"
        if visible is None or any(_names(word.strip(), index, uuid, is_split) for word in visible.split(",")):
            gpu = Gpu(name, driver, capability, int(memory) if memory.isdecimal() else 0)
            cards.append(Card(gpu, uuid, _obstacle(index, is_split)))
    return tuple(cards)


def _names(word: str, index: str, uuid: str, is_split: bool) -> bool:
    return (
        word == index or (word.startswith("GPU-") and uuid.startswith(word)) or (word.startswith("MIG-") and is_split)
    )


def _obstacle(index: str, is_split: bool) -> str | None:
    if WSL_DEVICE.exists():
        return "WSL2 reaches it through /dev/dxg, which the sandbox does not pass on. Use a Linux host."
    if is_split:
        return f"It is split by MIG, and the sandbox takes only whole GPUs. Run `sudo nvidia-smi -i {index} -mig 0`."
    return None


@contextmanager
def take_turn(cards: Sequence[Card], count: int = 1) -> Iterator[tuple[Card, ...]]:
    """Holds so many of these cards: those that are free, or else the first ones once they are."""
    with ExitStack() as locks:
        while len(held := _take_free(cards, count, locks)) < count:
            locks.close()
            if count > 1 or len(cards) == 1:
                # Polling would starve a run that needs several. Everyone waits in one order, so none deadlocks.
                held = tuple(cards[:count])
                for card in sorted(held, key=lambda card: card.uuid):
                    locks.enter_context(_lock(card, wait=True))
                break
            time.sleep(0.1)
        yield held


def _take_free(cards: Sequence[Card], count: int, locks: ExitStack) -> tuple[Card, ...]:
    held: list[Card] = []
    for card in cards:
        with suppress(BlockingIOError):
            if len(held) < count:
                locks.enter_context(_lock(card, wait=False))
                held.append(card)
    return tuple(held)


def _lock(card: Card, *, wait: bool) -> Lock:
    return Lock(LOCK_FOLDER / f"gpu-triage-{card.uuid}.lock", wait=wait)


def library_path() -> list[Path]:
    entries = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [folder for folder in entries if folder.is_absolute() and folder.is_dir()]


@cache
def cached_driver_folders() -> tuple[Path, ...]:
    """Where the loader finds libcuda with no LD_LIBRARY_PATH."""
    listed = _output(shutil.which("ldconfig") or "/sbin/ldconfig", "-p").splitlines()
    return tuple(Path(line.rpartition(" => ")[2]).parent for line in listed if line.split()[:1] == ["libcuda.so.1"])


def driver_folders() -> list[Path]:
    """Where libcuda is, in the loader's order."""
    folders = dict.fromkeys([*library_path(), *cached_driver_folders(), CONTAINER_DRIVER / "lib64"])
    return [folder for folder in folders if (folder / "libcuda.so.1").exists()]


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""

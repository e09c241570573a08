"""This machine's NVIDIA GPUs: what they are, what a sandbox needs to reach one, and whose turn it is."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from repro_runner.lab import Gpu
from repro_runner.locks import Lock

# Not under TRIAGE_HOME or TMPDIR, since runners that share neither can share a GPU.
LOCK_FOLDER = Path("/tmp")
CONTAINER_DRIVER = Path("/usr/local/nvidia")


@dataclass(frozen=True)
class Card:
    gpu: Gpu
    uuid: str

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
    query = "--query-gpu=index,uuid,driver_version,compute_cap,memory.total,name"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = []
    for line in _output(program, query, "--format=csv,noheader,nounits").splitlines():
        if len(fields := line.split(", ", 5)) < 6:
            continue
        index, uuid, driver, capability, memory, name = fields
        if visible is None or any(_names(word.strip(), index, uuid) for word in visible.split(",")):
            cards.append(Card(Gpu(name, driver, capability, int(memory) if memory.isdecimal() else 0), uuid))
    return tuple(cards)


def _names(word: str, index: str, uuid: str) -> bool:
    return word == index or (word.startswith("GPU-") and uuid.startswith(word))


def take_turn(cards: Sequence[Card]) -> tuple[Card, Lock]:
    """Waits for the first of these cards that is free."""
    while True:
        for card in cards:
            try:
                return card, Lock(LOCK_FOLDER / f"gpu-triage-{card.uuid}.lock", wait=len(cards) == 1)
            except BlockingIOError:
                continue
        time.sleep(0.1)


def library_path() -> list[Path]:
    entries = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [folder for folder in entries if folder.is_absolute() and folder.is_dir()]


@cache
def driver_folders() -> tuple[Path, ...]:
    """Where libcuda is, in the loader's order."""
    listed = _output(shutil.which("ldconfig") or "/sbin/ldconfig", "-p").splitlines()
    cached = [Path(line.rpartition(" => ")[2]).parent for line in listed if line.split()[:1] == ["libcuda.so.1"]]
    folders = dict.fromkeys([*library_path(), *cached, CONTAINER_DRIVER / "lib64"])
    return tuple(folder for folder in folders if (folder / "libcuda.so.1").exists())


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""

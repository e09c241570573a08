"""A runner's view of its own machine: whether a result can be trusted, and whether to take another job."""

import errno
import os
import tempfile
from contextlib import suppress

from repro_runner.checkup import kernel_fault, require_sandbox
from repro_runner.devices import device_for
from repro_runner.execute import execute
from repro_runner.job import Job
from repro_runner.lab import Checkout, MachineError, NoIndexError, Progress
from repro_runner.local_lab import LocalLab
from repro_runner.result import Result

# Less than any environment. A disk that is only nearly full shows at the next build.
_LEAST_FREE_BYTES = 8 * 2**20


def execute_if_sound(lab: LocalLab, job: Job, progress: Progress, checkout: Checkout | None) -> Result:
    """Raises MachineError where the machine is unwell afterwards too: git or a script may have failed for that."""
    try:
        result = execute(job, lab, progress, checkout)
        _require_disk(lab)
    except MachineError as fault:
        if isinstance(fault.__cause__, OSError) and fault.__cause__.errno in (errno.ENOSPC, errno.EDQUOT):
            lab.builder.environments.quota.make_room()
        raise
    if device_for(job, lab) == "gpu":
        _require_gpus(lab)
    return result


def require_health(lab: LocalLab) -> None:
    """Raises MachineError."""
    _require_disk(lab)
    with suppress(NoIndexError):
        lab.index.require_up()
    require_sandbox(lab)
    _require_gpus(lab)


def _require_disk(lab: LocalLab) -> None:
    try:
        lab.home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=lab.home) as probe:
            os.posix_fallocate(probe.fileno(), 0, _LEAST_FREE_BYTES)
    except OSError as error:
        raise MachineError(f"{error.strerror} ({lab.home}). Run `triage doctor`.") from error


def _require_gpus(lab: LocalLab) -> None:
    for card in lab.sandbox.cards:
        if fault := kernel_fault(lab, card):
            raise MachineError(f"{card.gpu.name} has stopped working. {fault} A restart of the runner leaves it out.")

"""Recognises failures that come from our sandbox, our environment or our reading of the script."""

import re
from collections.abc import Sequence
from functools import cache

from classifiers.data_files import load_data
from classifiers.failures.comparison import compare
from classifiers.failures.failure import Failure
from classifiers.model import Model
from repro_runner.job import Device

_API_TYPES = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "DeprecationWarning")
_API_MESSAGE = re.compile(
    r"keyword argument|positional argument|required argument|deprecated|removed|no longer|Unrecognized config"
)


class SandboxArtifact(Model):
    summary: str
    types: tuple[str, ...] = ()
    message: str = ""
    even_if_reported_on: tuple[Device, ...] = ()

    only_in_the_script: bool = False

    def fits(self, failure: Failure, script: str) -> bool:
        is_in_a_library = failure.function[:1].isidentifier() and f"def {failure.function}(" not in script
        if self.only_in_the_script and is_in_a_library:
            return False
        return (not self.types or failure.name in self.types) and bool(re.search(self.message, failure.message))


def find_artifact(failure: Failure, script: str) -> SandboxArtifact | None:
    return next((artifact for artifact in _artifacts() if artifact.fits(failure, script)), None)


def unreported_artifact(
    failure: Failure, script: str, reported: Sequence[Failure], device: Device
) -> SandboxArtifact | None:
    """None also where the report is of that very failure, and on this device it can be told from ours."""
    artifact = find_artifact(failure, script)
    is_reported = any(each.message and compare(each, failure) == "same" for each in reported)
    return None if artifact and is_reported and device not in artifact.even_if_reported_on else artifact


def is_api_change(failure: Failure) -> bool:
    """The script stopped at a name or a signature that this release lacks, before it could show anything."""
    return failure.name in _API_TYPES or bool(_API_MESSAGE.search(failure.message))


@cache
def _artifacts() -> tuple[SandboxArtifact, ...]:
    return tuple(SandboxArtifact(**rule) for rule in load_data(__file__, "artifacts")["artifact"])

"""Recognises failures that come from our sandbox, our environment or our reading of the script."""

import re
import tomllib
from functools import cache
from pathlib import Path

from classifiers.failure.symptom import Failure
from classifiers.model import Model
from repro_runner.job import Device

_API_TYPES = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "DeprecationWarning")
_API_MESSAGE = re.compile(r"keyword argument|positional argument|deprecated|removed|no longer|Unrecognized config")


class Excuse(Model):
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


def find_excuse(failure: Failure, script: str) -> Excuse | None:
    return next((excuse for excuse in _excuses() if excuse.fits(failure, script)), None)


def is_api_change(failure: Failure) -> bool:
    """The script stopped at a name or a signature that this release lacks, before it could show anything."""
    return failure.name in _API_TYPES or bool(_API_MESSAGE.search(failure.message))


@cache
def _excuses() -> tuple[Excuse, ...]:
    rules = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tuple(Excuse(**rule) for rule in rules["excuse"])

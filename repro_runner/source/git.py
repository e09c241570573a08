"""Every call to git on the host. Callers use plumbing only, which runs no hook, filter or submodule."""

import logging
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from repro_runner.lab import SourceError

log = logging.getLogger(__name__)

SECONDS = 300
VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # A partial clone would fetch what it lacks, through a program that its config names, and write to itself.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}


def command(folder: Path, *arguments: str) -> list[str]:
    """`folder` is the git directory. Naming it keeps git from looking for one further up."""
    switched_off = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
    return ["git", f"--git-dir={folder}", *(word for each in switched_off for word in ("-c", each)), *arguments]


def variables(more: Mapping[str, str] | None = None) -> dict[str, str]:
    return (
        {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        | VARIABLES
        | {**(more or {})}
    )


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Its output. Raises SourceError, and leaves git's own words, which name paths, to the log."""
    try:
        return subprocess.run(
            command(folder, *arguments), input=stdin, capture_output=True, env=variables(), timeout=SECONDS, check=True
        ).stdout
    except FileNotFoundError:
        raise SourceError("git is not installed.") from None
    except subprocess.SubprocessError as error:
        log.debug("git %s failed: %r", arguments[0], getattr(error, "stderr", None))
        raise SourceError(f"The repository cannot be read: `git {arguments[0]}` failed.") from None

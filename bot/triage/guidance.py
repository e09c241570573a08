"""What a maintainer can tell a visit beyond the issue: whose it is, a script, and revisions to run on."""

import re
from collections.abc import Sequence

from classifiers.errors import TriageError
from classifiers.model import Model
from classifiers.projects.registry import is_package_name, normalise
from classifiers.text.python import MAX_SOURCE, first_bad_line
from repro_runner.job import Ref

_REF = re.compile(r"(?:([\w.-]{1,100})==)?v?(\d{1,4}(?:\.\d{1,4}){1,3}(?:\.post\d{1,3})?)", re.ASCII)
# In a comment any word might be a branch, so one must be marked.
_GIT_REF = re.compile(r"([0-9a-f]{7,40}|main|master)|branch=(\w[\w./-]{0,99})", re.ASCII)
MOST_REFS = 4
HOW_TO_NAME_A_REF = "write one as 0.9.2, jax==0.9.2, a commit's hash or branch=NAME"


class Guidance(Model):
    package: str | None = None
    script: str | None = None
    refs: tuple[Ref, ...] = ()


def read_guidance(package: str | None, script: str | None, refs: Sequence[str]) -> Guidance:
    """From the command line, where a ref that is no release is git's. Raises TriageError, naming what is wrong."""
    if package is not None and not is_package_name(package):
        raise TriageError(f"{package[:60]!r} is not the name of a package.")
    if script is not None and (fault := script_fault(script)):
        raise TriageError(f"The script {fault}.")
    if len(refs) > MOST_REFS:
        raise TriageError(f"At most {MOST_REFS} revisions can be named at once.")
    read = tuple(read_ref(word) or Ref(package=None, version=word, is_git=True) for word in refs)
    return Guidance(package=package and normalise(package), script=script, refs=read)


def script_fault(script: str) -> str | None:
    """Completes "the script ..."."""
    if not script.strip():
        return "is empty"
    if len(script) > MAX_SOURCE:
        return f"has more than {MAX_SOURCE:,} characters"
    return f"is not valid Python at line {line}" if (line := first_bad_line(script)) else None


def read_ref(word: str) -> Ref | None:
    if named := _GIT_REF.fullmatch(word):
        return Ref(package=None, version=named[1] or named[2], is_git=True)
    found = _REF.fullmatch(word)
    if not found or (found[1] and not is_package_name(found[1])):
        return None
    return Ref(package=found[1] and normalise(found[1]), version=found[2])

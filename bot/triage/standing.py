"""Only new evidence, or a changed report, replaces a verdict. The command line keeps what that takes in its comment."""

import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError

from bot.report import Report
from classifiers.model import Model
from repro_runner.result import Result, Role, Verdict

FORMAT = 1
_LATER = "A later run showed less, and changes nothing:"
# The last line, where no quoted text can be.
_LINE = re.compile(rf"\n<!-- gpu-triage-standing {FORMAT} (\S+) -->\s*\Z")


class Standing(Model):
    """How much a result rests on."""

    verdict: Verdict
    fixed_on_main: bool = False
    roles: tuple[Role, ...] = ()
    """Those that were run."""
    text: str = ""
    script: str = ""
    """Fingerprints of the issue, and of the job that was read from it."""

    @classmethod
    def of(cls, result: Result | Report) -> "Standing":
        roles = tuple(sorted({run.role for run in result.runs}))
        return cls(verdict=result.verdict, fixed_on_main=result.fixed_on_main, roles=roles)

    @classmethod
    def in_comment(cls, body: str) -> "Standing | None":
        with suppress(ValidationError):
            return cls.model_validate_json(line[1]) if (line := _LINE.search(body)) else None
        return None

    @property
    def line(self) -> str:
        return f"\n\n<!-- gpu-triage-standing {FORMAT} {self.model_dump_json()} -->"

    def outweighs(self, later: "Standing") -> bool:
        if self.text != later.text and self.script != later.script:
            return False
        if later.verdict == "reproduced" and "main" not in later.roles:
            # It never came to the revision that was seen to be right.
            return self.fixed_on_main or (self.verdict == "fixed" and "latest" not in later.roles)
        return self._weight > later._weight

    @property
    def _weight(self) -> int:
        return bool(self.roles) if self.verdict in ("inconclusive", "not-run") else 2


def outweighs(earlier: Result, later: Result) -> bool:
    return Standing.of(earlier).outweighs(Standing.of(later))


def standing_result(oldest_first: Sequence[Result]) -> Result:
    """Of one task's results on one script. Whoever asked for the last run hears what came of it."""
    standing, last = oldest_first[0], oldest_first[-1]
    for result in oldest_first[1:]:
        standing = standing if outweighs(standing, result) else result
    if standing is last:
        return last
    notes = (note for note in standing.notes if not note.startswith(_LATER))
    return standing.but(notes=(*notes, f"{_LATER} {last.reason}"))

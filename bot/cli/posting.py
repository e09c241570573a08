"""`--post` for one report after another, within GitHub's limits."""

from dataclasses import replace
from functools import partial

from bot.backlog.pacing import WritePacer, paced, patiently
from bot.report import Report
from bot.triage.local import Found, LocalTriage


class Poster:
    def __init__(self, triage: LocalTriage) -> None:
        self._triage, self._pacer = triage, WritePacer(triage.progress)
        self._is_first = True

    def post(self, found: Found, report: Report) -> str:
        """One issue's few writes go out at once, and those of any further issue are spaced out."""
        if found.remote and not self._is_first:
            github, reference = found.remote
            found = replace(found, remote=(paced(github, self._pacer), reference))
        self._is_first = False
        return patiently(partial(self._triage.publish, found, report), self._triage.progress)

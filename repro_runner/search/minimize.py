"""Shrinks the script in the sandbox, and confirms the result in a fresh process."""

import ast
from collections import Counter
from contextlib import suppress

from classifiers.drafts.claims import UnfitDraftError
from repro_runner.checks.draft.matching import Match
from repro_runner.checks.kinds import ValueCheck
from repro_runner.checks.values.printed import VALUE
from repro_runner.lab import Execution, WarmRun
from repro_runner.replay.drafts import Gate
from repro_runner.replay.repeats import attempts_to_clear
from repro_runner.replay.start import Start
from repro_runner.result import Result, Run
from repro_runner.search.shrink.reducer import shrink

# A candidate that takes far longer than the original has usually lost a loop's exit.
_PATIENCE, _LEAST_SECONDS = 4, 10


def minimize(start: Start) -> Result:
    context, symptom = start.context, start.context.check.symptom
    if symptom.is_a_hang and not start.passing:
        return start.ended((), "A hang is minimised only once a release is known to finish: any endless loop would do.")
    own_check = _own_check(start, context.check.script)
    with context.lab.warm(start.built, context.request()) as run_warm:
        oracle = _Oracle(start, run_warm, ast.unparse(own_check.statement) if own_check else "")
        steps = shrink(context.check.script, oracle.still_fails, keep_values=symptom.wrong_values or bool(own_check))
    notes = ["Time ran out before the minimising was done."] if context.is_out_of_time else []
    if not steps:
        return start.ended((), *notes or ["No shorter script fails in the same way."])
    script, runs = _last_confirmed(start, steps, own_check)
    if script is None:
        notes.append("No shorter script held up in a fresh process.")
    return start.ended(runs, *notes, minimized=script)


class _Oracle:
    def __init__(self, start: Start, run_warm: WarmRun, kept: str) -> None:
        """`kept` is a statement that must stay."""
        self._context, self._kept = start.context, kept
        self._run_warm = run_warm
        self._tried = 0
        run, limit = start.run, start.context.job.limits.run_seconds
        self._attempts = 1 if run.failures == run.attempts else attempts_to_clear(run)
        self._seconds = min(limit, max(_LEAST_SECONDS, _PATIENCE * run.seconds / run.attempts))
        self._unsteady: set[str] = set()
        self._comparison = self._comparing_lines() if isinstance(start.context.check, ValueCheck) else Counter()

    def still_fails(self, script: str) -> bool:
        if self._kept and not any(ast.unparse(node) == self._kept for node in ast.walk(ast.parse(script))):
            return False
        self._tried += 1
        self._context.progress(f"Minimising: candidate {self._tried}, {len(script.splitlines())} lines")
        check = self._context.check.of_script(script)
        for _ in range(self._attempts):
            self._context.require_time()
            execution = self._run_warm(script, self._seconds)
            outcome = check.judge(execution).outcome
            if outcome != "passed":
                return outcome == "same-failure" and self._comparison <= self._lines(execution)
        return False

    def _comparing_lines(self) -> Counter[str]:
        """The printed lines that show the wrong values, and those that they are compared with."""
        check = self._context.check
        first, second = (self._run_warm(check.script, self._seconds).stdout.splitlines() for _ in range(2))
        self._unsteady = {VALUE.sub("#", line) for line in set(first) ^ set(second)}
        quoted = [mention.text for mention in check.symptom.mentions if mention.text.split() != " ".join(first).split()]
        kept = [line for line in first if any(_shows(line, text) for text in quoted)]
        # Garbage values match nothing that was quoted, and a bare "these differ" quotes nothing.
        kept += [line for line in first if VALUE.sub("#", line) in self._unsteady and line not in kept]
        return Counter(map(self._steady, kept or first))

    def _lines(self, execution: Execution) -> Counter[str]:
        return Counter(map(self._steady, execution.stdout.splitlines())) if self._comparison else Counter()

    def _steady(self, line: str) -> str:
        shape = VALUE.sub("#", line)
        return shape if shape in self._unsteady else line


def _shows(line: str, quoted: str) -> bool:
    values = VALUE.findall(line)
    return bool(values) and any(VALUE.findall(part) == values for part in (quoted, *quoted.splitlines()))


def _last_confirmed(start: Start, steps: list[str], own_check: Match | None) -> tuple[str | None, list[Run]]:
    """The smallest step that fails in a fresh process and, if the bug is fixed, passes on the latest release.

    A cut can turn a bug into a misuse that every release rightly refuses. Later steps then stay that way, so halving
    finds the last good one.
    """
    best: tuple[str | None, list[Run]] = None, []
    low, high, position = 0, len(steps), len(steps) - 1
    while low < high:
        if runs := _confirm(start, steps[position], own_check):
            best, low = (steps[position], runs), position + 1
        else:
            high = position
        position = (low + high) // 2
    return best


def _own_check(start: Start, script: str) -> Match | None:
    """The check of a draft's own that fails. Any assertion can be made to fail, so it must stay as it is."""
    with suppress(UnfitDraftError):
        match = Gate(start.context, script).match_on(start.built) if start.context.job.symptom.claim else None
        return match if match and match.values is not None else None
    return None


def _confirm(start: Start, script: str, own_check: Match | None) -> list[Run]:
    if own_check and not ((shrunk := _own_check(start, script)) and shrunk.values == own_check.values):
        return []
    runs = []
    for built, outcome in ((start.built, "same-failure"), (start.passing, "passed")):
        if built:
            runs.append(start.rerun(built, "experiment", start.context.request(script=script), "minimised"))
            if runs[-1].outcome != outcome:
                return []
    return runs

"""Shrinks the script in the sandbox, and confirms the result in a fresh process."""

import re
from collections import Counter

from repro_runner.lab import Execution, WarmRun
from repro_runner.result import Result, Run
from repro_runner.search.shrink.reducer import shrink
from repro_runner.search.start import Start, noting, trimmed
from repro_runner.verdict.judge import WRONG_VALUES, judge
from repro_runner.verdict.repeats import attempts_to_clear
from repro_runner.verdict.running import make_trial

# A candidate that takes far longer than the original has usually lost a loop's exit.
_PATIENCE, _LEAST_SECONDS = 4, 10
_VALUE = re.compile(r"-?(?:\d+\.?\d*(?:e[+-]?\d+)?|\b(?:nan|inf|true|false)\b)", re.IGNORECASE)


def minimize(start: Start) -> Result:
    result = start.result
    if start.run.summary.startswith("no end") and not start.passing:
        return noting(result, "A hang is minimised only once a release is known to finish: any endless loop would do.")
    with start.lab.warm(start.built, make_trial(start.job, start.run.device, {})) as run_warm:
        oracle = _Oracle(start, run_warm)
        steps = shrink(start.job.script, oracle.still_fails, keep_values=oracle.is_about_values)
    if start.budget.is_spent:
        result = noting(result, "Time ran out before the minimising was done.")
    elif not steps:
        return noting(result, "No shorter script fails in the same way.")
    script, runs = _last_confirmed(start, steps)
    if steps and script is None:
        return noting(result, "No shorter script held up in a fresh process.")
    return result.model_copy(update={"minimized": script, "runs": (*result.runs, *map(trimmed, runs))})


class _Oracle:
    def __init__(self, start: Start, run_warm: WarmRun) -> None:
        self._start = start
        self._run_warm = run_warm
        self._tried = 0
        run, limit = start.run, start.job.limits.run_seconds
        self._attempts = 1 if run.failures == run.attempts else attempts_to_clear(run)
        self._seconds = min(limit, max(_LEAST_SECONDS, _PATIENCE * run.seconds / run.attempts))
        self.is_about_values = run.summary == WRONG_VALUES or start.job.symptom.wrong_values
        self._unsteady: set[str] = set()
        self._comparison = self._comparing_lines() if run.summary == WRONG_VALUES else Counter()

    def still_fails(self, script: str) -> bool:
        self._tried += 1
        self._start.progress(f"Minimising: candidate {self._tried}, {len(script.splitlines())} lines")
        job = self._start.job.model_copy(update={"script": script})
        for _ in range(self._attempts):
            self._start.budget.check()
            execution = self._run_warm(script, self._seconds)
            outcome = judge(job, execution).outcome
            if outcome != "passed":
                return outcome == "same-failure" and self._comparison <= self._lines(execution)
        return False

    def _comparing_lines(self) -> Counter[str]:
        """The printed lines that show the wrong values, and those that they are compared with."""
        job = self._start.job
        first, second = (self._run_warm(job.script, self._seconds).stdout.splitlines() for _ in range(2))
        self._unsteady = {_VALUE.sub("#", line) for line in set(first) ^ set(second)}
        quoted = [mention.text for mention in job.symptom.mentions if mention.text.split() != " ".join(first).split()]
        kept = [line for line in first if any(_shows(line, text) for text in quoted)]
        # Garbage values match nothing that was quoted, and a bare "these differ" quotes nothing.
        kept += [line for line in first if _VALUE.sub("#", line) in self._unsteady and line not in kept]
        return Counter(map(self._steady, kept or first))

    def _lines(self, execution: Execution) -> Counter[str]:
        return Counter(map(self._steady, execution.stdout.splitlines())) if self._comparison else Counter()

    def _steady(self, line: str) -> str:
        shape = _VALUE.sub("#", line)
        return shape if shape in self._unsteady else line


def _shows(line: str, quoted: str) -> bool:
    values = _VALUE.findall(line)
    return bool(values) and any(_VALUE.findall(part) == values for part in (quoted, *quoted.splitlines()))


def _last_confirmed(start: Start, steps: list[str]) -> tuple[str | None, list[Run]]:
    """The smallest step that fails in a fresh process and, if the bug is fixed, passes on the latest release.

    A cut can turn a bug into a misuse that every release rightly refuses. Later steps then stay that way, so halving
    finds the last good one.
    """
    best: tuple[str | None, list[Run]] = None, []
    low, high, position = 0, len(steps), len(steps) - 1
    while low < high:
        if runs := _confirm(start, steps[position]):
            best, low = (steps[position], runs), position + 1
        else:
            high = position
        position = (low + high) // 2
    return best


def _confirm(start: Start, script: str) -> list[Run]:
    runs = []
    for built, outcome in ((start.built, "same-failure"), (start.passing, "passed")):
        if built:
            runs.append(start.rerun(built, "experiment", script=script, variation="minimised"))
            if runs[-1].outcome != outcome:
                return []
    return runs

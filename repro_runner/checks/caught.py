"""Judges an error that the script caught and printed, or that a library logged: it has still happened."""

import re
from collections.abc import Sequence

from classifiers.failures.comparison import compare_chains, quotes
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_failures, find_warnings
from classifiers.symptom.symptom import Symptom
from repro_runner.checks.judgement import PASSES, Event, Judgement
from repro_runner.checks.script import read_script
from repro_runner.lab import Execution

_SOUNDS_LIKE_AN_ERROR = re.compile(r"Traceback \(most|\b[A-Z]\w{2,60}(?:Error|Exception)\b")


def judge_caught(script: str, symptom: Symptom, execution: Execution) -> Judgement | None:
    """None where the run shows no sign of a caught error."""
    log = f"{execution.stdout}\n{execution.stderr}"
    reported = [failure for failure in symptom.failures if failure.kind == "exception"]
    logged = [seen for seen in find_failures(log) + find_warnings(log) if seen.kind == "exception"] if reported else []
    if _has_only_some(reported, logged):
        return Judgement("unjudged", "gives only some of the warnings that the report shows")
    for failure in reported:
        if compare_chains([failure] if failure.name else [], logged) == "same" or _is_quoted(failure, script, log):
            return _shown(failure)
    names = {failure.name for failure in reported} | {symptom.should_raise}
    handlers = [each for each in read_script(script).handlers if each.is_broad or each.catches & names]
    fired = [each for each in handlers if any(text in log for text in each.says)]
    if any(not each.is_broad for each in fired):
        is_wanted = any(symptom.should_raise in each.catches for each in fired)
        if is_wanted or not any(failure.message for failure in reported):
            return PASSES if is_wanted else _shown(reported[0])
    is_hidden = not symptom.wrong_values and any(each.is_broad and not each.says for each in handlers)
    if fired or is_hidden or (handlers and any(word not in script for word in _SOUNDS_LIKE_AN_ERROR.findall(log))):
        return Judgement("unjudged", "catches an error")
    return None


def _has_only_some(reported: Sequence[Failure], logged: Sequence[Failure]) -> bool:
    """Of several warnings, some may be shown as rightly given, so one that is left proves nothing."""
    if not all(failure.name.endswith("Warning") for failure in reported):
        return False
    return len({compare_chains([failure], logged) == "same" for failure in reported if failure.message}) > 1


def _shown(failure: Failure) -> Judgement:
    if failure.name:
        return Judgement("same-failure", failure.name, Event.EXCEPTION)
    return Judgement("same-failure", "prints the reported error")


def _is_quoted(failure: Failure, script: str, log: str) -> bool:
    """Whether the message is there without its type, as `print(error)` leaves it."""
    may_be_bare = read_script(script).handlers or not failure.name
    return bool(may_be_bare) and quotes(log, failure.message) and not quotes(script, failure.message)

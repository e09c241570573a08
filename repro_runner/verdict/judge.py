"""Says what one execution shows about a report. Pure: it runs nothing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from classifiers.failure.logs import final_exceptions, find_failures, find_warnings, last_words
from classifiers.failure.sameness import Likeness, compare_chains, quotes, same_type
from classifiers.failure.symptom import Failure, Mention, Symptom
from repro_runner.job import Job
from repro_runner.lab import Execution
from repro_runner.result import Outcome
from repro_runner.verdict.excuses import find_excuse, is_api_change
from repro_runner.verdict.script import read_script
from repro_runner.verdict.values.judging import has_expectation, is_as_quoted, judge_values

WRONG_VALUES = "wrong values"
UNJUDGED_VALUES = "values not judged"
NOTHING_TO_FIND = "runs to its end"
_ASSERTION_FAILS = "fails its own assertion"
# What the kernel sends for a resource limit or a filtered system call, and what only another process sends.
_OUTSIDE_SIGNALS = ("SIGKILL", "SIGSYS", "SIGXCPU", "SIGXFSZ", "SIGTERM", "SIGINT", "SIGHUP", "SIGPIPE", "SIGALRM")
_SOUNDS_LIKE_AN_ERROR = re.compile(r"Traceback \(most|\b[A-Z]\w{2,60}(?:Error|Exception)\b")


class Judgement(NamedTuple):
    outcome: Outcome
    summary: str


_PASSES = Judgement("passed", "passes")


def judge(job: Job, execution: Execution) -> Judgement:
    """For wrong values, any result that fails the reporter's expectation is `same-failure`."""
    if execution.limit:
        return _judge_limit(job, execution)
    if execution.signal in _OUTSIDE_SIGNALS:
        return Judgement("unjudged", f"is stopped by {execution.signal}")
    if seen := _failures(execution):
        return _judge_failure(job, execution, seen)
    return _judge_ending(job, execution)


def calibrated(job: Job, execution: Execution) -> Job:
    """The job, sharpened by a run that showed its failure: other releases are then held to what that run did."""
    symptom, seen = job.symptom, _failures(execution)
    update: dict[str, object] = {}
    if seen and judge(job, execution) in (("same-failure", seen[-1].name), ("same-failure", _ASSERTION_FAILS)):
        update = {
            "failure": seen[-1],
            "other_failures": tuple(failure for failure in symptom.failures if failure.message),
            "wrong_values": False,
            "mentions": tuple(each for each in symptom.mentions if each.whole and each.role == "expected"),
        }
    if not seen and symptom.failure and not symptom.failure.message:
        # A warning that was only named is from now on this one, not any of its class.
        named = [each for each in find_warnings(execution.stderr) if each.name == symptom.failure.name]
        update = {"failure": named[0]} if named else {}
    if not seen and (_knows_right(job, execution) or judge(job, execution) == ("same-failure", WRONG_VALUES)):
        update = {"mentions": (Mention(role="shown", text=execution.stdout, whole=True), *symptom.mentions)}
    return job.model_copy(update={"symptom": symptom.model_copy(update=update)})


def _knows_right(job: Job, execution: Execution) -> bool:
    symptom = job.symptom
    is_wished = any(mention.wished for mention in symptom.mentions)
    return symptom.should_raise is not None or (
        symptom.wrong_values and (is_wished or has_expectation(job, execution.stdout))
    )


def is_loose_match(job: Job, execution: Execution) -> bool:
    """It counts as the reported failure without being the very thing that the reporter quotes."""
    if execution.limit or execution.signal:
        return bool(execution.limit)
    if _failures(execution) and job.symptom.failure:
        return not any(failure.message for failure in job.symptom.failures)
    return job.symptom.wrong_values and not is_as_quoted(job, execution.stdout)


def _failures(execution: Execution) -> list[Failure]:
    """What ended the run, last. A signal is taken from the sandbox alone, never from the log or the exit code."""
    if execution.signal:
        return [Failure(kind="signal", name=execution.signal, message=last_words(execution.stderr))]
    return final_exceptions(execution.stderr) if execution.exit_code else []


def _judge_limit(job: Job, execution: Execution) -> Judgement:
    if execution.limit == "time" and any(failure.kind == "hang" for failure in job.symptom.failures):
        return Judgement("same-failure", f"no end in {execution.seconds:.0f} s")
    return Judgement("limit", f"hits our {execution.limit} limit")


def _judge_failure(job: Job, execution: Execution, seen: Sequence[Failure]) -> Judgement:
    symptom, last = job.symptom, seen[-1]
    excuse = find_excuse(last, job.script)
    likeness = compare_chains(_credible(symptom, last, excused=excuse is not None), seen)
    if likeness == "same" and not (excuse and execution.device in excuse.even_if_reported_on):
        return Judgement("same-failure", last.name)
    if excuse:
        return Judgement("unjudged", excuse.summary)
    if _is_wanted_error(symptom, last):
        return Judgement("passed", f"raises {last.name}, as it should")
    if _is_failed_check(job, last, likeness):
        return Judgement("same-failure", _ASSERTION_FAILS)
    if symptom.wrong_values and not symptom.failure and _was_wrong_before_it_stopped(job, execution):
        return Judgement("same-failure", WRONG_VALUES)
    knows_better = symptom.failure or symptom.wrong_values
    is_clear = knows_better and likeness == "different" and not _may_be_our_repair(symptom, last)
    return Judgement("other-failure" if is_clear else "unjudged", last.name)


def _may_be_our_repair(symptom: Symptom, last: Failure) -> bool:
    is_a_missing_name = last.name in ("AttributeError", "ImportError")
    return "indentation" in symptom.guessed or ("imports" in symptom.guessed and is_a_missing_name)


def _credible(symptom: Symptom, last: Failure, *, excused: bool) -> list[Failure]:
    """Without its message, a reported error is not enough to claim one that the sandbox or an old API would give."""
    if excused:
        return [failure for failure in symptom.failures if failure.message]
    return [failure for failure in symptom.failures if failure.name or failure.message or not is_api_change(last)]


def _is_wanted_error(symptom: Symptom, last: Failure) -> bool:
    if symptom.should_raise is None or last.kind != "exception" or is_api_change(last):
        return False
    if any(failure.kind == "exception" and same_type(failure.name, last.name) for failure in symptom.failures):
        return False  # Whether a new message is the better one is for a person to say.
    if symptom.should_raise:
        return same_type(symptom.should_raise, last.name)
    return last.name != "AssertionError" and "INTERNAL" not in last.message


def _is_failed_check(job: Job, last: Failure, likeness: Likeness) -> bool:
    """The script's own check of values fails, in a report about values or about that check."""
    if last.name != "AssertionError" or not read_script(job.script).has_asserts:
        return False
    is_own = last.function == "<module>" or last.function.startswith(("assert", "_assert", "compare"))
    is_own = is_own or f"def {last.function}(" in job.script
    if any(failure.message for failure in job.symptom.failures):
        return is_own and likeness == "unsure" and not last.message
    return is_own and (job.symptom.wrong_values or not job.symptom.failure)


def _was_wrong_before_it_stopped(job: Job, execution: Execution) -> bool:
    """Only the reporter's own wrong output counts here: output that was cut short fails any expectation."""
    wrong = tuple(mention for mention in job.symptom.mentions if mention.role == "actual")
    symptom = Symptom(wrong_values=True, mentions=wrong)
    return judge_values(job.model_copy(update={"symptom": symptom, "script": ""}), execution.stdout) == "wrong"


def _judge_ending(job: Job, execution: Execution) -> Judgement:
    """The script reached its end, or chose to exit."""
    symptom = job.symptom
    if caught := _judge_caught(job, execution):
        return caught
    values = judge_values(job, execution.stdout)
    if values == "wrong":
        is_the_report = symptom.wrong_values or not symptom.failure
        return Judgement("same-failure" if is_the_report else "unjudged", WRONG_VALUES)
    if execution.exit_code and not _has_answer(job, execution, values == "right"):
        return Judgement("unjudged", f"exits with code {execution.exit_code}")
    if values == "right":
        return _PASSES
    return _judge_silence(job, execution.stdout)


def _judge_silence(job: Job, stdout: str) -> Judgement:
    """Nothing failed, and the values say nothing."""
    symptom = job.symptom
    is_error_missing = symptom.should_raise is not None and not symptom.failure
    # Other output than the reporter's may mean that the input is now handled instead of refused.
    if is_error_missing and is_as_quoted(job, stdout):
        return Judgement("same-failure", "raises no error")
    if is_error_missing or (symptom.wrong_values and not read_script(job.script).is_a_test):
        return Judgement("unjudged", UNJUDGED_VALUES)
    return _PASSES if symptom.failure or symptom.wrong_values else Judgement("unjudged", NOTHING_TO_FIND)


def _has_answer(job: Job, execution: Execution, is_right: bool) -> bool:
    """Some scripts exit 1 to say that the bug is gone."""
    return (is_right or bool(job.symptom.failure)) and "not reproduced" in execution.stdout.lower().replace("_", " ")


def _judge_caught(job: Job, execution: Execution) -> Judgement | None:
    """An exception that was caught and printed, or logged, has still happened."""
    symptom, log = job.symptom, f"{execution.stdout}\n{execution.stderr}"
    reported = [failure for failure in symptom.failures if failure.kind == "exception"]
    logged = [seen for seen in find_failures(log) + find_warnings(log) if seen.kind == "exception"] if reported else []
    for failure in reported:
        if compare_chains([failure] if failure.name else [], logged) == "same" or _is_quoted(failure, job, log):
            return Judgement("same-failure", failure.name or "prints the reported error")
    names = {failure.name for failure in reported} | {symptom.should_raise}
    handlers = [each for each in read_script(job.script).handlers if each.is_broad or each.catches & names]
    fired = [each for each in handlers if any(text in log for text in each.says)]
    if any(not each.is_broad for each in fired):
        is_wanted = any(symptom.should_raise in each.catches for each in fired)
        if is_wanted or not any(failure.message for failure in reported):
            return _PASSES if is_wanted else Judgement("same-failure", reported[0].name)
    is_hidden = not symptom.wrong_values and any(each.is_broad and not each.says for each in handlers)
    if fired or is_hidden or (handlers and _sounds_like_an_error(job, execution)):
        return Judgement("unjudged", "catches an error")
    return None


def _is_quoted(failure: Failure, job: Job, log: str) -> bool:
    """The message is there without its type, as `print(error)` leaves it."""
    may_be_bare = read_script(job.script).handlers or not failure.name
    return bool(may_be_bare) and quotes(log, failure.message) and not quotes(job.script, failure.message)


def _sounds_like_an_error(job: Job, execution: Execution) -> bool:
    return any(word not in job.script for word in _SOUNDS_LIKE_AN_ERROR.findall(execution.stdout + execution.stderr))

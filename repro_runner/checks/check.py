"""The interface of a check, and the judging that all kinds share: limits, signals and the reported errors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from classifiers.failures.comparison import Likeness, compare_chains, same_type
from classifiers.failures.failure import Failure
from classifiers.failures.logs import final_exceptions, last_words
from classifiers.symptom.symptom import Symptom
from repro_runner.checks.artifacts import find_artifact, is_api_change
from repro_runner.checks.caught import judge_caught
from repro_runner.checks.judgement import FAILED_ASSERTION, Event, Judgement
from repro_runner.checks.script import read_script
from repro_runner.lab import Execution
from repro_runner.result import Outcome

# What the kernel sends for a resource limit or a filtered system call, and what only another process sends.
_OUTSIDE_SIGNALS = ("SIGKILL", "SIGSYS", "SIGXCPU", "SIGXFSZ", "SIGTERM", "SIGINT", "SIGHUP", "SIGPIPE", "SIGALRM")


@dataclass(frozen=True)
class Check(ABC):
    """Judges executions of one script against one symptom. Replay, the searches and export all ask the same check."""

    script: str
    symptom: Symptom

    def judge(self, execution: Execution) -> Judgement:
        # A script that was still printing when we stopped it is only slow.
        if execution.limit == "time" and self.symptom.is_a_hang and execution.last_output_at < execution.seconds / 2:
            return Judgement("same-failure", f"no end in {execution.seconds:.0f} s", Event.HANG)
        if execution.limit:
            return Judgement("limit", f"hits our {execution.limit} limit")
        if execution.signal in _OUTSIDE_SIGNALS:
            return Judgement("unjudged", f"is stopped by {execution.signal}")
        if seen := ending_failures(execution):
            return self._judge_failure(execution, seen)
        if self.symptom.script_is_a_test and execution.exit_code:
            return Judgement("same-failure", f"exits with code {execution.exit_code}")
        return judge_caught(self.script, self.symptom, execution) or self._judge_ending(execution)

    def calibrated(self, execution: Execution) -> Symptom:
        """The symptom, sharpened by a run that showed it: other revisions are then held to what that run did."""
        symptom, seen, judgement = self.symptom, ending_failures(execution), self.judge(execution)
        is_error = judgement.is_error or judgement.event is Event.FAILED_ASSERTION
        if not (seen and is_error and judgement.outcome == "same-failure"):
            if symptom.script_is_a_test and execution.exit_code:
                return symptom.but(failure=Failure(kind="crash"), wrong_values=False, mentions=(), should_raise=None)
            return symptom if seen else self._calibrated_by_output(execution)
        promised = () if symptom.script_is_a_test else symptom.mentions
        return symptom.but(
            failure=seen[-1],
            other_failures=tuple(failure for failure in symptom.failures if failure.message),
            wrong_values=False,
            mentions=tuple(each for each in promised if each.whole and each.role == "expected"),
            should_raise=None if symptom.script_is_a_test else symptom.should_raise,
        )

    def is_loose_match(self, execution: Execution) -> bool:
        """Whether the run counts as the reported failure without being the very thing that the reporter quotes."""
        if execution.limit or execution.signal:
            return bool(execution.limit)
        if ending_failures(execution) and self.symptom.failure:
            return not any(failure.message for failure in self.symptom.failures)
        return self._prints_other_values(execution)

    def of_script(self, script: str) -> Self:
        return replace(self, script=script)

    @abstractmethod
    def _judge_ending(self, execution: Execution) -> Judgement:
        """Judges a script that reached its end, or chose to exit."""

    def _calibrated_by_output(self, execution: Execution) -> Symptom:
        return self.symptom

    def _prints_other_values(self, execution: Execution) -> bool:
        return False

    def _judge_failure(self, execution: Execution, seen: Sequence[Failure]) -> Judgement:
        last = seen[-1]
        artifact = find_artifact(last, self.script)
        likeness = compare_chains(self._credible(last, is_artifact=artifact is not None), seen)
        if likeness == "same" and not (artifact and execution.device in artifact.even_if_reported_on):
            return judged_as("same-failure", last)
        if artifact:
            return Judgement("unjudged", artifact.summary)
        if self.symptom.script_is_a_test and not is_api_change(last):
            return judged_as("same-failure", last)
        if self._is_wanted_error(last):
            return Judgement("passed", f"raises {last.name}, as it should")
        if self._is_failed_assertion(last, likeness):
            return FAILED_ASSERTION
        return self._judge_other_failure(execution, last, likeness)

    def _judge_other_failure(self, execution: Execution, last: Failure, likeness: Likeness) -> Judgement:
        guessed, is_a_missing_name = self.symptom.guessed, last.name in ("AttributeError", "ImportError")
        may_be_our_repair = "indentation" in guessed or ("imports" in guessed and is_a_missing_name)
        is_told = self.symptom.failure or self.symptom.wrong_values
        may_be_our_sandbox = read_script(self.script).leans_on_surroundings
        is_clear = is_told and likeness == "different" and not may_be_our_repair and not may_be_our_sandbox
        return judged_as("other-failure" if is_clear else "unjudged", last)

    def _credible(self, last: Failure, *, is_artifact: bool) -> list[Failure]:
        """The reported failures that may match. A bare type cannot claim an error of the sandbox or of an old API."""
        if is_artifact:
            return [failure for failure in self.symptom.failures if failure.message]
        return [each for each in self.symptom.failures if each.name or each.message or not is_api_change(last)]

    def _is_wanted_error(self, last: Failure) -> bool:
        symptom = self.symptom
        if symptom.should_raise is None or last.kind != "exception" or is_api_change(last):
            return False
        if any(failure.kind == "exception" and same_type(failure.name, last.name) for failure in symptom.failures):
            return False  # Whether a new message is the better one is for a person to say.
        if symptom.should_raise:
            return same_type(symptom.should_raise, last.name)
        return last.name != "AssertionError" and "INTERNAL" not in last.message

    def _is_failed_assertion(self, last: Failure, likeness: Likeness) -> bool:
        """Whether the script's own check of values fails, in a report about values or about that check."""
        if last.name != "AssertionError" or not read_script(self.script).has_asserts:
            return False
        is_own = last.function == "<module>" or last.function.startswith(("assert", "_assert", "compare"))
        is_own = is_own or f"def {last.function}(" in self.script
        if any(failure.message for failure in self.symptom.failures):
            return is_own and likeness == "unsure" and not last.message
        return is_own and (self.symptom.wrong_values or not self.symptom.failure)


def ending_failures(execution: Execution) -> list[Failure]:
    """What ended the run, last. A signal is taken from the sandbox alone, never from the log or the exit code."""
    if execution.signal:
        return [Failure(kind="signal", name=execution.signal, message=last_words(execution.stderr))]
    return final_exceptions(execution.stderr) if execution.exit_code else []


def judged_as(outcome: Outcome, failure: Failure) -> Judgement:
    return Judgement(outcome, failure.name, Event.SIGNAL if failure.kind == "signal" else Event.EXCEPTION)

"""The kinds of check, one for each thing that a report can complain of."""

from abc import abstractmethod
from collections.abc import Sequence

from classifiers.failures.comparison import Likeness, compare_chains
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_warnings
from classifiers.symptom.symptom import QuotedValue, Symptom
from repro_runner.checks.artifacts import unreported_artifact
from repro_runner.checks.check import Check, ending_failures, judged_as
from repro_runner.checks.judgement import (
    COST,
    CUT_OUTPUT,
    FAILED_ASSERTION,
    NOTHING_TO_FIND,
    PASSES,
    UNJUDGED_VALUES,
    WRONG_VALUES,
    Judgement,
)
from repro_runner.checks.script import read_script
from repro_runner.checks.text.lines import error_line, lines_of, masked, skeletons
from repro_runner.checks.values.judging import has_expectation, is_as_quoted, judge_values, oriented
from repro_runner.job import Job
from repro_runner.lab import Execution


def check_for(job: Job) -> Check:
    return check_of(job.script, job.symptom.but(mentions=oriented(job.symptom.mentions, job.environment)))


def check_of(script: str, symptom: Symptom) -> Check:
    if symptom.claim:
        return DraftCheck(script, symptom)
    if symptom.slowdown:
        return CostCheck(script, symptom)
    if symptom.contrast:
        return TextCheck(script, symptom)
    if symptom.should_raise is not None and not symptom.failure:
        return MissingErrorCheck(script, symptom)
    if symptom.wrong_values:
        return ValueCheck(script, symptom)
    return ErrorCheck(script, symptom) if symptom.failure else AssertionCheck(script, symptom)


class ErrorCheck(Check):
    """The report is of an exception, a warning, a crash or a hang. A clean end is right."""

    def _judge_ending(self, execution: Execution) -> Judgement:
        if judge_values(self.script, self.symptom, execution.stdout) == "wrong":
            return WRONG_VALUES._replace(outcome="unjudged")
        may_be_hidden = read_script(self.script).handlers or any(
            "Warning" in each.name for each in self.symptom.failures
        )
        if execution.was_cut and may_be_hidden:
            return CUT_OUTPUT
        return _odd_exit(execution, may_be_an_answer=True) or PASSES

    def _calibrated_by_output(self, execution: Execution) -> Symptom:
        """A warning that was only named is from now on this one, not any of its class."""
        named = [failure.name for failure in self.symptom.failures[:1] if not failure.message]
        shown = [warning for warning in find_warnings(execution.stderr) if warning.name in named]
        return self.symptom.but(failure=shown[0]) if shown else self.symptom


class DraftCheck(Check):
    """A model wrote the script. Any failure goes on to the gate, and from then on only that one counts."""

    def _judge_failure(self, execution: Execution, seen: Sequence[Failure]) -> Judgement:
        known, last = self.symptom.failure, seen[-1]
        told = self.symptom.claim.failures if self.symptom.claim else ()
        if artifact := unreported_artifact(last, self.script, told, execution.device):
            return Judgement("unjudged", artifact.summary)
        is_same = not known or known.kind == "hang" or compare_chains([known], seen) == "same"
        # A testing helper puts the values in its message. The gate compares those.
        is_same |= bool(known and known.name == last.name == "AssertionError" and known.function == last.function)
        if is_same and last.name == "AssertionError" and not last.message:
            return FAILED_ASSERTION
        return judged_as("same-failure" if is_same else "unjudged", last)

    def _judge_ending(self, execution: Execution) -> Judgement:
        return PASSES


class CostCheck(Check):
    """The report is of more time or memory, which no one run can show. `cost/` compares runs on two revisions."""

    def _judge_ending(self, execution: Execution) -> Judgement:
        return _odd_exit(execution, may_be_an_answer=False) or COST


class TextCheck(Check):
    """Runs on two releases have shown which lines are the bug, and which take their place."""

    def judge(self, execution: Execution) -> Judgement:
        contrast, lines = self.symptom.contrast, lines_of(execution)
        assert contrast, "`check_of` makes this check only with one"
        if execution.limit:
            return super().judge(execution)
        has_wrong, has_right = (
            [_count(line, lines) >= n for line, n in each.items()] for each in (contrast.wrong, contrast.right)
        )
        error = error_line(execution)
        is_about_the_error = bool(error) and lines[-1] in (*contrast.wrong, *contrast.right)
        if any(has_wrong) or (not has_wrong and not error and not any(has_right)):
            return judged_as("same-failure", ending_failures(execution)[-1]) if is_about_the_error else WRONG_VALUES
        if all(has_right) and not execution.was_cut and (is_about_the_error or not error):
            return Judgement("passed", "raises the error that is asked for") if error else PASSES
        return judged_as("unjudged", ending_failures(execution)[-1]) if error else self._judge_ending(execution)

    def calibrated(self, execution: Execution) -> Symptom:
        return self.symptom

    def is_loose_match(self, execution: Execution) -> bool:
        return False

    def _judge_ending(self, execution: Execution) -> Judgement:
        return UNJUDGED_VALUES


def _count(wanted: str, lines: Sequence[str]) -> int:
    return sum(wanted in (line, masked(line)) for line in lines)


class _OutputCheck(Check):
    """A clean end may be the bug itself, so the output decides."""

    @abstractmethod
    def _knows_right(self, stdout: str) -> bool:
        """Whether anything says what the right output is."""

    @abstractmethod
    def _judge_silence(self, execution: Execution) -> Judgement:
        """Judges a run in which nothing failed, and whose values say nothing."""

    def _judge_ending(self, execution: Execution) -> Judgement:
        answer = judge_values(self.script, self.symptom, execution.stdout)
        if answer == "wrong":
            return UNJUDGED_VALUES if self._has_other_text(execution.stdout) else WRONG_VALUES
        if execution.was_cut:
            return CUT_OUTPUT
        # Some scripts exit 0 to say that they showed the bug, and 1 to say that they did not.
        if answer == "right" and (not execution.exit_code or read_script(self.script).exits_either_way):
            return PASSES
        odd = _odd_exit(execution, may_be_an_answer=answer == "right" or bool(self.symptom.failure))
        return odd or (PASSES if answer == "right" else self._judge_silence(execution))

    def _has_other_text(self, stdout: str) -> bool:
        """The same numbers among other words are not the same bug, unless something says that they are wrong."""
        seen = self.symptom.own_output
        return seen is not None and not self._knows_right(stdout) and not skeletons(stdout) <= skeletons(seen)

    def _judge_other_failure(self, execution: Execution, last: Failure, likeness: Likeness) -> Judgement:
        # Only the reporter's own wrong output counts here: output that was cut short fails any expectation.
        wrong = tuple(mention for mention in self.symptom.mentions if mention.role == "actual")
        was_wrong = judge_values("", Symptom(wrong_values=True, mentions=wrong), execution.stdout) == "wrong"
        if was_wrong and not self.symptom.failure:
            return WRONG_VALUES
        return super()._judge_other_failure(execution, last, likeness)

    def _calibrated_by_output(self, execution: Execution) -> Symptom:
        if not (self._knows_right(execution.stdout) or self.judge(execution) == WRONG_VALUES):
            return self.symptom
        shown = QuotedValue(role="shown", text=execution.stdout, whole=True)
        return self.symptom.but(mentions=(shown, *self.symptom.mentions), own_output=execution.stdout)

    def _prints_other_values(self, execution: Execution) -> bool:
        return self.symptom.wrong_values and not is_as_quoted(self.symptom, execution.stdout)


class ValueCheck(_OutputCheck):
    """The report is of wrong output. Any result that fails the reporter's expectation is the same failure."""

    def _knows_right(self, stdout: str) -> bool:
        return has_expectation(self.script, self.symptom, stdout)

    def _judge_silence(self, execution: Execution) -> Judgement:
        return PASSES if read_script(self.script).is_a_test else UNJUDGED_VALUES


class MissingErrorCheck(_OutputCheck):
    """The report is that bad input goes through. The wanted exception is right."""

    def _knows_right(self, stdout: str) -> bool:
        return True

    def _judge_silence(self, execution: Execution) -> Judgement:
        # Other output than the reporter's may mean that the input is now handled instead of refused.
        if is_as_quoted(self.symptom, execution.stdout):
            # Other code than the reporter means has no cause to raise.
            is_other_code = self.symptom.pass_in_doubt and "imports" not in self.symptom.guessed
            return NOTHING_TO_FIND if is_other_code else Judgement("same-failure", "raises no error")
        return UNJUDGED_VALUES


class AssertionCheck(_OutputCheck):
    """The report's words name no failure, so only the script's own assertions can show one."""

    def _knows_right(self, stdout: str) -> bool:
        return False

    def _judge_silence(self, execution: Execution) -> Judgement:
        return NOTHING_TO_FIND


def _odd_exit(execution: Execution, *, may_be_an_answer: bool) -> Judgement | None:
    """Judges an exit code other than 0, unless the script exits so to say that the bug is gone."""
    is_an_answer = may_be_an_answer and "not reproduced" in execution.stdout.lower().replace("_", " ")
    if execution.exit_code and not is_an_answer:
        return Judgement("unjudged", f"exits with code {execution.exit_code}")
    return None

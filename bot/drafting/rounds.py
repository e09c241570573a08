"""A round: the drafts for one text of one issue, and what came of each. Pure, and stored."""

from typing import Literal

from bot.comment.secrets import mask_secrets
from classifiers.drafts.claims import Draft, UnfitDraftError, read_draft
from classifiers.model import Model
from classifiers.reading import Reading
from repro_runner.result import Result, Run

_OUTPUT_CHARACTERS, _OBJECTION_CHARACTERS = 1200, 500
_FIRST, _SECOND = ("reported", "base"), ("latest", "head")
_CANNOT_TELL = "It shows the bug, but fails in another way on the later revision. Make it work there too."


class Attempt(Model):
    draft: Draft
    standing: Literal["untried", "refused", "partial", "accepted"] = "untried"
    """A `partial` one shows the bug, and cannot tell whether it is fixed. It serves if no better one comes."""
    objection: str = ""
    outputs: tuple[str, ...] = ()


class Round(Model):
    format: Literal[1] = 1
    attempts: tuple[Attempt, ...] = ()
    is_over: bool = False

    @property
    def untried(self) -> Draft | None:
        return next((each.draft for each in self.attempts if each.standing == "untried"), None)

    @property
    def accepted(self) -> Draft | None:
        best = (each.draft for wanted in ("accepted", "partial") for each in self.attempts if each.standing == wanted)
        return next(best, None) if self.is_over else None

    def offered(self, draft: Draft, reading: Reading, most: int) -> "Round":
        """With the model's next answer. It has given up where that is empty, or nothing new."""
        if not draft.script.strip() or any(each.draft == draft for each in self.attempts):
            return self.but(is_over=True)
        try:
            read_draft(reading, draft)
        except UnfitDraftError as why:
            return self._with(Attempt(draft=draft, standing="refused", objection=why.sentence), most)
        return self.but(attempts=(*self.attempts, Attempt(draft=draft)))

    def tried(self, result: Result, most: int) -> "Round":
        """With the result of the untried draft."""
        *earlier, last = self.attempts
        runs = [run for run in result.runs if run.role in (*_FIRST, *_SECOND)]
        if result.verdict not in ("reproduced", "fixed"):
            last = last.but(standing="refused", objection=mask_secrets(result.reason)[:_OBJECTION_CHARACTERS])
        elif result.verdict == "reproduced" and any(run.outcome not in ("same-failure", "passed") for run in runs):
            last = last.but(standing="partial", objection=_CANNOT_TELL)
        else:
            return self.but(attempts=(*earlier, last.but(standing="accepted")), is_over=True)
        # No other draft would get the reported revision to run.
        is_hopeless = result.verdict == "not-run" or (runs and not any(run.role in _FIRST for run in runs))
        last = last.but(outputs=tuple(map(_output, runs)))
        return self.but(attempts=tuple(earlier))._with(last, 0 if is_hopeless else most)

    def _with(self, attempt: Attempt, most: int) -> "Round":
        return self.but(attempts=(*self.attempts, attempt), is_over=len(self.attempts) + 1 >= most)


def _output(run: Run) -> str:
    return mask_secrets(f"{run.role}: {run.summary[:100]}\n") + mask_secrets(run.output)[-_OUTPUT_CHARACTERS:]

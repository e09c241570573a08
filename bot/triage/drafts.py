"""A round of drafts for the App. Each visit moves it on a step, since the model and the runner both answer later."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bot.drafting.prompt import prompt
from bot.drafting.rounds import Round
from bot.triage.host import Host, Record
from bot.triage.state import Drafting, IssueState
from bot.triage.visit import Visit
from classifiers.drafts.claims import UnfitDraftError
from repro_runner.job import Job, Task
from repro_runner.result import Result

_UNDER_WAY = "A model is asked for a script, which counts only if its runs show the reported failure."
_IN_VAIN = "No script that a model drafted showed the reported failure."
_NO_DRAFT = "No script was drafted."
_MOST_UNASKED_ROUNDS = 2


def with_accepted_draft(visit: Visit, state: IssueState) -> Visit:
    """The visit as it is, unless the issue has a draft that still fits its words."""
    if state.drafting and (draft := state.drafting.round.accepted) and visit.reading.repro.origin == "reporter":
        with suppress(UnfitDraftError):
            return visit.with_draft(draft) if visit.reading.kind == "bug" else visit
    return visit


@dataclass(frozen=True)
class TrackedDrafts:
    host: Host
    record: Record
    ordinary: Visit
    job_of: Callable[[Visit], Job | Result]

    @property
    def state(self) -> IssueState:
        return self.record.state

    @property
    def are_possible(self) -> bool:
        is_allowed = bool(self.host.model) and self.ordinary.policy.run.draft
        return is_allowed and self.record.is_open and self.ordinary.can_be_drafted

    def drop_if_stale(self, was_edited: bool) -> bool:
        """True if a verdict goes with the round."""
        state, drafting = self.state, self.state.drafting
        if not drafting or self._still_holds(drafting, was_edited):
            return False
        # Another round counts against the quota again.
        state.drafting, state.digest_since = None, time.time()
        self.host.jobs.keep_only([state.digest] if state.digest else [])
        if self.host.model:
            self.host.model.withdraw()
        return drafting.round.accepted is not None

    def take_what_has_come(self) -> None:
        """The model's answer, or a draft's result. The runs of a draft that they accept become the issue's own."""
        drafting, model = self.state.drafting, self.host.model
        if not (drafting and model):
            return
        if drafting.wants_an_answer and (draft := model.answer_to(drafting.question)):
            drafting = self._update(drafting.round.offered(draft, self.ordinary.reading, model.most_attempts))
        if (job := self._trial(drafting)) and job.digest == drafting.submitted:
            status = self.host.jobs.status(job.digest)
            if not status.pending and (result := status.results.get("replay")):
                self._update(drafting.round.tried(result, model.most_attempts))

    def approve(self, tasks: tuple[Task, ...]) -> None:
        """A maintainer has asked for a run of this text. A round that came to nothing starts again."""
        drafting = self.state.drafting
        if self.are_possible and not (drafting and drafting.round.accepted):
            drafting = drafting if drafting and not drafting.round.is_over else self._new()
            self.state.drafting = drafting.but(asked=tuple(dict.fromkeys((*drafting.asked, *tasks))))

    def go_on(self, undecided: Result | None, may_start: Callable[[], bool]) -> str:
        """`undecided` is the ordinary answer, if runs are allowed and it is final. Returns a remark for the comment."""
        state, model = self.state, self.host.model
        is_due = bool(undecided and self.are_possible and self.ordinary.wants_a_draft(undecided))
        if is_due and not state.drafting and state.unasked_rounds < _MOST_UNASKED_ROUNDS and may_start():
            state.drafting, state.unasked_rounds = self._new(), state.unasked_rounds + 1
        if not (model and (drafting := state.drafting)):
            return ""
        self.host.save()
        if is_due and undecided and drafting.wants_an_answer:
            model.ask(drafting.question, prompt(self.ordinary.reading, undecided.reason, drafting.round.attempts))
        else:
            model.withdraw()
        if is_due and (job := self._trial(drafting)):
            status = self.host.jobs.status(job.digest)
            # What an earlier round made of the same draft may have been a runner's trouble.
            if not (status.pending or (status.results and job.digest == drafting.submitted)):
                self.host.jobs.submit(job, job.digest)
            state.drafting = drafting.but(submitted=job.digest)
        if not (is_due and drafting.asked):
            return ""
        return _UNDER_WAY if not drafting.round.is_over else _IN_VAIN if drafting.round.attempts else _NO_DRAFT

    def _still_holds(self, drafting: Drafting, was_edited: bool) -> bool:
        """An accepted draft outlasts an edit of the prose, and goes through the gate again with the new words."""
        if not drafting.round.accepted:
            return not was_edited and (drafting.round.is_over or self.are_possible)
        visit = with_accepted_draft(self.ordinary, self.state)
        if visit is self.ordinary or (was_edited and self._ordinary_key != drafting.ordinary):
            return False
        job = self.job_of(visit)
        result = self.host.jobs.status(job.digest).results.get("replay") if isinstance(job, Job) else None
        return not (result and result.verdict == "inconclusive")

    def _update(self, drafts: Round) -> Drafting:
        state = self.state
        assert state.drafting, "only a round that has begun moves on"
        state.drafting = state.drafting.but(round=drafts)
        if drafts.accepted and isinstance(job := self.job_of(with_accepted_draft(self.ordinary, state)), Job):
            self.host.jobs.keep_only([job.digest])
            state.digest, state.tasks, state.approved = job.digest, ("replay",), job.approval_key
            state.deferred = tuple(task for task in state.drafting.asked if task != "replay")
        return state.drafting

    def _trial(self, drafting: Drafting) -> Job | None:
        if draft := drafting.round.untried:
            with suppress(UnfitDraftError):
                return job if isinstance(job := self.job_of(self.ordinary.with_draft(draft)), Job) else None
        return None

    def _new(self) -> Drafting:
        return Drafting(began_at=time.time(), ordinary=self._ordinary_key)

    @property
    def _ordinary_key(self) -> str | None:
        return job.approval_key if isinstance(job := self.job_of(self.ordinary), Job) else None

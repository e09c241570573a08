"""Drafts as the command line makes them: one after another, and kept in the home folder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from bot.drafting.endpoint import EndpointError, ask
from bot.drafting.prompt import prompt
from bot.drafting.rounds import Round
from bot.drafting.settings import ModelSettings
from bot.drafting.spending import FileLedger
from classifiers.drafts.claims import Draft, subject_of
from classifiers.reading import Reading
from repro_runner.environments.records import digest, read_record, write_record
from repro_runner.lab import MachineError, Progress, machine_faults
from repro_runner.result import Result

T = TypeVar("T")

_MOST_FAULTS_IN_A_ROW = 3


@dataclass
class LocalDrafts:
    settings: ModelSettings
    progress: Progress
    tell: Callable[[str], None]
    asks_again: bool = True
    """About an issue for which an earlier command got no draft accepted."""
    _faults_in_a_row: int = 0

    def decide(
        self, reading: Reading, reason: str, run: Callable[[Draft], Result], finish: Callable[[Draft, Result], T]
    ) -> T | None:
        """What `finish` makes of an accepted draft. `reason` says why one is needed. A fault is told, not raised."""
        try:
            with machine_faults():
                drafts, results = self._go_round(reading, reason, run)
                if drafts.accepted:
                    return finish(drafts.accepted, results[drafts.accepted])
            why = drafts.attempts[-1].objection if drafts.attempts else "The model wrote none."
        except MachineError as fault:
            drafts, why = Round(is_over=True), str(fault)
        if drafts.is_over:
            self.tell(f'No draft for "{reading.document.title[:60]}". {why}')
        return None

    def _go_round(
        self, reading: Reading, reason: str, run: Callable[[Draft], Result]
    ) -> tuple[Round, dict[Draft, Result]]:
        document, most = reading.document, self.settings.model_attempts
        path = self.settings.home / "drafts" / f"{digest(document.title, document.text, subject_of(reading))}.json"
        try:
            stored = Round.model_validate(read_record(path))
        except ValidationError:
            stored = Round()
        if stored.is_over and not (stored.accepted or self.asks_again):
            return stored, {}
        drafts, results = Round(), {}
        if stored.accepted:
            # It goes through the gate again, since there may be new releases.
            drafts = drafts.offered(stored.accepted, reading, most + 1)
        while not drafts.is_over:
            if draft := drafts.untried:
                results[draft] = result = run(draft)
                drafts = drafts.tried(result, most + bool(stored.accepted))
                if draft == stored.accepted and drafts.attempts[-1].standing == "partial":
                    drafts = drafts.but(is_over=True)
            elif draft := self._ask(reading, reason, drafts):
                drafts = drafts.offered(draft, reading, most + bool(stored.accepted))
            else:
                # What a fault cut short is not kept, so the next command starts afresh.
                return (ended if (ended := drafts.but(is_over=True)).accepted else drafts), results
        if drafts.accepted or not stored.accepted:
            write_record(path, drafts.model_dump(mode="json"))
        return drafts, results

    def _ask(self, reading: Reading, reason: str, drafts: Round) -> Draft | None:
        if self._faults_in_a_row >= _MOST_FAULTS_IN_A_ROW:
            return None
        self.progress(f"Asking the model for draft {len(drafts.attempts) + 1}")
        ledger = FileLedger(self.settings.home / "drafts" / "spent.json")
        try:
            draft = ask(self.settings, ledger, prompt(reading, reason, drafts.attempts))
        except EndpointError as fault:
            self._faults_in_a_row += 1
            is_last = self._faults_in_a_row == _MOST_FAULTS_IN_A_ROW
            self.tell(f"No draft was made. {fault}" + (" This command asks no more." if is_last else ""))
            return None
        self._faults_in_a_row = 0
        return draft

"""What the App asks of the model. A visit never waits for it: a task of its own asks, and sends for the next visit."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Engine, delete, select, update

from bot.app.events import IssueId, key_of
from bot.app.services import Services
from bot.app.store import DAY
from bot.database.locking import exclusive
from bot.database.tables import model_questions, model_spending, upsert
from bot.drafting.endpoint import EndpointError, SpentError, ask
from bot.drafting.prompt import Message
from classifiers.drafts.claims import Draft

log = logging.getLogger(__name__)

_WAITS_SECONDS = (60, 600, 3600, 6 * 3600)
_GIVEN_UP = Draft(script="", quote="")

question = model_questions.c


@dataclass
class StoredQuestions:
    """One issue's. It has at most one question open."""

    services: Services
    issue_id: IssueId
    name: str
    most_attempts: int
    retry_at: float | None = None
    """When a question that met a fault is next worth a visit."""

    def ask(self, key: str, messages: Sequence[Message]) -> None:
        subject, now = self.issue_id.key, time.time()
        with self.services.engine.begin() as connection:
            row = connection.execute(
                select(model_questions).where(question.subject == subject, question.key == key)
            ).first()
            if row and (row.retry_at is None or row.retry_at > now):
                self.retry_at = row.retry_at
                return
            details = {"key": key, "name": self.name, "messages": json.dumps(messages), "asked_at": now}
            details |= {"answer": None, "retry_at": None, "faults": row.faults if row else 0}
            upsert(connection, model_questions, {"subject": subject, **details}, details)
            # One at a time for each installation, so that none holds up another.
            self.services.workflows.enqueue(connection, "drafts", "draft", key_of(self.issue_id.installation))
        self.services.workflows.wake("drafts")

    def answer_to(self, key: str) -> Draft | None:
        with self.services.engine.connect() as connection:
            this = (question.subject == self.issue_id.key) & (question.key == key)
            answer = connection.scalar(select(question.answer).where(this))
        return Draft.model_validate_json(answer) if answer else None

    def withdraw(self) -> None:
        with self.services.engine.begin() as connection:
            connection.execute(delete(model_questions).where(question.subject == self.issue_id.key))


@dataclass(frozen=True)
class _StoredLedger:
    engine: Engine

    def add(self, day: str, tokens: int, limit: int | None = None) -> bool:
        with exclusive(self.engine, "quota") as connection:
            total = (
                connection.scalar(select(model_spending.c.tokens).where(model_spending.c.day == day)) or 0
            ) + tokens
            if limit is not None and total > limit:
                return False
            upsert(connection, model_spending, {"day": day, "tokens": total}, {"tokens": total})
            connection.execute(delete(model_spending).where(model_spending.c.day < day))
        return True


def put_to_the_model(services: Services, installation_key: str) -> None:
    """The installation's oldest open question."""
    is_open = question.subject.startswith(installation_key) & question.answer.is_(None) & question.retry_at.is_(None)
    with services.engine.connect() as connection:
        row = connection.execute(select(model_questions).where(is_open).order_by(question.asked_at)).first()
    if row is None:
        return
    try:
        if not services.model:
            raise EndpointError("This server has no model: give every server the same TRIAGE_MODEL.")
        draft = ask(services.model, _StoredLedger(services.engine), json.loads(row.messages))
        outcome: dict[str, object] = {"answer": draft.model_dump_json()}
    except EndpointError as fault:
        outcome = _after(fault, row.faults)
        log.warning("no draft", extra={"issue": row.name, "error": str(fault)})
        services.store.note_failure(row.subject, row.name, f"No draft was made. {fault}")
    with services.engine.begin() as connection:
        this = (question.subject == row.subject) & (question.key == row.key)
        if connection.execute(update(model_questions).where(this).values(outcome)).rowcount:
            services.turns.schedule_visit(connection, row.subject)
    services.workflows.wake("issues")


def _after(fault: EndpointError, earlier_faults: int) -> dict[str, object]:
    if earlier_faults >= len(_WAITS_SECONDS):
        return {"answer": _GIVEN_UP.model_dump_json()}
    now = time.time()
    wait = DAY - now % DAY if isinstance(fault, SpentError) else _WAITS_SECONDS[earlier_faults]
    return {"retry_at": now + wait, "faults": earlier_faults + 1}

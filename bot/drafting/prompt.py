"""All that a model is sent. Pure."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal, TypedDict

from bot.comment.secrets import mask_secrets
from bot.drafting.rounds import Attempt
from bot.runner.protocol import ends
from classifiers.drafts.claims import subject_of
from classifiers.reading import Reading

SCHEMA: dict[str, object] = {
    "type": "object",
    "properties": {"script": {"type": "string"}, "quote": {"type": "string"}},
    "required": ["script", "quote"],
    "additionalProperties": False,
}
_TITLE_CHARACTERS, _TEXT_CHARACTERS, _REASON_CHARACTERS = 300, 12_000, 500


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


def prompt(reading: Reading, reason: str, attempts: Sequence[Attempt]) -> list[Message]:
    """`reason` says why the issue was not decided."""
    document, package = reading.document, subject_of(reading)
    report = {
        "package": package,
        "reported_version": reading.environment.versions.get(package or ""),
        "title": mask_secrets(document.title)[:_TITLE_CHARACTERS],
        "text": ends(mask_secrets(document.text), _TEXT_CHARACTERS),
        "why_undecided": mask_secrets(reason)[:_REASON_CHARACTERS],
    }
    messages: list[Message] = [
        {"role": "system", "content": files(__package__).joinpath("instructions.txt").read_text(encoding="utf-8")},
        {"role": "user", "content": json.dumps(report, ensure_ascii=False)},
    ]
    for attempt in attempts:
        feedback = {"refused": attempt.objection, "runs": attempt.outputs}
        messages.append({"role": "assistant", "content": attempt.draft.model_dump_json()})
        messages.append({"role": "user", "content": json.dumps(feedback, ensure_ascii=False)})
    return messages

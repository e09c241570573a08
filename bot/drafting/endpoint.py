"""One request to the operator's model. It gets no tools, and only a script and a quote are taken from its answer."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, cast

from pydantic import Field, ValidationError

from bot.drafting.prompt import SCHEMA, Message
from bot.drafting.settings import ModelSettings
from bot.drafting.spending import Ledger
from classifiers.drafts.claims import MOST_QUOTE_CHARACTERS, MOST_SCRIPT_CHARACTERS, Draft
from classifiers.errors import TriageError
from classifiers.model import Model

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletionMessageParam

_BYTES_IN_A_TOKEN = 3


class EndpointError(TriageError):
    """For the operator, and never posted."""


class SpentError(EndpointError):
    """Nothing more is asked until the day ends."""


class _UnansweredError(EndpointError):
    """The endpoint did no work, and so charges for none."""


class _Said(Model):
    content: str | None = None


class _Choice(Model):
    message: _Said
    finish_reason: str | None = None


class _Usage(Model):
    total_tokens: int = 0


class _Completion(Model):
    choices: tuple[_Choice, ...] = Field(min_length=1)
    usage: _Usage | None = None


def ask(settings: ModelSettings, ledger: Ledger, messages: Sequence[Message]) -> Draft:
    """Raises EndpointError."""
    day, limit = datetime.now(UTC).date().isoformat(), settings.model_daily_tokens
    most = sum(len(each["content"].encode()) for each in messages) // _BYTES_IN_A_TOKEN + settings.model_tokens
    if not ledger.add(day, most, limit):
        raise SpentError(f"The model was not asked: that could pass TRIAGE_MODEL_DAILY_TOKENS, {limit:,}.")
    try:
        completion = _Completion.model_validate_json(asyncio.run(_request(settings, messages)))
    except _UnansweredError:
        ledger.add(day, -most)
        raise
    except ValidationError:
        raise EndpointError("What TRIAGE_MODEL_URL answered is not a chat completion.") from None
    if completion.usage and completion.usage.total_tokens > 0:
        ledger.add(day, min(completion.usage.total_tokens, limit) - most)
    return _draft_in(completion.choices[0])


def _draft_in(choice: _Choice) -> Draft:
    try:
        draft = Draft.model_validate_json(choice.message.content or "")
    except ValidationError:
        if choice.finish_reason == "length":
            raise EndpointError("The model's answer was cut off at TRIAGE_MODEL_TOKENS.") from None
        raise EndpointError("The model's answer is not JSON with `script` and `quote`.") from None
    # It is stored, and one character too many is enough to have it refused.
    return Draft(script=draft.script[: MOST_SCRIPT_CHARACTERS + 1], quote=draft.quote[: MOST_QUOTE_CHARACTERS + 1])


async def _request(settings: ModelSettings, messages: Sequence[Message]) -> bytes:
    import openai

    # Left to itself, the client would send OPENAI_API_KEY and its account to whatever endpoint this is.
    client = openai.AsyncOpenAI(
        base_url=str(settings.model_url), api_key=settings.key or "none", max_retries=1, timeout=None
    )
    client.organization = client.project = None
    try:
        # The client's own timeout is for each read, which an answer that trickles never meets.
        async with asyncio.timeout(settings.model_seconds), client:
            answer = await client.chat.completions.with_raw_response.create(
                model=settings.model or "",
                messages=cast("list[ChatCompletionMessageParam]", messages),
                max_completion_tokens=settings.model_tokens,
                temperature=openai.omit if settings.model_temperature is None else settings.model_temperature,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "draft", "strict": True, "schema": SCHEMA},
                },
            )
            return answer.content
    except TimeoutError:
        raise EndpointError(
            f"The model gave no answer in TRIAGE_MODEL_SECONDS, {settings.model_seconds:g} s."
        ) from None
    except openai.APIStatusError as error:
        said = " ".join(error.response.text.replace(settings.key or "\0", "[masked]").split())[:200]
        raise _UnansweredError(f"The model's endpoint answered {error.status_code}: {said or 'nothing'}") from None
    except openai.OpenAIError:
        raise _UnansweredError("The model's endpoint cannot be reached. Check TRIAGE_MODEL_URL.") from None

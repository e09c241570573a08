"""One JSON object a line on standard error, with no secret in it."""

import json
import logging
from collections.abc import Iterable
from datetime import UTC, datetime

from bot.comment.secrets import mask_secrets

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# At their debug level these log whole requests and answers, tokens included.
_TALKATIVE = ("github", "urllib3", "alembic", "markdown_it", "filelock", "asyncio", "dbos")


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self._secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        details = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info:
            details["traceback"] = self.formatException(record.exc_info)
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": self._mask(record.getMessage()),
        }
        return json.dumps(entry | {name: self._plain(value) for name, value in details.items()})

    def _plain(self, value: object) -> object:
        return value if isinstance(value, int | float | None) else self._mask(str(value))

    def _mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return mask_secrets(text)


def start_logging(level: str, secrets: Iterable[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.WARNING)
    # Unless these have a handler, their libraries add one that writes plain text.
    for name in ("dbos", "github"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = True
    # It warns of every request that has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)

"""Runner tokens. Only a hash is stored; a token is 256 random bits, so a fast hash is enough."""

import hashlib
import re
import secrets
import time

from sqlalchemy import Engine, delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from bot.database.tables import runner_tokens, runners
from classifiers.errors import TriageError
from classifiers.model import Model

TOKEN_PREFIX = "triage_runner_"
"""Lets secret scanners and log filters recognise a token."""


class TokenInfo(Model):
    name: str
    created_at: float
    used_at: float | None


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(engine: Engine, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise TriageError("A token's name is up to 64 letters, digits, dots, dashes and underscores, such as h100-1.")
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    try:
        with engine.begin() as connection:
            row = {"name": name, "token_hash": fingerprint(token), "created_at": time.time()}
            connection.execute(insert(runner_tokens).values(row))
    except IntegrityError:
        raise TriageError(f"A token named {name} exists. Choose another name, or revoke that one first.") from None
    return token


def revoke_token(engine: Engine, name: str) -> None:
    """Its runners can no longer renew their leases, so their jobs are offered again."""
    with engine.begin() as connection:
        if not connection.execute(delete(runner_tokens).where(runner_tokens.c.name == name)).rowcount:
            raise TriageError(f"No token is named {name}. `triage token list` shows the names.")
        connection.execute(delete(runners).where(runners.c.name == name))


def list_tokens(engine: Engine) -> list[TokenInfo]:
    used_at = select(func.max(runners.c.seen_at)).where(runners.c.name == runner_tokens.c.name).scalar_subquery()
    query = select(runner_tokens.c.name, runner_tokens.c.created_at, used_at.label("used_at")).order_by("name")
    with engine.connect() as connection:
        return [TokenInfo(**row) for row in connection.execute(query).mappings()]


def token_name(engine: Engine, token: str) -> str | None:
    with engine.connect() as connection:
        name: str | None = connection.scalar(select(runner_tokens.c.name).filter_by(token_hash=fingerprint(token)))
    return name

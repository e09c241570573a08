"""The long-lived parts that every task works with."""

from dataclasses import dataclass

from sqlalchemy import Engine

from bot.github.app import GitHubApp
from bot.runs.queue import RunQueue
from bot.service.inbox import Inbox
from bot.service.pacing import Pacer
from bot.service.settings import ServiceSettings
from bot.service.store import Store
from bot.service.workflows import Workflows
from repro_runner.job import Limits


@dataclass(frozen=True)
class Desk:
    settings: ServiceSettings
    limits: Limits
    """The operator's, which a repository can only lower."""
    app: GitHubApp
    engine: Engine
    workflows: Workflows
    inbox: Inbox
    store: Store
    pacer: Pacer
    queue: RunQueue

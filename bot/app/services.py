"""The long-lived parts that every task works with."""

from dataclasses import dataclass

from sqlalchemy import Engine

from bot.app.inbox import Inbox
from bot.app.mirrors import Mirrors
from bot.app.pacing import Pacer
from bot.app.settings import ServiceSettings
from bot.app.store import IssueStore
from bot.app.turns import Turns
from bot.app.workflows import Workflows
from bot.drafting.settings import ModelSettings
from bot.github.app import GitHubApp
from bot.run_queue.queue import RunQueue
from bot.run_queue.transfers import Transfers
from repro_runner.job import Limits


@dataclass(frozen=True)
class Services:
    settings: ServiceSettings
    limits: Limits
    """The operator's, which a repository can only lower."""
    app: GitHubApp
    engine: Engine
    workflows: Workflows
    inbox: Inbox
    turns: Turns
    store: IssueStore
    pacer: Pacer
    queue: RunQueue
    mirrors: Mirrors
    transfers: Transfers
    model: ModelSettings | None

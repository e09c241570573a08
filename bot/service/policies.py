"""A repository's policy, within what the operator allows."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bot.github.client import GitHub
from bot.policy.loading import POLICY_PATH, parse_policy
from bot.policy.model import Policy, RunPolicy
from bot.service.settings import ServiceSettings
from classifiers.errors import TriageError

Who = Literal["writers", "everyone", "on-request", "nobody"]

_ASKS_FOR_QUIET = re.compile(r"dry.?run|label.?only|\bmode\s{0,20}:(?!\s{0,20}[\"']?comment\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Rules:
    policy: Policy
    mistake: str | None = None
    """What is wrong with the file. Until it is mended nothing is run or labelled, since it may forbid that."""

    def who_runs(self, settings: ServiceSettings) -> Who:
        who = self.policy.run.who
        return settings.run_for if who in (None, "everyone") else who


def read_rules(github: GitHub, repo: str) -> Rules:
    """Read on every visit, so that switching to dry-run holds at once."""
    return _parse(github.read_file(repo, POLICY_PATH) or "")


@lru_cache(maxsize=32)
def _parse(text: str) -> Rules:
    try:
        return Rules(parse_policy(text))
    except TriageError as error:
        quiet = any(_ASKS_FOR_QUIET.search(line.partition("#")[0]) for line in text.splitlines())
        return Rules(Policy(mode="dry-run" if quiet else "comment", run=RunPolicy(who="nobody")), str(error))

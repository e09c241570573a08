"""Fetches a repository's policy. A file with a mistake gives a policy that is safe whatever it meant."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bot.github.client import GitHub
from bot.policy.loading import POLICY_PATH, parse_policy
from bot.policy.model import Policy, RunPolicy
from classifiers.errors import TriageError

_ASKS_FOR_QUIET = re.compile(r"dry.?run|label.?only|\bmode\s{0,20}:(?!\s{0,20}[\"']?comment\b)", re.IGNORECASE)


@dataclass(frozen=True)
class LoadedPolicy:
    policy: Policy
    mistake: str | None = None
    """What is wrong with the file. Until it is mended nothing is run or labelled, since it may forbid that."""


def fetch_policy(github: GitHub, repo: str) -> LoadedPolicy:
    """Read on every visit, so that switching to dry-run holds at once."""
    return _parse(github.read_file(repo, POLICY_PATH) or "")


@lru_cache(maxsize=32)
def _parse(text: str) -> LoadedPolicy:
    try:
        return LoadedPolicy(parse_policy(text))
    except TriageError as error:
        quiet = any(_ASKS_FOR_QUIET.search(line.partition("#")[0]) for line in text.splitlines())
        return LoadedPolicy(Policy(mode="dry-run" if quiet else "comment", run=RunPolicy(who="nobody")), str(error))

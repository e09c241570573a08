"""The process that trains one repository, so that its memory and its hold on the interpreter are not the server's.

usage: python -m bot.app.tasks.trainer INSTALLATION OWNER/REPO
It prints a `TrainerOutcome`, and ends if its input closes.
"""

import os
import sys
import threading

from bot.app.settings import ServiceSettings, app_credentials
from bot.github.app import GitHubApp
from bot.github.errors import RateLimitedError, TransientError
from bot.history import updates
from bot.policy.fetching import fetch_policy
from bot.settings import load_settings
from classifiers.errors import TriageError
from classifiers.model import Model

_OUTAGE_SECONDS = 300


class TrainerOutcome(Model):
    error: str | None = None
    retry_after: float | None = None
    rate_limited: bool = False
    repair: str | None = None


def _train(installation: int, repo: str) -> TrainerOutcome:
    try:
        settings = load_settings(ServiceSettings)
        credentials = app_credentials(settings)
        app = GitHubApp(credentials.api_url, credentials.app_id, credentials.private_key)
        with app.installation(installation) as github:
            ours = updates.renamed_labels(fetch_policy(github, repo).policy)
            training = updates.train_from_github(settings.home, repo, github, ours)
    except RateLimitedError as error:
        return TrainerOutcome(error=str(error), retry_after=error.retry_after, rate_limited=True)
    except TriageError as error:
        return TrainerOutcome(
            error=str(error), retry_after=_OUTAGE_SECONDS if isinstance(error, TransientError) else None
        )
    return TrainerOutcome(repair=training.repair)


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    os.nice(5)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    print(_train(int(sys.argv[1]), sys.argv[2]).model_dump_json())

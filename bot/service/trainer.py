"""The process that trains one repository, so that its memory and its hold on the interpreter are not the server's.

usage: python -m bot.service.trainer INSTALLATION OWNER/REPO. It prints an `Outcome`, and ends if its input closes.
"""

import os
import sys
import threading

from bot.github.app import GitHubApp
from bot.github.errors import RateLimitedError, TransientError
from bot.history import upkeep
from bot.service.policies import read_rules
from bot.service.settings import ServiceSettings, app_credentials
from bot.settings import load_settings
from classifiers.errors import TriageError
from classifiers.model import Model

_OUTAGE_SECONDS = 300


class Outcome(Model):
    error: str | None = None
    retry_after: float | None = None
    rate_limited: bool = False


def _train(installation: int, repo: str) -> Outcome:
    try:
        settings = load_settings(ServiceSettings)
        credentials = app_credentials(settings)
        app = GitHubApp(credentials.api_url, credentials.app_id, credentials.private_key)
        with app.installation(installation) as github:
            ours = upkeep.renamed_labels(read_rules(github, repo).policy)
            upkeep.train_from_github(settings.home, repo, github, ours)
    except RateLimitedError as error:
        return Outcome(error=str(error), retry_after=error.retry_after, rate_limited=True)
    except TriageError as error:
        return Outcome(error=str(error), retry_after=_OUTAGE_SECONDS if isinstance(error, TransientError) else None)
    return Outcome()


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    os.nice(5)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    print(_train(int(sys.argv[1]), sys.argv[2]).model_dump_json())

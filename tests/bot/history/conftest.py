import shutil

import pytest

from bot.history.updates import train_from_issues
from tests.support.github import emulator, repo  # noqa: F401
from tests.support.history import write_history


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    home = tmp_path_factory.mktemp("trained")
    train_from_issues(home, "acme/widgets", write_history(90))
    return home


@pytest.fixture
def home(trained_once, tmp_path):
    """A `TRIAGE_HOME` in which acme/widgets is trained on 90 issues."""
    return shutil.copytree(trained_once, tmp_path / "home")

import pytest

from repro_runner.execute import execute
from repro_runner.job import Limits
from tests.support.lab import installed_lab, lab, make_lab  # noqa: F401
from tests.support.reports import job_from
from tests.support.wheel_index import serve_wheels


@pytest.fixture
def index():
    with serve_wheels() as index:
        yield index


@pytest.fixture
def search(index, tmp_path):
    """Runs a task on a report about the packages of the loopback index."""

    def search(task, body, limits=Limits()):  # noqa: B008
        small_lab = make_lab(tmp_path, index_url=index.url, extra_packages={"top": "top", "base": "base"})
        return execute(job_from("It fails", body, task=task, limits=limits), small_lab, lambda step: None)

    return search

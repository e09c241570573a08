"""An index that is down is told from one that lacks something, and neither is described in its own words."""

import pytest

from repro_runner.environments.index import Index
from repro_runner.lab import BuildError, EnvironmentSpec, MachineError, NoIndexError
from tests.support.wheel_index import TOKEN

ALPHA = EnvironmentSpec(("alpha",), {"alpha": "1.0"})
OUTAGES = {
    "unavailable": lambda path: (503, b""),
    "not found": lambda path: (404, b""),
    "maintenance": lambda path: (200, b"<h1>Back soon</h1>"),
    "maintenance with links": lambda path: (200, b'<a href="/status">Status</a>'),
    "files unavailable": lambda path: path.endswith(".whl") and (503, b""),
    "files not found": lambda path: path.endswith(".whl") and (404, b""),
    "files replaced": lambda path: path.endswith(".whl") and (200, b"<h1>Back soon</h1>"),
}


def assert_private(text):
    assert TOKEN not in text
    assert "127.0.0.1" not in text


@pytest.mark.parametrize("is_listed", [False, True], ids=["at the listing", "at uv"])
@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_is_the_machines_fault_and_is_not_remembered(small_lab, index, tmp_path, caplog, outage, is_listed):
    lab = small_lab(awaits_index=True)
    if is_listed:
        lab.releases("alpha", None)
    index.outage = OUTAGES[outage]
    with pytest.raises(MachineError, match="package index") as raised:
        lab.build(ALPHA, print)
    assert_private(str(raised.value) + caplog.text)
    assert not list(tmp_path.glob("home/cache/environments/*"))
    index.outage = lambda path: None
    assert lab.build(ALPHA, print).exact


@pytest.mark.parametrize("outage", ["not found", "files unavailable"])
def test_a_lab_that_cannot_wait_says_that_the_index_failed(small_lab, index, outage):
    index.outage = OUTAGES[outage]
    with pytest.raises(BuildError, match=r"^The package index .* No installed environment has alpha") as raised:
        small_lab().build(ALPHA, print)
    assert_private(str(raised.value))


@pytest.mark.parametrize(
    ("lacking", "said"),
    [
        ("/alpha/", "no wheel of alpha"),
        ("/beta/", "beta was not found"),
        ("alpha-1.0-py3-none-any.whl", "no usable wheel"),
    ],
)
def test_what_a_working_index_lacks_is_an_answer(small_lab, index, lacking, said):
    index.outage = lambda path: path.endswith(lacking) and (404, b"")
    with pytest.raises(BuildError, match=said) as raised:
        small_lab(awaits_index=True).build(ALPHA, print)
    assert_private(str(raised.value))


def test_a_default_index_is_awaited_only_once_it_has_answered(index, tmp_path, monkeypatch):
    monkeypatch.setattr("pypi_simple.PYPI_SIMPLE_ENDPOINT", index.url)
    index.outage = OUTAGES["unavailable"]
    with pytest.raises(NoIndexError):
        Index(None, tmp_path, is_awaited=True).wheels("alpha", None)
    index.outage = lambda path: path.endswith("/beta/") and (503, b"")
    default = Index(None, tmp_path, is_awaited=True)
    default.wheels("alpha", None)
    with pytest.raises(MachineError):
        default.wheels("beta", None)

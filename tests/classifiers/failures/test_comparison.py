"""pairs.toml holds pairs of error lines, under what they are to each other."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.failures.comparison import compare
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_failures

PAIRS = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text())


@pytest.mark.parametrize(
    ("likeness", "reported", "seen"), [(likeness, *pair) for likeness, pairs in PAIRS.items() for pair in pairs]
)
def test_pairs(likeness, reported, seen):
    assert compare(find_failures(reported)[-1], find_failures(seen)[-1]) == likeness


@given(st.text(max_size=200))
def test_a_failure_is_itself_and_never_one_of_another_type(message):
    failure = Failure(kind="exception", name="ValueError", message=message)
    assert compare(failure, failure) == "same"
    assert compare(failure, failure.model_copy(update={"name": "TypeError"})) == "different"

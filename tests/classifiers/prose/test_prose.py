import pytest

from classifiers.issue import Issue
from classifiers.prose.outcome import outcome_of
from classifiers.prose.sentences import sentences, split_sentences
from classifiers.reading import read_issue


@pytest.mark.parametrize(
    ("sentence", "outcome"),
    [
        ("it stopped crashing", "works"),
        ("this no longer raises an error", "works"),
        ("casting first avoids the segfault", "works"),
        ("the error goes away", "works"),
        ("it does not really work", "fails"),
        ("this should not crash", "fails"),
        ("i cannot call it without getting an error", "fails"),
        ("it used to work", None),
        ("sum works and mean fails", None),
    ],
)
def test_whether_something_works_or_fails(sentence, outcome):
    assert outcome_of(sentence) == outcome


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("It gives [1. nan] and [2. 3.] here. Why?", 2),
        ("Fine on 0.5.0. 0.5.1 fails.", 2),
        ("Small inputs, e.g. scalars, are\nfine.", 1),
        ("**It fails.** See below\n- one\n- two", 4),
    ],
)
def test_where_sentences_end(text, count):
    assert len(sentences(text)) == count
    assert "".join(split_sentences(text)) == text


def test_every_reader_takes_a_failure_that_stopped_for_none():
    words = "On jax 0.4.30 it stopped segfaulting."
    body = f"```python\nimport jax\nprint(jax.nn.relu(-1.0))\n```\n\n{words} On jax 0.5.0 it raises a KeyError."
    reading = read_issue(Issue(title="relu fails", body=body))
    assert reading.environment.working == {"jax": ("0.4.30",)}
    assert [failure.name for failure in reading.symptom.failures] == ["KeyError"]
    assert not reading.signatures

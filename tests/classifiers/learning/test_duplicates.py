from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.issue import Issue
from classifiers.learning.duplicates import DuplicateIndex, Entry, Postings, rank_similar
from classifiers.learning.fingerprint import fingerprint
from classifiers.learning.likeness import likeness_bag
from classifiers.learning.terms import Bag
from classifiers.text.blocks import split_issue
from tests.support.history import START, write_history

# A pair is `duplicate` or `different`, then the earlier issue and the later one, each under a line of `=====`.
PAIRS = sorted(Path(__file__).with_name("pairs").glob("*.txt"))
TITLE, BODY = "Quantile ignores its weights", "With weights, the quantile of a skewed sample equals the plain median."


def entry(issue):
    created = issue.created_at.timestamp() if issue.created_at else None
    return Entry(issue.number, created, likeness_bag(split_issue(issue)))


def filed(number, day=None, title=TITLE, body=BODY):
    return Issue(title=title, body=body, number=number, created_at=None if day is None else START + timedelta(day))


def ranked(issue, indexed, recent=()):
    index = DuplicateIndex.build([entry(each) for each in indexed])
    return rank_similar(index, Postings.build([entry(each) for each in recent], index.vocabulary), entry(issue), 10)


@pytest.mark.parametrize("history", [0, 60])
@pytest.mark.parametrize("path", PAIRS, ids=lambda path: path.stem)
def test_pair(path, history):
    expected, *texts = path.read_text().split("\n=====\n")
    earlier, later = (filed(100 + at, 50 + at, *text.split("\n", 1)) for at, text in enumerate(texts))
    best = ranked(later, [*write_history(history), earlier])[0]
    assert (best.number, best.confident) == (100, expected == "duplicate")


@pytest.mark.parametrize(
    ("issue", "expected"),
    [
        (filed(2, day=2), {1}),
        (filed(9, day=2.5), {1, 2}),
        (filed(9, day=2), {1, 2}),
        (filed(None, day=1.5), {1}),
        (filed(3), {1, 2}),
        (filed(None), {1, 2, 3}),
        (filed(1, day=9), {2, 3}),
    ],
)
def test_only_earlier_issues_are_offered(issue, expected):
    assert {each.number for each in ranked(issue, [filed(day, day) for day in (1, 2, 3)])} == expected


def test_an_edit_replaces_what_the_index_holds():
    edited = filed(1, 1, "Typo", "Fixed spelling.")
    assert ranked(filed(2, 2), [filed(1, 1)])[0].confident
    assert not any(each.confident for each in ranked(filed(2, 2), [filed(1, 1)], recent=[edited]))


def test_of_two_loose_matches_the_newer_comes_first():
    old, new = (filed(number, day, "Quantile is slow", "It takes a minute.") for number, day in ((1, 0), (2, 700)))
    assert [each.number for each in ranked(filed(3, 701), [old, new])] == [2, 1]


def test_age_does_not_bury_a_sure_duplicate():
    loose = filed(2, 2999, "Quantile ignores its axis", "The quantile of a sample equals the plain median.")
    assert ranked(filed(3, 3000), [filed(1, 0), loose])[0].number == 1


def test_a_segfault_has_a_fingerprint_only_with_a_librarys_frames():
    def crash(*files):
        frames = "".join(f'  File "{file}", line 7 in launch\n' for file in files)
        return fingerprint(split_issue(Issue(body=f"```\nFatal Python error: Segmentation fault\n\n{frames}```")))

    assert crash() is crash("/home/ana/run.py") is None
    assert crash("/a/site-packages/jax/fft.py", "/home/ana/run.py") == crash("/b/dist-packages/jax/fft.py")
    assert crash("/a/site-packages/jax/fft.py") not in (None, crash("/a/site-packages/jax/sort.py"))


@given(st.text(), st.text())
def test_any_text_can_be_stored_and_ranked(title, body):
    issue = filed(2, 2, title, body)
    bag = entry(issue).bag
    restored = Bag.from_bytes(bag.to_bytes())
    assert (restored.terms.tolist(), restored.counts.tolist()) == (bag.terms.tolist(), bag.counts.tolist())
    assert all(0 < each.score <= 1 for each in ranked(issue, [filed(1, 1, title, body)]))

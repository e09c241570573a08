from hypothesis import given
from hypothesis import strategies as st

from repro_runner.context import OutOfTimeError
from repro_runner.search.edge import Edge, find_edge

histories = st.lists(st.sampled_from([True, False, None]), max_size=60).map(lambda rest: [True, *rest])


def search(history, hints=()):
    asked = []

    def probe(position):
        asked.append(position)
        return history[position]

    return find_edge(len(history) - 1, probe, hints), asked


@given(histories, st.lists(st.integers(-5, 70), max_size=3))
def test_an_edge_claims_only_what_was_seen(history, hints):
    edge, asked = search(history, hints)
    assert history[edge.last_bad] is True
    assert all(0 < position < len(history) for position in asked)
    if edge.first_good is not None:
        assert history[edge.first_good] is False
        assert all(answer is None for answer in history[edge.last_bad + 1 : edge.first_good])


@given(st.integers(0, 200), st.integers(1, 200))
def test_one_change_is_found_in_logarithmic_time_and_confirmed(bad, good):
    edge, asked = search([True] * (bad + 1) + [False] * good)
    assert edge == Edge(bad, bad + 1)
    assert len(asked) <= 2 * (bad + 1).bit_length() + 3
    assert asked.count(bad + 1) == 2
    assert asked.count(bad) == (2 if bad else 0)


@given(st.integers(0, 700), st.integers(1, 700), st.integers(1, 3))
def test_between_two_known_ends_more_lanes_take_fewer_rounds(bad, good, width):
    rounds = []
    edge = find_edge(bad + good, lambda at: at <= bad, is_bracketed=True, width=lambda: width, narrowed=rounds.append)
    assert edge == Edge(bad, bad + 1)
    assert (width + 1) ** (len(rounds) - 1) < bad + good


@given(st.booleans(), st.integers(1, 50))
def test_an_end_that_was_only_taken_on_trust_is_no_edge(answer, last):
    assert not find_edge(last, lambda position: answer, is_bracketed=True).is_exact


@given(st.integers(0, 40), st.integers(1, 100))
def test_a_missing_api_ends_the_search_without_an_answer(bad, missing):
    edge, asked = search([True] * (bad + 1) + [None] * missing)
    assert edge == Edge(bad, None)
    assert len(asked) <= 15


def test_releases_that_cannot_tell_beside_the_change_give_an_interval():
    edge, _ = search([True, True, None, None, False, False])
    assert edge == Edge(1, 4)
    assert not edge.is_exact


def test_a_bug_in_one_release_is_not_confused_with_an_older_one():
    assert search([True, False, False, True, True, True])[0] == Edge(0, 1)


def test_a_hint_finds_a_good_release_that_doubling_would_skip():
    history = [True] * 11 + [False] + [True] * 10
    assert search(history)[0].first_good is None
    assert search(history, hints=[11])[0] == Edge(10, 11)


def test_a_pass_that_does_not_repeat_is_no_boundary():
    answers = {1: iter([False, True]), 2: iter([False, False])}
    assert find_edge(2, lambda position: next(answers[position])) == Edge(0, 2)


def test_an_edge_is_not_exact_until_it_is_confirmed():
    answers = [False]

    def probe(position):
        if not answers:
            raise OutOfTimeError
        return answers.pop()

    assert not find_edge(5, probe).is_exact


def test_a_spent_budget_keeps_what_is_known():
    def probe(position):
        if position > 2:
            raise OutOfTimeError
        return True

    assert find_edge(30, probe) == Edge(2, None, finished=False)

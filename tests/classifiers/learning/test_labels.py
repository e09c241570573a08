import random
from dataclasses import replace

import numpy as np
import pytest

from classifiers.issue import Issue
from classifiers.learning.evidence import Evidence
from classifiers.learning.examples import Example, choose_splits
from classifiers.learning.features import label_bag
from classifiers.learning.labels import predict_labels
from classifiers.learning.quality import is_no_worse
from classifiers.learning.training import train_labels
from classifiers.reading import read_issue
from tests.support.history import AUTODIFF, COIN_FLIP, DOCS, SHARDING, TOPICS, new_issue, write_history


def examples_of(issues):
    return [Example(issue.number, label_bag(read_issue(issue)), frozenset(issue.labels)) for issue in issues]


def trained(examples):
    return train_labels(examples, True, lambda done, total: None)


def shuffled(examples):
    labels = random.Random(0).sample([example.labels for example in examples], len(examples))
    return [replace(example, labels=each) for example, each in zip(examples, labels, strict=True)]


def predicted(model, issue, precision=0.9, refused=(), present=()):
    return predict_labels(model, read_issue(issue), precision, refused, present)


def actions(model, issue, **options):
    return {label.name: label.action for label in predicted(model, issue, **options)[1]}


@pytest.fixture(scope="module")
def examples():
    return examples_of(write_history(120))


@pytest.fixture(scope="module")
def model(examples):
    return trained(examples)


@pytest.mark.parametrize("area", TOPICS)
def test_a_clear_label_is_applied_with_its_words_and_its_record(model, area):
    scores, (label,) = predicted(model, new_issue(area))
    assert scores.keys() == {*TOPICS, COIN_FLIP}
    assert (label.name, label.action) == (area, "apply")
    assert set(label.reason.split('"')[1::2]) <= set(TOPICS[area])
    assert label.reason.count('"') == 6
    assert "held-out issues" in label.reason


def test_a_label_given_at_random_is_never_offered(model):
    assert not any(COIN_FLIP in actions(model, new_issue(DOCS, number)) for number in range(500, 530))


def test_a_history_without_a_pattern_applies_nothing(examples):
    model = trained(shuffled(examples))
    assert all(model.evidence.to_apply(label, 0.9) is None for label in range(len(model.names)))


@pytest.mark.parametrize("issue", [Issue(), Issue(title="Wheels for FreeBSD", body="Are any planned?")])
def test_an_unfamiliar_issue_gets_nothing(model, issue):
    assert actions(model, issue) == {}


def test_too_few_examples_only_suggest_and_fewer_teach_nothing(examples):
    assert actions(trained(examples[:45]), new_issue(DOCS)) == {DOCS: "suggest"}
    assert trained(examples[:29]) is None


def test_people_outrank_the_model(model):
    issue = new_issue(DOCS)
    assert actions(model, issue, refused={DOCS}) == {}
    assert actions(model, issue, present={DOCS}) == {}
    assert actions(model, issue, present={SHARDING}) == {}
    assert actions(model, issue, present={COIN_FLIP}) == {DOCS: "apply"}


def test_the_date_and_the_number_do_not_count(model):
    issue = new_issue(AUTODIFF)
    assert predicted(model, issue) == predicted(model, Issue(title=issue.title, body=issue.body))


def test_our_own_guesses_prove_nothing(examples):
    def guessed(example):
        ours = example.labels & {DOCS} if example.key > 30 else frozenset()
        return replace(example, labels=example.labels - ours, unconfirmed=ours)

    model = trained([guessed(example) for example in examples])
    assert model.evidence.support[model.names.index(DOCS)] == 10
    assert actions(model, new_issue(DOCS)) == {DOCS: "suggest"}


def test_a_correction_weighs_more_than_a_missing_label(examples):
    issue = new_issue(DOCS)
    plain = Example(9000, label_bag(read_issue(issue)), frozenset())
    scores = [
        predicted(trained([*examples, *[last] * 3]), issue)[0][DOCS]
        for last in (plain, replace(plain, corrections=frozenset([DOCS])))
    ]
    assert scores[1] < scores[0]


def test_a_rare_label_is_found_by_its_name(examples):
    def about(number, name, labels):
        issue = new_issue(list(TOPICS)[number % 3], number)
        return issue.model_copy(update={"title": f"{name} {issue.title}", "labels": labels})

    history = [about(200 + at, "ROCm", ("backend: rocm",)) for at in range(12)]
    # No issue that has this label names it.
    history += [about(300 + at, "", ("backend: metal",)) for at in range(3)]
    model = trained([*examples, *examples_of(history)])
    with_name, without = (predicted(model, about(400, name, ()))[0]["backend: metal"] for name in ("Metal", "Other"))
    assert with_name > 1.25 * without


@pytest.mark.parametrize(
    ("right", "offered", "precision", "expected"),
    [
        (19, 19, 0.9, "suggest"),
        (20, 20, 0.9, "apply"),
        (27, 30, 0.9, "suggest"),
        (27, 30, 0.8, "apply"),
        (930, 1000, 0.9, "apply"),
        (930, 1000, 0.95, "suggest"),
        (50, 50, 1.0, "apply"),
        (49, 50, 1.0, "suggest"),
        (4, 4, 0.9, None),
        (11, 20, 0.9, None),
    ],
)
def test_what_a_record_allows(right, offered, precision, expected):
    truth = (np.arange(offered) < right)[:, None]
    evidence = Evidence.measure(np.full(truth.shape, 0.999), truth, np.ones_like(truth))
    assert ("apply" if evidence.to_apply(0, precision) else evidence.to_suggest(0) and "suggest") == expected


def test_sure_cases_do_not_pay_for_doubtful_ones():
    probabilities = np.array([0.99] * 500 + [0.55] * 20)[:, None]
    evidence = Evidence.measure(probabilities, probabilities > 0.9, np.ones(probabilities.shape, bool))
    assert evidence.to_apply(0, 0.9).threshold > 0.55


@pytest.mark.parametrize(
    ("size", "dated", "shifting", "method"),
    [
        (4000, True, False, "date"),
        (4000, True, True, "cross-validation"),
        (4000, False, False, "cross-validation"),
        (300, True, False, "cross-validation"),
    ],
)
def test_how_issues_are_held_out(size, dated, shifting, method):
    rows = np.arange(size)
    truth = np.eye(3, dtype=bool)[rows * 3 // size if shifting else rows % 3]
    splits = choose_splits(truth, dated)
    assert splits.method == method
    for kept, held in splits.folds:
        assert not set(kept) & set(held)
        assert np.ptp(truth[held].sum(axis=0)) <= 1
        assert (kept.max() < held.min()) == (method == "date")


def test_a_worse_model_does_not_replace_a_better_one(examples, model):
    noise = shuffled(examples)
    assert not is_no_worse(trained(noise), model, noise)
    assert is_no_worse(model, trained(noise), examples)
    assert is_no_worse(trained(examples[3:]), model, examples)


def test_a_model_that_has_gone_stale_is_replaced(examples, model):
    swap = {SHARDING: AUTODIFF, AUTODIFF: SHARDING}
    later = [
        replace(example, labels=frozenset(swap.get(name, name) for name in example.labels))
        for example in examples_of(write_history(240, first=200))
    ]
    successor = trained([*examples, *later])
    assert successor.quality.mean() < model.quality.mean() - 0.1
    assert is_no_worse(successor, model, [*examples, *later])

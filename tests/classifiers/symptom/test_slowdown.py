import pytest

from classifiers.issue import Issue
from classifiers.reading import read_issue

SCRIPT = "```python\nimport jax\n%timeit -n 5 jax.numpy.ones(3)\n```\n\n"


def slowdown(title, words=""):
    return read_issue(Issue(title=title, body=SCRIPT + words)).symptom.slowdown


@pytest.mark.parametrize(
    ("title", "words", "facts"),
    [
        ("ones is twice as slow since 0.5.1", "", {"factor": 2, "since": "0.5.1", "timed": ("jax.numpy.ones(3)",)}),
        ("30% slower after upgrading from 0.6.2 to 0.7.0", "", {"factor": 1.3, "fast": "0.6.2", "slow": "0.7.0"}),
        (
            "Slower after upgrading",
            "With 0.7.0 it takes 1.5 s. With 0.6.2 it took 500 ms, on Python 3.12.",
            {"factor": 3, "fast": "0.6.2", "slow": "0.7.0", "named": ("0.7.0", "0.6.2")},
        ),
        (
            "Throughput regression",
            "| jax | speed |\n|---|---|\n| 0.6.2 | 80 it/s |\n| 0.7.0 | 20 it/s |",
            {"factor": 4, "fast": "0.6.2", "slow": "0.7.0"},
        ),
        ("ones with 0.6.2 is faster than with 0.7.0", "", {"of": "time", "named": ("0.6.2", "0.7.0")}),
        ("ones uses 3x more memory since 0.7.0", "It is a bug.", {"of": "memory", "factor": 3, "since": "0.7.0"}),
    ],
)
def test_what_a_slowdown_says(title, words, facts):
    assert slowdown(title, words).model_dump(include=set(facts)) == facts


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("ones is slower than numpy", "jax 0.7.0"),
        ("ones uses more memory than zeros", "That is a bug."),
        ("Slower after upgrading, and then it fails", "```\nValueError: the shape is no good here\n```"),
    ],
)
def test_what_is_no_slowdown_between_releases(title, words):
    assert slowdown(title, words) is None

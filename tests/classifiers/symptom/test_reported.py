"""What is read from a report. How the values in it judge a run is tested with the judge, in write_ups/."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.facts import Repro
from classifiers.issue import Issue
from classifiers.symptom.reported import read_symptom
from classifiers.symptom.symptom import Symptom
from classifiers.text.blocks import split_issue

CODE = "import jax\nprint(jax.numpy.ones(1))\n"


def symptom_of(body, title="A bug", code=CODE):
    document = split_issue(Issue(title=title, body=body))
    return read_symptom(document, Repro(status="runnable", code=code, modules=("jax",)), ())


@pytest.mark.parametrize(
    ("words", "failures"),
    [
        ("It segfaults.", [("signal", "SIGSEGV")]),
        ("The worker exits with code -6.", [("signal", "SIGABRT")]),
        ("This takes my whole Python session down.", [("signal", "")]),
        ("It dies without any traceback.", [("signal", "")]),
        ("My script crashes.", [("crash", "")]),
        ("It should not crash here.", [("crash", "")]),
        ("Compiling never finishes.", [("hang", "")]),
        ("It throws a KeyError.", [("exception", "KeyError")]),
        ("This should not raise a KeyError.", [("exception", "KeyError")]),
        ("It crashes:\n```\nKeyError: 'a'\n```", [("exception", "KeyError")]),
        ('The notebook says "The kernel appears to have died".', [("signal", "")]),
        ("The interpreter is killed by a signal.", [("signal", "")]),
        ("Porting from NumPy I hit:\n```\nKeyError: 'a'\n```", [("exception", "KeyError")]),
        ("Instead of the expected result:\n```\nKeyError: 'a'\n```", [("exception", "KeyError")]),
        ("It should work, but gives:\n```\nKeyError: 'a'\n```", [("exception", "KeyError")]),
        ("NumPy raises:\n```\nKeyError: 'a'\n```", []),
        ("There is no segfault, and it does not hang.", []),
        ("It never returns negative values.", []),
        ("It should raise a KeyError.", []),
        ("The relative error is large.", []),
    ],
)
def test_failures_told_in_words(words, failures):
    assert [(each.kind, each.name) for each in symptom_of(words).failures] == failures


@pytest.mark.parametrize(
    ("words", "mentions"),
    [
        ("Expected 1 but got 2.", [("expected", "1"), ("actual", "2")]),
        ("It gives 2 rather than 1.", [("actual", "2"), ("expected", "1")]),
        ("It should be 1 instead of 2.", [("expected", "1"), ("actual", "2")]),
        ("It should not return 2.", [("actual", "2")]),
        ("Without jit I get 1, with jit I get 2.", [("reference", "1"), ("actual", "2")]),
        ("Unlike NumPy, jax returns `[1, 2]`.", [("actual", "[1, 2]")]),
        ("The output is wrong: it must be 1e-3.", [("expected", "1e-3")]),
        ("It is wrong if the input is 3, or when n is 0.", []),
        ("It is wrong, and should be fixed in 0.7.1; it should be 1/3 or 2**8.", []),
        ("It is wrong. I passed 3 instead of 4, and expected 2 arguments to do.", []),
    ],
)
def test_values_told_in_words(words, mentions):
    assert [(each.role, each.text) for each in symptom_of(words).mentions] == mentions


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("Uncomment the last line to see the segfault.", CODE),
        ("It segfaults when built with the Intel compiler.", CODE),
        ("It fails.", CODE + "# jax.numpy.ones(-1)  # TypeError: negative size\n"),
        (
            '```\nTraceback (most recent call last):\n  File "a", line 9, in <module>\n    train()\nKeyError: 1\n```',
            CODE,
        ),
    ],
)
def test_a_failure_of_other_code_puts_a_pass_in_doubt(body, code):
    assert symptom_of(body, code=code).pass_in_doubt
    assert not symptom_of("It segfaults.").pass_in_doubt


def test_a_report_with_nothing_to_run_has_no_symptom():
    assert read_symptom(split_issue(Issue(body="It segfaults.")), Repro(), ()) == Symptom()


PIECES = ["expected ", "but got ", "`", "```\n", "[", "(", "1.5", "nan", "|", "\n", " ", "# ", "KeyError", ": ", "->"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_gives_a_symptom_that_survives_json(text):
    symptom = symptom_of(text, title=text, code=f"print(1)  # {text}")
    assert Symptom.model_validate_json(symptom.model_dump_json()) == symptom

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifiers.issue import Issue
from classifiers.text.blocks import split_issue
from classifiers.text.cleaning import clean_text

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    x = f()\nValueError: bad'


def parts(body):
    return [(block.kind, block.text) for block in split_issue(Issue(body=body)).blocks]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("\ufeffa\r\nb\rc", "a\nb\nc"),
        ("jax\u00a00.4\u200b.1", "jax 0.4.1"),
        ("\x1b[0;31mError\x1b[0m: \x1b[2Kno", "Error: no"),
        ("\ufffd[1mError\ufffd[0m", "Error"),
        ("[31mError[0m after [10ms]", "Error after [10ms]"),
        ("it\u2019s \u201chere\u201d", 'it\'s "here"'),
        ('print("say \u201chi\u201d")', 'print("say \u201chi\u201d")'),
        ("a\x00b\ud800", "ab"),
        ("显存不足，报错", "显存不足，报错"),  # noqa: RUF001
    ],
    ids=range(9),
)
def test_cleaning(text, cleaned):
    assert clean_text(text) == cleaned


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", []),
        (f"```python\n{TRACEBACK}\n```", [("output", TRACEBACK)]),
        (f"See:\n\n{TRACEBACK}\n\nAny idea?", [("prose", "See:"), ("output", TRACEBACK), ("prose", "Any idea?")]),
        (f"```\nx = f()\n{TRACEBACK}\n```", [("code", "x = f()"), ("output", TRACEBACK)]),
        (f"```\n>>> 1\n1\n>>> f()\n{TRACEBACK}\n```", [("code", ">>> 1\n1\n>>> f()"), ("output", TRACEBACK)]),
        ("```cpp\nint x;\nf(x);\n```", [("output", "int x;\nf(x);")]),
        ("```\na.py:1: UserWarning: old\n  warn(text)\n```", [("output", "a.py:1: UserWarning: old\n  warn(text)")]),
        ("```\nXLA_FLAGS=--a python a.py\n```", [("output", "XLA_FLAGS=--a python a.py")]),
        ("> ```\n> one\n> ```\n> two", [("output", "one"), ("prose", "two")]),
        ("Use ```f(x)``` here.", [("prose", "Use ```f(x)``` here.")]),
        ("import errors are what I get with this", [("prose", "import errors are what I get with this")]),
        ("a<!-- one\ntwo -->b <!-- never closed", [("prose", "ab <!-- never closed")]),
        ("```\nx = '<!-- a -->'\n```", [("code", "x = '<!-- a -->'")]),
    ],
)
def test_splitting(body, expected):
    assert parts(body) == expected


def test_blocks_know_their_heading_and_post():
    issue = Issue(body="### One\na\n\n**Two**\nb\n\nExpected behavior\n\nc", follow_ups=("d",))
    blocks = [block for block in split_issue(issue).blocks if not block.is_heading]
    expected = [("a", "One", 0), ("b", "Two", 0), ("c", "Expected behavior", 0), ("d", "", 1)]
    assert [(block.text, block.heading, block.post) for block in blocks] == expected


def test_description_that_a_form_fenced_is_prose():
    sentence = "The process dies when I train for long."
    assert parts(f"### Current behavior?\n\n```shell\n{sentence}\n```")[1] == ("prose", sentence)


pieces = st.sampled_from(
    ["\n", "\n", "\n\n", "```", "```py", "~~~", "`", "> ", ">>> ", "### ", "x = f(", ")", "import a", "  ", TRACEBACK]
)


@settings(max_examples=200)
@given(st.lists(pieces | st.text(max_size=5), max_size=20).map("".join))
def test_blocks_are_slices_of_the_text_in_order(body):
    document = split_issue(Issue(body=body))
    position = 0
    for block in document.blocks:
        assert block.text.strip()
        position = document.text.index(block.text, position) + len(block.text)


@settings(max_examples=200)
@given(st.lists(pieces | st.just("it is a marked word"), max_size=20).map("".join))
def test_no_words_are_lost(body):
    assert sum(text.count("marked") for _, text in parts(body)) == body.count("marked")

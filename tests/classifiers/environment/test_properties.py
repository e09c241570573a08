from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from classifiers.compatibility.conflicts import find_conflicts
from classifiers.environment.reader import read_environment
from classifiers.issue import Issue
from classifiers.text.blocks import Block, Document, split_issue

CASES = [path.read_text("utf-8").partition("\n---\n")[2] for path in sorted(Path(__file__).parent.glob("cases/*.txt"))]
LINES = sorted({line for case in CASES for line in case.splitlines()})
WORDS = sorted(
    {word for line in LINES for word in line.split()} | {"İ", "\u0663.\u0661", "|", "(", "->", "\0", "\n", "\t"}
)

reports = st.lists(st.sampled_from(LINES), max_size=15).map("\n".join)
jumbles = st.lists(
    st.tuples(st.sampled_from(WORDS) | st.text(max_size=3), st.sampled_from(["", " "])), max_size=40
).map(lambda pairs: "".join(word + gap for word, gap in pairs))


def read(body, title="A report"):
    return read_environment(split_issue(Issue(title=title, body=body)))


@settings(max_examples=150)
@given(title=jumbles, body=reports | jumbles)
def test_any_text_gives_valid_versions_with_sources_from_the_text(title, body):
    document = split_issue(Issue(title=title, body=body))

    environment = read_environment(document)

    assert environment.sources.keys() == environment.versions.keys()
    for name, version in environment.versions.items():
        assert Version(version).local is None
        assert environment.sources[name]
        assert environment.sources[name] in document.text or environment.sources[name] in document.title
        assert version not in environment.working.get(name, ())
    assert all(conflict.problem.isascii() for conflict in find_conflicts(environment))


@pytest.mark.parametrize(
    "vary",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: "\n".join(f"\x1b[1;32m{line}\x1b[0m" for line in text.split("\n")),
    ],
    ids=["crlf", "no-break-spaces", "colours"],
)
@settings(max_examples=30)
@given(body=reports)
def test_the_way_text_was_pasted_changes_nothing(vary, body):
    assert read(vary(body)) == read(body)


@pytest.mark.parametrize(
    "unit", ["1.", " ", "(", "|", "jax 0.4.1 ", "gpu fails ", "JAX_A=1 ", "a-1.0-cp3", "jax[cuda12] "]
)
def test_a_huge_line_does_not_hide_the_report_after_it(unit):
    # Work that grew with the square of the line would outlast the suite's time limit.
    text = unit * (300_000 // len(unit)) + "\njax: 0.7.1\njaxlib: 0.7.1"

    environment = read_environment(Document("A report", text, (Block("prose", text),)))

    assert environment.versions["jaxlib"] == "0.7.1"

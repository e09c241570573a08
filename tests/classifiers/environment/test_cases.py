"""A file in cases/ holds the expected fields as TOML, a `---` line, then an issue whose first line is its title."""

import tomllib
from pathlib import Path

import pytest

from classifiers.environment.reader import read_environment
from classifiers.issue import Issue
from classifiers.text.blocks import split_issue

HERE = Path(__file__).parent
SENTENCES = [line.split("\t") for line in (HERE / "sentences.tsv").read_text("utf-8").splitlines() if line[0] != "#"]


@pytest.mark.parametrize("path", sorted((HERE / "cases").glob("*.txt")), ids=lambda path: path.stem)
def test_case(path):
    header, _, text = path.read_text("utf-8").partition("\n---\n")
    title, _, body = text.partition("\n")
    expected = {field: None if value == "none" else value for field, value in tomllib.loads(header).items()}

    environment = read_environment(split_issue(Issue(title=title, body=body)))

    assert environment.model_dump(mode="json", include=set(expected)) == expected


@pytest.mark.parametrize(("expectation", "text"), SENTENCES, ids=[text[:60] for _, text in SENTENCES])
def test_sentence(expectation, text):
    expected = dict(pair.split("=") for pair in expectation.split())

    environment = read_environment(split_issue(Issue(title="A report", body=text.replace("\\n", "\n"))))

    found = {
        **environment.versions,
        "works": ",".join(environment.working.get("jax", ())),
        "device": environment.device,
    }
    assert {name: found.get(name) or "" for name in expected} == expected


def test_a_follow_up_supplies_versions():
    issue = Issue(title="Crash", body="It crashes.", follow_ups=("Sorry, here it is:\n```\njax: 0.7.1\n```",))

    assert read_environment(split_issue(issue)).versions == {"jax": "0.7.1"}

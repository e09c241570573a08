import random

import pytest

from bot.action.memory import MOST_CHARACTERS, Kept, Memory, fitted, read_memory
from bot.github.models import MARKER, Comment
from classifiers.errors import TriageError
from repro_runner.result import Result, Run

MEMORY = Memory(repository=5, issue=7, state=Kept(last_command=9))


def read(body, issue=7):
    return read_memory(Comment(id=1, body=body), 5, issue)


def test_the_first_format_opens():
    line = (
        "<!-- gpu-triage-state 1 eNoVi0sKgCAURfdyx9IsIhfQNuKhBoKf8D0jCfeezg7n3vOhuDuzl1wa9KrgmauD3hRYSA"
        "Z9CMRymhwjJQu9dzUarkF4jiMP1CY9rlhvBBqXf53FvBHnNMQxxYLe+w+PwCaQ -->"
    )
    memory = read(f"{MARKER}\r\n{line}\r\nAs a browser saves it.")
    assert (memory.state.last_command, memory.results["replay"].verdict) == (9, "fixed")


@pytest.mark.parametrize(
    "body",
    [
        f"{MARKER}\nA log:\n{MARKER}\n{MEMORY.line}",
        f"{MARKER}\n{MEMORY.line[:40]} -->",
        f"{MARKER}\n{MEMORY.but(issue=8).line}",
        f"{MARKER}\n{MEMORY.but(guidance=' ' * 2_000_000).line}",
    ],
    ids=["quoted", "damaged", "another issue's", "huge"],
)
def test_a_line_that_is_not_our_own_is_left_out(body):
    assert read(f"{MARKER}\n{MEMORY.line}") == MEMORY
    assert read(body) == Memory(repository=5, issue=7)


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(TriageError, match="newer release"):
        read(f"{MARKER}\n<!-- gpu-triage-state 2 anything -->")


@pytest.mark.parametrize("flooded", ["output", "summary"])
def test_results_are_cut_to_fit_once(flooded):
    noise = random.Random(0)
    runs = [
        Run(role="reported", versions={}, device="cpu", outcome="passed", **{flooded: noise.randbytes(20_000).hex()})
        for _ in range(8)
    ]
    results = fitted({"replay": Result(verdict="fixed", reason="It is fixed.", runs=runs)})
    assert len(MEMORY.but(results=results).line) < MOST_CHARACTERS
    assert (results["replay"].reason, len(results["replay"].runs)) == ("It is fixed.", 8 if flooded == "output" else 0)
    assert fitted(results) == results

"""Each file in logs/ lists the failures to find, as `kind | name | how the message starts`, then `===` and a log."""

from pathlib import Path

import pytest

from classifiers.failures.logs import final_exceptions, find_failures

FILES = sorted(Path(__file__).with_name("logs").glob("*.txt"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_failures_are_found(path):
    header, _, log = path.read_text().partition("===\n")
    expected = [[part.strip() for part in line.split("|")] for line in header.splitlines()]
    found = find_failures(log)
    assert [(each.kind, each.name) for each in found] == [(kind, name) for kind, name, _ in expected]
    for failure, (_, _, start) in zip(found, expected, strict=True):
        assert failure.message.startswith(start)
        assert bool(failure.message) == bool(start)


def traceback(error, function="<module>"):
    return f'Traceback (most recent call last):\n  File "a.py", line 1, in {function}\n    go()\n{error}\n'


def test_a_traceback_that_was_only_logged_did_not_end_the_run():
    log = "ERROR: plugin\n" + traceback("RuntimeError: no device") + "Falling back.\n" + traceback("KeyError: 'a'")
    assert [failure.name for failure in final_exceptions(log)] == ["KeyError"]


def test_the_last_exception_comes_with_its_causes_and_its_frame():
    link = "\nThe above exception was the direct cause of the following exception:\n\n"
    found = final_exceptions(traceback("KeyError: 'a'", "look_up") + link + traceback("ValueError: no such rule"))
    assert [(each.name, each.function, each.is_cause) for each in found] == [
        ("KeyError", "look_up", True),
        ("ValueError", "<module>", False),
    ]

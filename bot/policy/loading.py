"""Reads a repository's `.github/triage.yml`, and names the key and the line of each mistake."""

import difflib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError

from bot.policy.document import Document, Mistake, read_document
from bot.policy.labels import PREFIX, own_labels
from bot.policy.model import Policy
from bot.sources.files import read_text
from classifiers.errors import TriageError

POLICY_PATH = ".github/triage.yml"
_MAX_CHARACTERS = 100_000
_MOST_MISTAKES = 50
_LONGEST_PROBLEM = 300


class PolicyError(TriageError):
    """Its message is the first mistake, and `mistakes` has a line for each."""

    def __init__(self, name: str, found: Sequence[Mistake]) -> None:
        self.mistakes = [f"{name}, line {each.line}: {_visible(each.problem)}" for each in sorted(found)]
        super().__init__(self.mistakes[0] + (" (`triage config check` names more)" if found[1:] else ""))


def read_policy(path: Path) -> Policy:
    return parse_policy(read_text(str(path)), str(path))


def parse_policy(text: str, name: str = POLICY_PATH) -> Policy:
    if len(text) > _MAX_CHARACTERS:
        raise TriageError(f"{name} is longer than {_MAX_CHARACTERS:,} characters")
    text = text.removeprefix("\ufeff")
    try:
        document = read_document(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolicyError(name, [Mistake(line, ", ".join(filter(None, (error.problem, error.context))))]) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise PolicyError(name, [Mistake(line, f"the character U+{error.character:04X} is not allowed")]) from None
    except (OverflowError, ValueError):
        raise TriageError(f"{name} is not valid YAML: an escape or a number in it is out of range") from None
    return _validate(document, name) if document else Policy()


def _validate(document: Document, name: str) -> Policy:
    content = _without_empty_keys(document.content or {}, Policy)
    found = [*document.repeated_keys, *islice(_unknown_labels(document, content), _MOST_MISTAKES)]
    try:
        policy = Policy.model_validate(content)
    except ValidationError as error:
        found += (document.mistake(each["loc"], _explain(each)) for each in _causes(error.errors()))
    if found:
        # A value that fits neither side of a union is refused once for each.
        raise PolicyError(name, sorted(set(found))[:_MOST_MISTAKES])
    return policy


def _without_empty_keys(content: object, section: object) -> object:
    """A key whose lines are all commented out is a key that is not set."""
    if isinstance(content, list) and get_origin(section) is tuple:
        return [_without_empty_keys(each, get_args(section)[0]) for each in content]
    if not (isinstance(content, dict) and isinstance(section, type) and issubclass(section, BaseModel)):
        return content
    fields = section.model_fields
    return {
        key: _without_empty_keys(value, fields[key].annotation) if key in fields else value
        for key, value in content.items()
        if value is not None or key not in fields
    }


def _unknown_labels(document: Document, content: object) -> Iterator[Mistake]:
    """Read from the plain values, so that it is told beside any other mistake."""
    if not (isinstance(content, dict) and isinstance(labels := content.get("labels"), dict)):
        return
    signatures = content.get("signatures")
    own = [each.get("id") for each in signatures if isinstance(each, dict)] if isinstance(signatures, list) else []
    known = [*own_labels(Policy()), *(f"{PREFIX}{each}" for each in own)]
    for label in labels:
        if isinstance(label, str) and label not in known:
            yield document.mistake(("labels", label), f"not one of our labels{_did_you_mean(label, known)}")


def _causes(problems: list[ErrorDetails]) -> list[ErrorDetails]:
    """Less the complaint that a list is too short once its bad items are left out."""
    problems = problems[: 2 * _MOST_MISTAKES]
    lists = {each["loc"][:-1] for each in problems}
    return [each for each in problems if not (each["type"] == "too_short" and each["loc"] in lists)]


def _explain(problem: ErrorDetails) -> str:
    match problem["type"], problem["loc"]:
        case "extra_forbidden", key:
            unknown = str(key[-1])
            return "unknown key" + (" in this place" if unknown in _keys() else _did_you_mean(unknown, _keys()))
        case "model_type" | "dict_type", _:
            return "expected `key: value` lines"
        case "tuple_type", _:
            return "expected a list"
        case "literal_error", ("version",):
            is_newer = isinstance(problem["input"], int) and problem["input"] > 1
            return "this release reads version 1 only" + ("; upgrade gpu-triage" if is_newer else "")
        case _, ("labels", *_):
            return "expected a label name of 1 to 50 characters, or `false`"
    return problem["msg"].removeprefix("Value error, ")


@cache
def _keys() -> list[str]:
    schema = Policy.model_json_schema()
    return [name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())]


def _did_you_mean(word: str, choices: list[str]) -> str:
    return "".join(f"; did you mean `{close}`?" for close in difflib.get_close_matches(word[:100], choices, n=1))


def _visible(problem: str) -> str:
    """It quotes the file, where an escape can stand for any character. Spelt out, the culprit can be found."""
    if len(problem) > _LONGEST_PROBLEM:
        problem = f"{problem[: _LONGEST_PROBLEM // 2]}…{problem[-_LONGEST_PROBLEM // 2 :]}"
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in problem)

"""Reads a repository's `.github/triage.yml`, and names the key and the line of a mistake."""

import difflib
from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.policy.labels import own_labels
from bot.policy.model import Policy
from bot.sources.files import read_text
from classifiers.errors import TriageError

POLICY_PATH = ".github/triage.yml"
_MAX_CHARACTERS = 100_000
Key = Sequence[str | int]


def read_policy(path: Path) -> Policy:
    return parse_policy(read_text(str(path)), str(path))


def parse_policy(text: str, name: str = POLICY_PATH) -> Policy:
    if len(text) > _MAX_CHARACTERS:
        raise TriageError(f"{name} is longer than {_MAX_CHARACTERS:,} characters")
    try:
        return _validate(text.removeprefix("\ufeff"))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TriageError(f"{name}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise TriageError(f"{name} is not valid YAML: {str(error).splitlines()[0]}") from None


def _validate(text: str) -> Policy:
    # A few nested aliases can stand for gigabytes.
    for token in yaml.scan(text, yaml.SafeLoader):
        if isinstance(token, yaml.AliasToken):
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not supported", problem_mark=token.start_mark)
    root = yaml.compose(text, yaml.SafeLoader)
    if root is None:
        return Policy()
    _refuse_repeated_keys(root)
    content = yaml.safe_load(text)
    if isinstance(content, dict):
        # A section whose lines are all commented out is an empty section.
        content = {key: value for key, value in content.items() if value is not None or key not in Policy.model_fields}
    try:
        policy = Policy.model_validate(content or {})
    except ValidationError as error:
        problem = error.errors()[0]
        raise _mistake(root, problem["loc"], _explain(problem)) from None
    known = own_labels(policy)
    for label in policy.labels.keys() - known.keys():
        raise _mistake(root, ("labels", label), f"not one of our labels{_did_you_mean(label, list(known))}")
    return policy


def _refuse_repeated_keys(node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
            _refuse_repeated_keys(value)


def _explain(problem: ErrorDetails) -> str:
    match problem["type"], problem["loc"]:
        case "extra_forbidden", key:
            schema = Policy.model_json_schema()
            names = [name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())]
            unknown = str(key[-1])
            return "unknown key" + (" in this place" if unknown in names else _did_you_mean(unknown, names))
        case "model_type" | "dict_type", _:
            return "expected `key: value` lines"
        case "tuple_type", _:
            return "expected a list"
        case "literal_error", ("version",):
            return "this release reads version 1 only; upgrade gpu-triage"
        case _, ("labels", *_):
            return "expected a label name of 1 to 50 characters, or `false`"
    return problem["msg"].removeprefix("Value error, ")


def _did_you_mean(word: str, choices: list[str]) -> str:
    return "".join(f"; did you mean `{close}`?" for close in difflib.get_close_matches(word, choices, n=1))


def _mistake(root: yaml.Node, key: Key, explanation: str) -> yaml.MarkedYAMLError:
    """An error at the deepest part of `key` that the file has."""
    node, mark, path = root, root.start_mark, []
    for part in key:
        if isinstance(node, yaml.MappingNode):
            path.append(str(part))
            pair = next((pair for pair in node.value if pair[0].value == str(part)), None)
            if pair is None:
                break
            mark, node = pair[0].start_mark, pair[1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            path.append(str(part))
            node = node.value[part]
            mark = node.start_mark
    return yaml.MarkedYAMLError(
        problem=f"`{'.'.join(path)}`: {explanation}" if path else explanation, problem_mark=mark
    )

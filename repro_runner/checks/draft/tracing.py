"""Has a draft run under `inside/trace.py`, and reads what that noted."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files

from pydantic import ValidationError

from classifiers.failures.failure import Failure
from classifiers.model import Model
from classifiers.text.spans import Edit, edited, end_of, start_of
from repro_runner.checks.draft.flow import compared_in
from repro_runner.lab import Execution, RunRequest

_EVENTS = "trace.jsonl"


class Raised(Model):
    """An exception that passed through the script, caught or not."""

    name: str
    message: str
    line: int
    """In the innermost of the script's frames."""
    files: tuple[str, ...]
    """Those of the frames beneath that one."""
    given: tuple[str, ...]
    """The texts that the script passed to the first of them."""

    @property
    def failure(self) -> Failure:
        return Failure(kind="exception", name=self.name, message=self.message)


class _Warned(Model):
    name: str
    message: str


class _Event(Model):
    warning: _Warned | None = None
    line: int | None = None
    error: Raised | None = None
    ending: int | None = None
    place: int | None = None
    texts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trace:
    tree: ast.Module
    execution: Execution
    lines: list[int]
    """In the order in which they were first reached."""
    errors: list[Raised]
    ending: Raised | None
    warnings: list[Failure]
    values: dict[ast.expr, tuple[str, ...]]
    """The `str` and the `repr` of what each compared expression last gave."""


def tracing(request: RunRequest, tree: ast.Module) -> RunRequest:
    """`tree` is that of the request's script. Every line keeps its number."""
    edits: list[Edit] = []
    for place, node in enumerate(compared_in(tree)):
        edits += [(start_of(node), start_of(node), f" __seen__({place}, ("), (end_of(node), end_of(node), "))")]
    tracer = files("repro_runner.sandbox.inside").joinpath("trace.py").read_text(encoding="utf-8")
    return replace(request, script=f"{tracer}\ntrace({edited(request.script, edits)!r})\n", collect=_EVENTS)


def read_trace(tree: ast.Module, execution: Execution) -> Trace:
    events = []
    for line in execution.files.get(_EVENTS, "").splitlines():
        with suppress(ValidationError):
            events.append(_Event.model_validate_json(line))
    errors, places = [each.error for each in events if each.error], dict(enumerate(compared_in(tree)))
    endings = (dict(enumerate(errors)).get(each.ending) for each in events if each.ending is not None)
    ending = next(endings, None) if execution.exit_code else None
    # A test runner ends the script, and the failure that it caught is the one that counts.
    if errors and errors[-1].name == "SystemExit" and errors[-1].files:
        errors.pop()
        ending = errors[-1] if errors and ending else None
    return Trace(
        tree,
        execution,
        lines=[each.line for each in events if each.line],
        errors=errors,
        ending=ending,
        warnings=[Failure(kind="exception", **dict(each.warning)) for each in events if each.warning],
        values={places[each.place]: each.texts for each in events if each.place is not None and each.place in places},
    )

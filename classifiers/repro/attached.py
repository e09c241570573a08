"""Reads fetched scripts and notebooks."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from classifiers.issue import Attachment
from classifiers.repro.context import Context
from classifiers.repro.gaps import short
from classifiers.repro.sessions import Step, Transcript, read_transcript
from classifiers.repro.snippets import Snippet, make_snippet
from classifiers.text.cleaning import clean_text
from classifiers.text.python import MAX_SOURCE

_SHELL_CELLS = ("%%bash", "%%sh", "%%writefile", "%%file", "%%html", "%%script")


def attached_snippets(attachment: Attachment) -> list[Snippet]:
    """A script is one snippet, and so is each of a notebook's code cells up to the first that failed."""
    text = clean_text(attachment.text)
    if text.lstrip().startswith("{"):
        snippets = list(_cells(text))
    else:
        snippets = [replace(make_snippet(Transcript([Step(text.split("\n"))]), Context()), is_interactive=False)]
    snippets = [snippet for snippet in snippets if snippet.code]
    for snippet in snippets[:1]:
        snippet.repairs.insert(0, f"took the script from the linked file {short(attachment.name)}")
    return snippets


def _cells(text: str) -> Iterator[Snippet]:
    try:
        cells = json.loads(text)["cells"]
    except (ValueError, KeyError, RecursionError):
        return
    size = 0
    for cell in _objects(cells):
        source = _text(cell.get("source"))
        if cell.get("cell_type") != "code" or source.startswith(_SHELL_CELLS):
            continue
        outputs = _objects(cell.get("outputs"))
        snippet = make_snippet(read_transcript([(True, source)]), Context())
        snippet.echoed = [line for output in outputs for line in _printed(output).splitlines()]
        snippet.raised = any(output.get("output_type") == "error" for output in outputs)
        yield snippet
        size += len(source) + 2
        if snippet.raised or size > MAX_SOURCE:
            return


def _printed(output: dict[str, Any]) -> str:
    if output.get("output_type") == "execute_result" and isinstance(data := output.get("data"), dict):
        return _text(data.get("text/plain"))
    return _text(output.get("text")) if output.get("name") == "stdout" else ""


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(value: object) -> str:
    """A notebook stores a text whole or as a list of lines."""
    parts = value if isinstance(value, list) else [value]
    return clean_text("".join(part for part in parts if isinstance(part, str)))

"""Finds calls that stand in a sentence, as in "`f(0)` gives nan"."""

import ast
from collections.abc import Iterator, Sequence

from classifiers.repro.context import Context
from classifiers.repro.sessions import Step, Transcript
from classifiers.repro.snippets import Snippet, make_snippet
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

_CALL = Pattern(r"`([A-Za-z(][^`\n]{0,200}\([^`\n]{1,200})`")


def inline_snippets(blocks: Sequence[Block]) -> Iterator[Snippet]:
    """Only those with a literal among their inputs: `f(x)` names a function, and is no example."""
    for block in blocks:
        for source in _CALL().findall(block.text) if block.kind == "prose" else ():
            snippet = make_snippet(Transcript([Step([source])]), Context())
            if snippet.tree and any(isinstance(node, ast.Constant) for node in ast.walk(snippet.tree)):
                snippet.repairs.insert(0, "took the call out of a sentence")
                yield snippet

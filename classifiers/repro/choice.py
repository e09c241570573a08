"""Chooses among an issue's snippets: which one shows the failure, and which others it goes with."""

import ast
from collections.abc import Sequence

from classifiers.facts import Repro
from classifiers.repro.gaps import does_something
from classifiers.repro.script import build_script
from classifiers.repro.snippets import Snippet

_MAX_ATTEMPTS = 8
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def choose_script(snippets: Sequence[Snippet], issue_text: str) -> Repro:
    """The likeliest script that can run, or else the likeliest fragment."""
    snippets = [snippet for snippet in snippets if not _is_beside_the_point(snippet)]
    candidates = [snippet for snippet in snippets if _could_show_failure(snippet)]
    if any(_fails(snippet) for snippet in candidates):
        # Running the variant that works would say "not reproduced" about a script that was never said to fail.
        candidates = [snippet for snippet in candidates if not _works(snippet)]
    fragment = Repro()
    for anchor in sorted(candidates, key=_likelihood, reverse=True)[:_MAX_ATTEMPTS]:
        repro = _script_around(anchor, snippets, issue_text)
        if repro.can_run:
            return repro
        if fragment.status == "absent" and not anchor.is_loose:
            fragment = repro
    return fragment


def _fails(snippet: Snippet) -> bool:
    return snippet.is_seen_to_fail or snippet.context.outcome == "fails"


def _works(snippet: Snippet) -> bool:
    return snippet.context.outcome == "works" and not snippet.is_seen_to_fail


def _is_beside_the_point(snippet: Snippet) -> bool:
    context = snippet.context
    return (context.is_aside or (context.is_about_system and snippet.code.count("\n") < 6)) and not (
        snippet.is_in_traceback or (snippet.raised and not context.is_about_system)
    )


def _could_show_failure(snippet: Snippet) -> bool:
    context = snippet.context
    if snippet.is_loose and not (context.is_offered or _fails(snippet) or "import " in snippet.code):
        return False
    if snippet.tree is None or snippet.raised:
        return True
    body = snippet.tree.body
    if does_something(body) or any(isinstance(node, _DEFINITIONS) for node in body):
        return True
    return bool(context.error) and any(isinstance(node, ast.Import | ast.ImportFrom) for node in body)


def _likelihood(snippet: Snippet) -> int:
    """Among equals, the first in the issue wins."""
    context = snippet.context
    evidence = 3 if snippet.is_seen_to_fail else 1 if context.outcome == "fails" else -3 if _works(snippet) else 0
    return evidence + 4 * context.is_offered + 8 * context.is_revision + ("import " in snippet.code) - snippet.is_loose


def _script_around(anchor: Snippet, snippets: Sequence[Snippet], issue_text: str) -> Repro:
    others = [snippet for snippet in snippets if snippet is not anchor] if anchor.names.undefined else []
    imports = {name: statement for other in reversed(others) for name, statement in other.names.imported.items()}
    position = snippets.index(anchor)
    parts = [*_groundwork(anchor, snippets[:position], snippets[position + 1 :]), anchor]
    if sequels := _sequels(parts, snippets[position + 1 :]):
        longer = build_script(parts + sequels, imports, issue_text)
        if longer.can_run:
            return longer
    return build_script(parts, imports, issue_text)


def _groundwork(anchor: Snippet, earlier: Sequence[Snippet], later: Sequence[Snippet]) -> list[Snippet]:
    """The snippets that define what the anchor lacks, and the steps between them and it."""
    needed = set(anchor.names.undefined)
    chosen: list[Snippet] = []
    for snippet in reversed(earlier):
        if not needed:
            break
        names = snippet.names
        defines = needed & (names.defined - names.imported.keys())
        is_step = not (_fails(snippet) or _works(snippet) or snippet.is_loose or snippet.context.has_output)
        prepares = needed & names.imported.keys() or (needed & names.attributes.keys() & names.undefined.keys())
        if defines or (is_step and prepares and does_not_stand_alone(snippet)):
            chosen.insert(0, snippet)
            needed = (needed - names.defined) | names.undefined.keys()
    for snippet in later if needed else ():
        # "... where `f` is:"
        if (
            snippet.tree
            and not does_something(snippet.tree.body)
            and needed & (snippet.names.defined - snippet.names.imported.keys())
        ):
            chosen.append(snippet)
            needed -= snippet.names.defined
    return chosen


def does_not_stand_alone(snippet: Snippet) -> bool:
    return snippet.tree is not None


def _sequels(parts: Sequence[Snippet], later: Sequence[Snippet]) -> list[Snippet]:
    """The snippets that carry on from the script, up to the first that fails."""
    anchor = parts[-1]
    defined = {name for part in parts for name in part.names.defined - part.names.imported.keys()}
    sequels: list[Snippet] = []
    for snippet in later:
        if (sequels[-1] if sequels else anchor).is_seen_to_fail or snippet.context.post != anchor.context.post:
            break
        if snippet in parts or _works(snippet) or snippet.tree is None:
            continue
        if not defined.isdisjoint(snippet.names.undefined):
            sequels.append(snippet)
            defined |= snippet.names.defined - snippet.names.imported.keys()
    return sequels

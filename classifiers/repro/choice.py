"""Chooses among an issue's snippets: which one shows the failure, and which others it goes with."""

import ast
from collections.abc import Sequence

from classifiers.facts import Repro
from classifiers.prose.literals import is_output
from classifiers.repro import cues
from classifiers.repro.gaps import does_something, shows_something
from classifiers.repro.script import build_script
from classifiers.repro.snippets import Snippet

_MAX_ATTEMPTS = 6
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def choose_script(snippets: Sequence[Snippet], issue_text: str) -> Repro:
    """The likeliest script that can run, or else the likeliest fragment."""
    snippets = [snippet for snippet in snippets if not _is_beside_the_point(snippet)]
    if cues.wishes_for_feature(issue_text) and not any(_fails(each) or each.context.is_offered for each in snippets):
        return Repro()  # The code shows an interface that does not exist yet.
    fragment = Repro()
    for anchor in _candidates(snippets):
        if fragment.status != "absent" and not _stands_in(anchor):
            continue
        repro = _script_around(anchor, snippets, issue_text)
        if repro.can_run:
            return repro
        if fragment.status == "absent" and not anchor.is_loose:
            fragment = repro
    return fragment


def every_script(snippets: Sequence[Snippet], issue_text: str) -> list[Repro]:
    """A script or a fragment for each snippet that could show the failure, the likeliest first."""
    snippets = [snippet for snippet in snippets if not _is_beside_the_point(snippet)]
    return [_script_around(anchor, snippets, issue_text) for anchor in _candidates(snippets)]


def _candidates(snippets: Sequence[Snippet]) -> list[Snippet]:
    """The likeliest first, and among equals the first in the issue."""
    candidates = [snippet for snippet in snippets if _could_show_failure(snippet)]
    if any(_fails(snippet) for snippet in candidates):
        # Running the variant that works would say "not reproduced" about a script that was never said to fail.
        candidates = [snippet for snippet in candidates if not _works(snippet)]
    observed = [snippet for snippet in candidates if not snippet.context.is_expectation or snippet.is_in_traceback]
    candidates = observed or [snippet for snippet in candidates if "import " in snippet.code]
    return sorted(candidates, key=_likelihood, reverse=True)[:_MAX_ATTEMPTS]


def _fails(snippet: Snippet) -> bool:
    return snippet.is_seen_to_fail or snippet.context.outcome == "fails"


def _works(snippet: Snippet) -> bool:
    return snippet.context.outcome == "works" and not snippet.is_seen_to_fail


def _shows(snippet: Snippet) -> bool:
    return snippet.tree is not None and shows_something(snippet.tree.body)


def _is_beside_the_point(snippet: Snippet) -> bool:
    context = snippet.context
    if _is_a_result(snippet):
        return True
    if context.is_about_system and snippet.code.count("\n") < 6:
        return not (snippet.is_in_traceback or context.outcome == "fails")
    return context.is_aside and not (snippet.raised or snippet.is_in_traceback)


def _is_a_result(snippet: Snippet) -> bool:
    """`np.float64(2.5)` is how a value prints, and also Python. Run, it would show the symptom on every release."""
    if snippet.context.is_offered or snippet.echoed or snippet.is_seen_to_fail:
        return False
    return all(is_output(code) for line in snippet.code.split("\n") if (code := line.partition("#")[0].strip()))


def _could_show_failure(snippet: Snippet) -> bool:
    context = snippet.context
    if snippet.is_loose and not (context.is_offered or _fails(snippet) or "import " in snippet.code):
        return False
    if snippet.tree is None or snippet.raised:
        return True
    body = snippet.tree.body
    if _shows(snippet) or any(isinstance(node, _DEFINITIONS) for node in body):
        return True
    if does_something(body):
        return context.is_offered or bool(context.error) or _fails(snippet) or "import " in snippet.code
    imports = [isinstance(node, ast.Import | ast.ImportFrom) for node in body]
    if context.is_offered and any(imports):
        return True
    return bool(body) and (bool(context.error) or (all(imports) and _fails(snippet)))


def _likelihood(snippet: Snippet) -> int:
    context = snippet.context
    evidence = 3 if snippet.is_seen_to_fail else 2 if context.outcome == "fails" else -3 if _works(snippet) else 0
    standing = 4 * context.is_offered + 8 * context.is_revision
    return evidence + standing + ("import " in snippet.code) + _shows(snippet) - 2 * snippet.is_loose


def _stands_in(snippet: Snippet) -> bool:
    """Whether it may be run although a likelier snippet cannot: a stray example must not pass for the repro."""
    return _fails(snippet) or snippet.context.is_offered or _shows(snippet)


def _script_around(anchor: Snippet, snippets: Sequence[Snippet], issue_text: str) -> Repro:
    position = snippets.index(anchor)
    earlier, later = snippets[:position], snippets[position + 1 :]
    parts = [*_groundwork(anchor, earlier, later), anchor]
    lacks_names = any(part.names.undefined for part in parts)
    others = [*later[::-1], *earlier] if lacks_names else []  # The nearest one above has the last word.
    imports = {name: line for other in others if "import " in other.code for name, line in other.names.imported.items()}
    if sequels := _sequels(parts, later):
        longer = build_script(parts + sequels, imports, issue_text)
        if longer.can_run:
            return longer
    repro = build_script(parts, imports, issue_text)
    if repro.can_run and _is_replacement(anchor, earlier):
        return repro.model_copy(update={"status": "fragment", "missing": ("the whole script in the form that fails",)})
    return repro


def _is_replacement(snippet: Snippet, earlier: Sequence[Snippet]) -> bool:
    """Whether it is meant to go in place of some lines above. Run after them or alone, it would show nothing."""
    if _shows(snippet) or snippet.raised or snippet.is_in_traceback or snippet.names.imported:
        return False
    return any(_shows(other) and snippet.names.created & other.names.created & other.names.used for other in earlier)


def _groundwork(anchor: Snippet, earlier: Sequence[Snippet], later: Sequence[Snippet]) -> list[Snippet]:
    """The snippets that define what the anchor lacks, and the steps between those and it."""
    needed = set(anchor.names.undefined)
    chosen: list[Snippet] = []
    for snippet in reversed(earlier):
        if needed and (needed & snippet.names.created or _is_step_towards(snippet, needed)):
            chosen.insert(0, snippet)
            needed = (needed - snippet.names.defined) | snippet.names.undefined.keys()
    for snippet in later if needed else ():
        # "... where `f` is:"
        if snippet.tree and not _shows(snippet) and needed & snippet.names.created:
            chosen.append(snippet)
            needed -= snippet.names.defined
    return chosen


def _is_step_towards(snippet: Snippet, needed: set[str]) -> bool:
    """Whether it sets up a library or an object that is needed later, rather than making a point of its own."""
    has_outcome = _fails(snippet) or _works(snippet) or snippet.context.has_output or snippet.is_loose
    changes_settings = "config.update(" in snippet.code or "os.environ[" in snippet.code
    if snippet.is_seen_to_fail or (has_outcome and not changes_settings):
        return False
    names = snippet.names
    return not needed.isdisjoint(names.imported.keys() | (names.attributes.keys() & names.undefined.keys()))


def _sequels(parts: Sequence[Snippet], later: Sequence[Snippet]) -> list[Snippet]:
    """The snippets that carry on from the script, up to the first that fails."""
    anchor = last = parts[-1]
    created = {name for part in parts for name in part.names.created}
    sequels: list[Snippet] = []
    for snippet in later:
        if last.is_seen_to_fail or (_fails(last) and not _leads_to_failure(snippet, later)):
            break
        if snippet.context.post != anchor.context.post or snippet in parts or not _may_follow(anchor, snippet):
            continue
        if not created.isdisjoint(snippet.names.undefined):
            sequels.append(last := snippet)
            created |= snippet.names.created
    return sequels


def _leads_to_failure(snippet: Snippet, others: Sequence[Snippet]) -> bool:
    """Whether it fails, or makes an input of a snippet that does."""
    failing = (other for other in others if other.is_seen_to_fail)
    return _fails(snippet) or any(not snippet.names.created.isdisjoint(other.names.undefined) for other in failing)


def _may_follow(anchor: Snippet, snippet: Snippet) -> bool:
    if _works(snippet) or snippet.context.is_expectation or snippet.tree is None:
        return False
    heading = snippet.context.heading
    is_complete = anchor.context.is_offered and _shows(anchor)
    return not is_complete or heading == anchor.context.heading or "actual" in heading

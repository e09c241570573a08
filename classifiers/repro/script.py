"""Joins snippets into one script, with its imports and prints, and judges whether it can run."""

import ast
import sys
from collections.abc import Mapping, Sequence

from classifiers.facts import Repro
from classifiers.projects.registry import project_spelled
from classifiers.repro import cues
from classifiers.repro.echo import procedures, with_echoes
from classifiers.repro.gaps import does_something, lone_calls, missing_call, missing_inputs, short, undefined_gap
from classifiers.repro.imports import framework_of, obvious_import, spelled_out_imports, with_imports, with_opening
from classifiers.repro.names import Names, read_names
from classifiers.repro.pasted_files import pasted_files
from classifiers.repro.snippets import Snippet
from classifiers.text.python import MAX_SOURCE, first_bad_line, parse

_MAX_GAPS = 6
_OLDEST_PYTHON = "3.11"
"""The oldest that may be parsing the script, so the one whose syntax is always understood."""


def build_script(parts: Sequence[Snippet], known_imports: Mapping[str, str], issue_text: str) -> Repro:
    """`known_imports` are those that the reporter wrote elsewhere in the issue. They outrank the obvious ones."""
    code, repairs = _joined(parts)
    tree = parts[0].tree if code == parts[0].code else parse(code)
    names = parts[0].names if len(parts) == 1 else read_names(tree) if tree else None
    if tree is None or names is None or any(part.tree is None for part in parts):
        return _unreadable(code, repairs)
    if calls := lone_calls(tree.body, names):
        whole = "\n".join([code.rstrip(), "", "", *calls])
        if (longer := parse(whole)) and (more := read_names(longer)):
            code, tree, names = whole, longer, more
            repairs.append(f"called {' and '.join(f'`{short(call)}`' for call in calls)}")
    imports = _imports_for(names, known_imports, issue_text)
    files = pasted_files(tree, issue_text)
    missing = [*_gaps(parts, tree, names, imports, issue_text), *missing_inputs(tree, names, code, issue_text, files)]
    if imports:
        code = with_imports(code, tree, names, imports)
        repairs += [f"added `{statement}`" for statement in dict.fromkeys(imports.values())]
    for name, text in files.items():
        code = with_opening(code, f"with open({name!r}, 'w') as pasted:\n    pasted.write({text!r})\n")
        repairs.append(f"wrote the pasted file {name}")
    if not missing and first_bad_line(code):
        return _unreadable(code, repairs)
    modules = names.modules | {statement.split()[1].partition(".")[0] for statement in imports.values()}
    return Repro(
        status="fragment" if missing else "repaired" if repairs else "runnable",
        code=code.strip("\n") + "\n",
        repairs=tuple(repairs),
        missing=tuple(missing[:_MAX_GAPS]),
        modules=tuple(sorted(name for name in modules - sys.stdlib_module_names if name.isidentifier())),
        echoed=tuple(line for part in parts for line in part.echoed),
    )


def _joined(parts: Sequence[Snippet]) -> tuple[str, list[str]]:
    quiet = {name for part in parts if part.tree for name in procedures(part.tree)}
    pieces, printed = [], 0
    for part in parts:
        code = part.code
        if part.tree and part.is_interactive:
            code, count = with_echoes(code, part.tree, part.answers, quiet)
            printed += count
        pieces.append(code.strip("\n") if len(parts) > 1 else code)
    repairs = list(dict.fromkeys(repair for part in parts for repair in part.repairs))
    if len(parts) > 1:
        repairs.insert(0, f"joined {len(parts)} code blocks")
    if printed:
        expressions = f"{printed} bare expressions" if printed > 1 else "a bare expression"
        repairs.append(f"printed the value of {expressions}")
    return "\n\n".join(pieces), repairs


def _unreadable(code: str, repairs: list[str]) -> Repro:
    if len(code) > MAX_SOURCE:
        return Repro(status="fragment", missing=(f"a script of at most {MAX_SOURCE:,} characters",))
    code = code.strip("\n") + "\n"
    gap = "a script with less deeply nested expressions"
    if number := first_bad_line(code):
        # The line is quoted because its number in the recovered script is not its number in the issue.
        line = short(code.rstrip().split("\n")[:number][-1].replace("`", ""))
        gap = f"a version of {f'`{line}`' if line else 'it'} that is valid in Python {_OLDEST_PYTHON}"
    return Repro(status="fragment", code=code, repairs=tuple(repairs), missing=(gap,))


def _imports_for(names: Names, known: Mapping[str, str], issue_text: str) -> dict[str, str]:
    wanted = [name for name in names.undefined if name not in names.defined or name in names.imported]
    if names.has_star_import:
        wanted = [name for name in wanted if name in names.attributes and project_spelled(name)]
    if not wanted:
        return {}
    framework = framework_of(names.used | names.modules, issue_text)
    found = {
        name: names.imported.get(name)
        or known.get(name)
        or obvious_import(name, names.attributes.get(name, ()), framework)
        for name in wanted[:200]
    }
    called = {call.func.id for call in names.calls if isinstance(call.func, ast.Name)}
    found |= spelled_out_imports({name for name in called & found.keys() if not found[name]}, issue_text)
    return {name: statement for name, statement in found.items() if statement}


def _gaps(
    parts: Sequence[Snippet], tree: ast.Module, names: Names, imports: Mapping[str, str], issue_text: str
) -> list[str]:
    gaps = []
    last = parts[-1]
    declares = bool(names.modules) or any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in tree.body)
    fails_on_definition = last.raised or (declares and last.is_in_traceback)
    call = None if fails_on_definition else missing_call(tree.body, names)
    if call:
        gaps.append(call)
    elif not (does_something(tree.body) or fails_on_definition or (names.modules and _import_fails(last, issue_text))):
        gaps.append("the lines that trigger the failure, with their inputs")
    undefined = [] if names.has_star_import else [name for name in names.undefined if name not in imports]
    if undefined:
        gaps.append(undefined_gap(undefined))
    return gaps


def _import_fails(snippet: Snippet, issue_text: str) -> bool:
    return bool(snippet.context.error) or snippet.context.outcome == "fails" or cues.blames_import(issue_text)

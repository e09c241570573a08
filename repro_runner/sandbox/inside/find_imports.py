"""Finds the imports that define some names in the installed packages. It is sent into the sandbox as a script."""

from __future__ import annotations

import collections
import importlib
import importlib.util
import json
import os
import re
import types
from collections.abc import Iterator

MOST_TRIED = 12
EXAMPLE = re.compile(r"^[ \t]*(>>> )?(?:from ([\w.]+) )?import ([\w., ]+)$", re.MULTILINE)


def report(roots: list[str], given: list[str], wanted: dict[str, list[str]]) -> None:
    """`given` are the script's own star imports, and `wanted` has the attributes that it takes of each name."""
    known: dict[str, object] = {}
    for statement in given:
        exec(statement, known)
    found = {name: "" for name in wanted if name in known}
    for root in roots:
        sources = dict(public_sources(root)) if wanted.keys() - found.keys() else {}
        for name in wanted.keys() - found.keys():
            fitting = (each for each in statements(root, name, sources) if defines(each, name, wanted[name]))
            statement = next(fitting, "")
            if statement:
                found[name] = statement
    # Names that stand together in a script tend to come from one module, as units do.
    origins = sorted({each.split()[1] for each in found.values() if each.startswith("from ")}, key=len, reverse=True)
    for name in wanted.keys() - found.keys():
        fitting = (f"from {origin} import {name}" for origin in origins)
        found.update((name, each) for each in fitting if name not in found and defines(each, name, wanted[name]))
    print("\n" + json.dumps(found))


def report_submodules(package: str, names: list[str]) -> None:
    unloaded = [name for name in names if not hasattr(importlib.import_module(package), name)]
    print("\n" + json.dumps({name: "" for name in unloaded if defines(f"import {package}.{name}", package, [name])}))


def public_sources(root: str) -> Iterator[tuple[str, str]]:
    spec = importlib.util.find_spec(root)
    for top in (spec.submodule_search_locations if spec else None) or ():
        for folder, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name.isidentifier() and name not in ("tests", "examples")]
            for file in (name for name in files if name.endswith(".py") and name != "__main__.py"):
                path = os.path.relpath(os.path.join(folder, file[:-3]), os.path.dirname(top))
                with open(os.path.join(folder, file), encoding="utf-8", errors="replace") as source:
                    yield path.replace(os.sep, ".").replace(".__init__", ""), source.read()


def statements(root: str, name: str, sources: dict[str, str]) -> Iterator[str]:
    """The likeliest first: the top level, what the project's own examples import, then any public module."""
    yield f"from {root} import {name}"
    word = re.compile(rf"\b{name}\b")
    holders = sorted((module for module, text in sources.items() if word.search(text)), key=lambda it: it.count("."))
    examples: collections.Counter[str] = collections.Counter()
    for module in holders:
        for prompt, origin, names in EXAMPLE.findall(sources[module]):
            for item in map(str.strip, names.split(",")):
                is_alias = item.endswith(f" as {name}")
                if (origin or item).split(" ")[0].split(".")[0] == root and (is_alias or (prompt and item == name)):
                    examples[f"from {origin} import {item}" if origin else f"import {item}"] += 1
    yield from (statement for statement, _ in examples.most_common(3) if "._" not in statement)
    if name[0] == root[0] and len(name) <= 4 and name.islower():
        # As `sns` for seaborn and `so` for seaborn.objects. The attributes that the script takes must all be there.
        initialled = (each for each in sources if name == "".join(part[0] for part in each.split(".")))
        yield from (f"import {module} as {name}" for module in (*initialled, root))
    # A plain word such as `model` or `data` is more likely the reporter's own.
    if "_" in name or not name[1:].islower() or len(name) > 6 or name[0].isupper():
        defining = [module for module in holders if re.search(rf"(?m)^(?:class|def) {name}\b", sources[module])]
        public = [module for module in holders if "._" not in module] if defining else []
        parents = [module for module in public if any(f"{each}.".startswith(f"{module}.") for each in defining)]
        yield from (f"from {module} import {name}" for module in list(dict.fromkeys(parents + public))[:MOST_TRIED])


def defines(statement: str, name: str, attributes: list[str]) -> bool:
    space: dict[str, object] = {}
    try:
        exec(statement, space)
        # A module is used for its attributes. Without any, the script means something else by the name.
        is_misused = isinstance(space[name], types.ModuleType) and not attributes
        return not is_misused and all(hasattr(space[name], attribute) for attribute in attributes)
    except (Exception, SystemExit):
        return False

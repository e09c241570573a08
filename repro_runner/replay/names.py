"""Asks the installed project, inside the sandbox, for the names that a script lacks."""

import json
import re
import sys
from contextlib import suppress
from importlib.resources import files

from classifiers.repro.imports import with_imports
from classifiers.repro.names import read_names
from classifiers.text.python import parse
from repro_runner.checks.check import ending_failures
from repro_runner.context import Context, EnvironmentRun
from repro_runner.job import Job
from repro_runner.lab import BuiltEnvironment

_MOST_NAMES = 30
_STAR_IMPORT = re.compile(r"(?m)^from [\w.]{1,200} import \*")
_IMPORT = re.compile(r"(?:from [\w.]{1,200} )?import [\w.]{1,200}(?: as \w{1,100})?")
_NO_ATTRIBUTE = re.compile(r"module '(\w{1,60})' has no attribute '(\w{1,60})'")


def with_missing_names(context: Context, built: BuiltEnvironment) -> Job | None:
    """The job with an import for each name that it lacks. None unless all of them were found."""
    job = context.job
    tree = parse(job.script)
    names = read_names(tree) if tree else None
    if not tree or not names or not 0 < len(names.undefined) <= _MOST_NAMES:
        return None
    roots = list(dict.fromkeys((*built.own_modules[:1], *job.modules)))
    wanted = {name: sorted(names.attributes.get(name, ())) for name in names.undefined}
    found = _ask(context, built, f"report({roots!r}, {_STAR_IMPORT.findall(job.script)!r}, {wanted!r})")
    imports = {name: found[name] for name in wanted if _IMPORT.fullmatch(found.get(name, ""))}
    if not imports or found.keys() != wanted.keys():
        return None
    modules = {statement.split()[1].partition(".")[0] for statement in imports.values()} - sys.stdlib_module_names
    return job.but(
        script=with_imports(job.script, tree, names, imports),
        modules=tuple(sorted({*job.modules, *modules})),
        repairs=(*job.repairs, *(f"added `{statement}`" for statement in imports.values())),
        symptom=job.symptom.but(guessed=(*job.symptom.guessed, "imports"), pass_in_doubt=True),
    )


def with_submodules(context: Context, run: EnvironmentRun) -> Job | None:
    """The job with an import for each submodule that it reaches through a package that does not load it."""
    job, tree = context.job, parse(context.job.script)
    names = read_names(tree) if tree else None
    ending = ending_failures(run.execution)[-1:]
    lacking = _NO_ATTRIBUTE.match(ending[0].message) if ending and ending[0].function == "<module>" else None
    if not names or not lacking or names.imported.get(package := lacking[1]) != f"import {package}":
        return None
    taken = sorted(names.attributes.get(package, ()))[:_MOST_NAMES]
    found = _ask(context, run.built, f"report_submodules({package!r}, {taken!r})")
    statements = [f"import {package}.{name}" for name in taken if name in found]
    if lacking[2] not in found or any(statement in job.script for statement in statements):
        return None
    script = re.sub(rf"(?m)^import {package}\b(?![.,]).*", lambda line: "\n".join([line[0], *statements]), job.script)
    repairs = (*job.repairs, *(f"added `{statement}`" for statement in statements))
    return job.but(script=script, repairs=repairs) if script != job.script else None


def _ask(context: Context, built: BuiltEnvironment, call: str) -> dict[str, str]:
    context.progress(f"Looking for missing names in {built.name}")
    finder = files("repro_runner.sandbox.inside").joinpath("find_imports.py").read_text(encoding="utf-8")
    stdout = context.lab.run(built, context.request(script=f"{finder}\n{call}\n")).stdout
    with suppress(ValueError, AttributeError):
        return {name: str(statement) for name, statement in json.loads(stdout.rstrip().rpartition("\n")[2]).items()}
    return {}

"""Asks, once, for what the first signature needs and the issue lacks."""

from collections.abc import Sequence

from classifiers.environment.packages import load_packages
from classifiers.facts import Ask, Environment, Repro, Signature
from classifiers.projects.registry import frameworks, project_named
from classifiers.repro.cues import offers_repro
from classifiers.repro.links import links_to_files
from classifiers.repro.owed import owed_gaps
from classifiers.text.blocks import Document
from classifiers.text.lazy_regex import Pattern
from classifiers.text.python import parse

_NVIDIA_PARTS = ("gpu", "driver", "cuda", "cudnn")
# Importing a broken install can itself crash, so these are asked without it.
_IMPORT_MAY_FAIL = ("install-failure", "version-mismatch", "removed-api")
_MOST_MISSING = 4
_TEST = Pattern(
    r"\btest[_A-Z]\w|\w_test\b|\b[Tt]est(?:s|ing)? (?:\w{1,12} ){0,3}(?:fail|flaky|crash)|\btest suite|\bCI\b"
    r"|\b(?:[Ff]ail\w{0,4}|[Ff]laky|unit) tests?\b"
)
# A person can fetch a file or pass an argument, though the sandbox cannot.
_ONLY_WE_LACK = ("generated data in place of the download", "fixed values in place of", "a version of")
# For an issue that names no framework.
_ANY_VERSIONS = Ask(topic="versions", request="The versions of the packages involved.", command="python -m pip list")
_ANY_SCRIPT = Ask(topic="repro", request="A short script that shows the failure, with its imports and made-up inputs.")
# Too little to install by, and all that tells which libraries are sought.
_CUDA_MAJOR = Pattern(r"(?i)\bcuda(?:[ -]?toolkit)?[ =]{1,2}1\d\b")
_UNNAMED_BUILD = Pattern(r"\b(?:in|on|since) v?(\d{1,2}\.\d{1,2})\b|\bcommit:? [0-9a-f]{7,40}\b")


def find_asks(
    environment: Environment,
    repro: Repro,
    signatures: Sequence[Signature],
    *,
    shows_failure: bool = False,
    document: Document | None = None,
) -> tuple[Ask, ...]:
    # A test of the project's own is the repro, and fails on the project's own builds.
    if document and _TEST().search(document.title):
        return ()
    is_held = _holds_a_repro(repro, document)
    if document and repro.status == "fragment" and repro.missing:
        repro = repro.but(missing=owed_gaps(repro, document))
        is_held = is_held or not repro.missing or _holds_a_repro(repro, document)
    first = signatures[0] if signatures and signatures[0].strength == "message" else None
    if first is None:
        # With no failure for a run to look for, a fragment is only an illustration. What does not parse may be prose.
        is_unfinished = shows_failure and repro.status == "fragment" and repro.missing and not is_held
        return (_ask_for_rest(repro),) if is_unfinished and _was_meant_to_run(repro, environment) else ()
    asks = []
    lacking = _lacking(environment, first.needs)
    if document and _may_name_a_build(document, environment):
        lacking = [name for name in lacking if name != environment.library]
    if document and _CUDA_MAJOR().search(document.text):
        lacking = [name for name in lacking if name != "cuda"]
    if environment.library is None and any(map(_framework_of, lacking)):
        asks += [] if environment.versions.keys() - {"python", *_NVIDIA_PARTS} else [_ANY_VERSIONS]
    # Python's version alone is worth a question only where it is all that the signature needs.
    elif lacking and (lacking != ["python"] or first.needs == ("python",)):
        asks.append(_ask_for_versions(lacking, environment, can_import=first.id not in _IMPORT_MAY_FAIL))
    if "repro" in first.needs and not is_held:
        # Of an excerpt, the names that it lacks are not all that is missing.
        if repro.status == "fragment" and _was_meant_to_run(repro, environment):
            asks.append(_ask_for_rest(repro))
        elif repro.status in ("fragment", "absent"):
            asks.append(_ANY_SCRIPT)
    return tuple(asks)


def _may_name_a_build(document: Document, environment: Environment) -> bool:
    """A bare number or a commit is too unsure to install by, and enough for a person."""
    prose = "\n".join(block.text for block in document.blocks if block.kind == "prose")
    known = environment.versions.values()
    return any(not (it[1] and any(each.startswith(it[1]) for each in known)) for it in _UNNAMED_BUILD().finditer(prose))


def _holds_a_repro(repro: Repro, document: Document | None) -> bool:
    """One that a person could run: behind a link, with its data attached, or in another language."""
    if repro.links or (repro.missing and all(gap.startswith(_ONLY_WE_LACK) for gap in repro.missing)):
        return True
    if document and repro.missing and all(gap.startswith("generated data") for gap in repro.missing):
        return "://" in document.text
    if document and repro.missing and links_to_files(document.blocks):
        return True
    blocks = document.blocks if document and repro.status == "absent" else ()
    return any(block.fence is not None and offers_repro(block.heading.lower()) for block in blocks)


def _was_meant_to_run(repro: Repro, environment: Environment) -> bool:
    """The reporter wrote an import, and it uses the library. Formulas, its source and other languages do not."""
    code, added = repro.code or "", sum(repair.startswith("added `") for repair in repro.repairs)
    modules = project_named(environment.library).modules if environment.library else ("",)
    return code.count("import ") > added and any(module in code for module in modules) and parse(code) is not None


def _lacking(environment: Environment, needs: Sequence[str]) -> list[str]:
    given = {*environment.versions, *environment.unreleased, "repro"}
    if environment.gpu:
        given.add("gpu")
    if environment.cuda_wheels or "cuda" in environment.built_against:
        given.add("cuda")
    if environment.device in ("cpu", "tpu", "other"):
        given.update(_NVIDIA_PARTS)
    # A signature is written for one framework. In another's issue, it needs that one's version instead.
    library = environment.library or ""
    wanted = (library if library and _framework_of(need) not in (None, library) else need for need in needs)
    return [name for name in dict.fromkeys(wanted) if name not in given]


def _framework_of(need: str) -> str | None:
    project = project_named(need)
    return project.name if project in frameworks() else None


def _ask_for_versions(lacking: list[str], environment: Environment, *, can_import: bool) -> Ask:
    names = [load_packages().titles.get(name, name) for name in lacking if name != "gpu"]
    parts = [f"the version{'s' if len(names) > 1 else ''} of {_joined(names)}"] if names else []
    if "gpu" in lacking:
        parts.append("the GPU model")
    request = ", and ".join(parts)
    command = "; ".join(_commands(lacking, environment, can_import=can_import))
    return Ask(topic="versions", request=f"{request[0].upper()}{request[1:]}.", command=command)


def _commands(lacking: list[str], environment: Environment, *, can_import: bool) -> list[str]:
    """The fewest commands that print everything in `lacking`."""
    project, left, commands = project_named(environment.library or ""), set(lacking), []
    if can_import and project.name in left and project.report_command:
        commands.append(project.report_command)
        left -= {project.name, *project.report_covers}
    if "python" in left:
        commands.append("python --version")
    if left & {"gpu", "driver"}:
        commands.append("nvidia-smi")
    if patterns := [name for name in lacking if name in left - {"python", "gpu", "driver"}]:
        is_windows = environment.platform == "windows"
        search = f'findstr /i "{" ".join(patterns)}"' if is_windows else f'grep -iE "{"|".join(patterns)}"'
        commands.append(f"python -m pip list | {search}")
    if "cuda" in left and environment.cuda_libraries != "pip":
        commands.append("nvcc --version")
    return commands


def _ask_for_rest(repro: Repro) -> Ask:
    gaps = [gap for gap in repro.missing if not gap.startswith(_ONLY_WE_LACK)]
    missing = "; ".join(gaps[:_MOST_MISSING]) or "the parts that were left out"
    return Ask(
        topic="repro", request=f"What the script lacks to run by itself, with made-up data if need be: {missing}."
    )


def _joined(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"

"""Reads the reporter's shell commands: scripts given to `python -c`, and the variables that a run was started with."""

from collections.abc import Iterator, Sequence

from classifiers.prose.outcome import Outcome, outcome_of
from classifiers.prose.sentences import last_sentence
from classifiers.repro.context import read_context, shows_error
from classifiers.repro.variables import allowed_variables
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

_MAX_COMMANDS = 50
_INLINE_SCRIPT = Pattern(
    r"""\bpython[\d.]{0,5}(?:\.exe)?(?: -[A-Za-bd-z](?: ?[a-z]{3,15})?){0,3} ++-c ++"""
    r"""(?:'([^']{1,20000}+)'|"((?:[^"\\]|\\[\s\S]){1,20000}+)")"""
)
_ESCAPE = Pattern(r"""\\(["\\$`])|\\\n""")
_SETTING = r"""([A-Z][A-Z0-9_]{1,80}+)=(?:"([^"\n]{0,1000}+)"|'([^'\n]{0,1000}+)'|([^\s;`"']{0,1000}+))"""
_ASSIGNMENT = Pattern(_SETTING)
_MAY_SET = Pattern(r"=(?<=[A-Z0-9_]=)")
_COMMAND = Pattern(
    rf"(?<![\w=-])(?:(?P<export>export|%env|%set_env)(?: ++{_SETTING}){{1,12}}+"
    rf"|(?:{_SETTING}(?: |\\\n)++){{1,12}}+(?:uv run|(?:[\w./~-]{{0,200}}/)?(?:i?python|pytest))"
    r"|(?<=\$ )python)"
)


def inline_scripts(text: str) -> Iterator[tuple[str, int, int]]:
    """Each script that is given to `python -c`, with where its command starts and ends."""
    for match in _INLINE_SCRIPT().finditer(text) if " -c " in text else ():
        yield match[1] or _ESCAPE().sub(lambda escape: escape[1] or "", match[2]), match.start(), match.end()


def command_variables(blocks: Sequence[Block]) -> dict[str, str]:
    """The allowed variables of the run that failed. A setting that is said to cure the failure is left out."""
    exported: dict[str, str] = {}
    runs: list[tuple[bool, dict[str, str]]] = []
    for index, block in enumerate(blocks):
        text = block.text
        if "python" not in text and "export " not in text and "env " not in text and "uv run" not in text:
            continue
        if "$ python" not in text and not _MAY_SET().search(text):
            continue
        matches = [match for match, _ in zip(_COMMAND().finditer(text), range(_MAX_COMMANDS), strict=False)]
        for match, following in zip(matches, [*matches[1:], None], strict=False):
            settings = {name: "".join(value) for name, *value in _ASSIGNMENT().findall(match[0])}
            rest = text[match.end() : following.start() if following else len(text)]
            outcome = _outcome(blocks, index, text[max(0, match.start() - 300) : match.start()], rest)
            if match["export"]:
                exported |= (
                    settings if outcome != "works" and (block.kind != "prose" or outcome or _alone(rest)) else {}
                )
            elif outcome != "works":
                runs.append((outcome == "fails", exported | settings))
    failed = next((settings for fails, settings in runs if fails), None)
    return allowed_variables(failed if failed is not None else runs[0][1] if runs else exported)


def _alone(rest: str) -> bool:
    return not rest.partition("\n")[0].strip()


def _outcome(blocks: Sequence[Block], index: int, before: str, rest: str) -> Outcome | None:
    is_prose = blocks[index].kind == "prose"
    line = rest[:300].partition("\n")[0].lower()
    context = read_context(blocks, index, index + 1, f"{last_sentence(before)} {line}" if is_prose else None)
    if is_prose:
        return "works" if context.is_aside else outcome_of(f"{last_sentence(before)} {line}")
    if said := outcome_of(line.partition("#")[2]):
        return said
    if shows_error(rest):
        return "fails"
    return "works" if context.is_aside else context.outcome

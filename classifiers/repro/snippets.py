"""Collects each piece of Python in an issue, and makes it parse where that takes no invention."""

import ast
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, islice

from classifiers.prose.sentences import last_sentence
from classifiers.repro.commands import inline_scripts
from classifiers.repro.context import Context, read_context, shows_error
from classifiers.repro.echo import Answers, is_probe
from classifiers.repro.indentation import restore_indentation
from classifiers.repro.names import Names, read_names
from classifiers.repro.sessions import Step, Transcript, read_transcript
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern
from classifiers.text.line_kinds import PROMPT
from classifiers.text.python import MAX_SOURCE, parse

_MAX_SNIPPETS = 40
_MAX_COMMANDS = 5
_OLD_PRINT = Pattern(r"""(?m)^([ \t]*+)print +(?![(=>])((?:[^#'"\n]|'[^'\n]*+'|"[^"\n]*+")++)""")
_PSEUDO_CODE = Pattern(r"(?m)^(?:\.{2}|\.{4,9}|\.{3} ?[a-z][\w ]{0,60}\.{0,3}|<[a-z][\w ]{0,60} \w{1,20}>|etc\.{1,3})$")
_ARROW = Pattern(
    r"""(?m)^((?:[^#'"\n]|'[^'\n]*+'|"[^"\n]*+"){1,300}?) +(<-{2,9} |<={2,9} |←|<- (?=[a-z]{2,12} [a-z]))"""
)
_REPAIRS: tuple[tuple[Callable[[str], str], str], ...] = (
    (lambda code: _ARROW().sub(r"\1  # \2", code), "made a comment of a remark"),
    (
        lambda code: _OLD_PRINT().sub(lambda found: f"{found[1]}print({found[2].rstrip()})", code),
        "put brackets around Python 2's `print`",
    ),
    (lambda code: _PSEUDO_CODE().sub(r"# \g<0>", code), "left out pseudo-code"),
    (restore_indentation, "restored the lost indentation, inferring where blocks end"),
)


@dataclass(eq=False)
class Snippet:
    code: str
    tree: ast.Module | None
    context: Context
    repairs: list[str] = field(default_factory=list)
    echoed: list[str] = field(default_factory=list)
    answers: Answers = field(default_factory=dict)
    raised: bool = False
    """Its own paste ends in an error."""
    is_loose: bool = False
    """It is a line or two among sentences."""
    is_interactive: bool = True

    @cached_property
    def names(self) -> Names:
        names = read_names(self.tree) if self.tree else None
        if names is None:
            self.tree = None
        return names or Names()

    @cached_property
    def is_in_traceback(self) -> bool:
        """Whether the error that follows quotes one of its top-level lines."""
        error = self.context.error[:5000]
        lines = (line.partition("  #")[0].strip() for line in self.code.split("\n")[-200:] if line[:1].strip())
        return bool(error) and any(len(line) > 8 and line in error for line in lines)

    @property
    def is_seen_to_fail(self) -> bool:
        return self.raised or self.is_in_traceback or self.context.error_is_adjacent


def find_snippets(blocks: Sequence[Block]) -> list[Snippet]:
    found: list[Snippet] = []
    size = 0
    for snippet in islice(_snippets(blocks), _MAX_SNIPPETS):
        size += len(snippet.code)
        if size > 2 * MAX_SOURCE and found:
            break
        found.append(snippet)
    return found


def _snippets(blocks: Sequence[Block]) -> Iterator[Snippet]:
    commands = [index for index, block in enumerate(blocks) if " -c " in block.text][:_MAX_COMMANDS]
    for start, end in _pastes(blocks):
        paste = blocks[start:end]
        if any(block.kind == "code" for block in paste) and not _opens_inline_script(paste[0]):
            transcript = read_transcript((block.kind == "code", block.text) for block in paste)
            snippet = make_snippet(transcript, read_context(blocks, start, end))
            is_marked = paste[0].fence is not None or any(step.at_prompt for step in transcript.steps)
            snippet.is_loose = not is_marked and snippet.code.count("\n") < 2
            if snippet.code:
                yield snippet
        for index in (index for index in commands if start <= index < end):
            yield from _given_to_python(blocks, index)


def _pastes(blocks: Sequence[Block]) -> Iterator[tuple[int, int]]:
    """The spans of blocks that were pasted together: one fence, or code and output with no prose between."""
    start = 0
    for _, group in groupby(blocks, key=lambda block: (block.post, block.fence, block.kind == "prose")):
        paste = list(group)
        end = start + len(paste)
        # Without a fence, a log below a script is not part of it.
        is_script = paste[0].fence is None and paste[0].kind == "code" and not PROMPT().match(paste[0].text)
        yield from ((index, index + 1) for index in range(start, end)) if is_script else [(start, end)]
        start = end


def _opens_inline_script(block: Block) -> bool:
    return block.kind == "output" and block.text.rstrip().endswith((' -c "', " -c '"))


def _given_to_python(blocks: Sequence[Block], index: int) -> Iterator[Snippet]:
    block = blocks[index]
    text = block.text
    # A script of several lines was split from its command.
    for following in blocks[index + 1 : index + 3] if block.fence is not None else ():
        text += "\n" + following.text if following.fence == block.fence else ""
    for source, start, end in islice(inline_scripts(text), _MAX_COMMANDS):
        if start < len(block.text) and block.kind != "code":
            lead_in = last_sentence(text[max(0, start - 300) : start]) if block.kind == "prose" else None
            context = read_context(blocks, index, index + 1, lead_in)
            snippet = make_snippet(read_transcript([(True, source)]), replace(context, has_output=True))
            snippet.repairs.insert(0, "took the script out of a `python -c` command")
            snippet.raised = block.kind == "output" and shows_error(text[end : end + 3000].partition(" -c ")[0])
            snippet.is_interactive = False
            # Build logs and issue forms are full of one-liners that only look at the machine.
            if snippet.tree and (snippet.raised or snippet.names.modules - sys.stdlib_module_names):
                yield snippet


def make_snippet(transcript: Transcript, context: Context) -> Snippet:
    steps = [step for step in transcript.steps if any(map(str.strip, step.lines))]
    lines: list[str] = []
    answers: Answers = {}
    shows_results = any(step.results or step.messages for step in steps)
    for step in steps:
        typed = textwrap.dedent("\n".join(step.lines)) if len(steps) > 1 and step.at_prompt else "\n".join(step.lines)
        lines += typed.rstrip().split("\n")
        if step.at_prompt and (step.results or (shows_results and not step.messages and step is not steps[-1])):
            answers[len(lines)] = bool(step.results)
        elif step.results:
            answers[len(lines)] = None
    code, tree, repairs = _made_to_parse("\n".join(lines))
    echoed = [line for step in steps if step.results and not _asks_for_version(step) for line in step.results]
    raised = any(step.raised for step in steps)
    return Snippet(code, tree, context, transcript.repairs + repairs, echoed, answers, raised)


def _asks_for_version(step: Step) -> bool:
    tree = parse(step.lines[0]) if len(step.lines) == 1 else None
    return tree is not None and any(isinstance(node, ast.Expr) and is_probe(node.value) for node in tree.body[-1:])


def _made_to_parse(code: str) -> tuple[str, ast.Module | None, list[str]]:
    """No repair adds or removes a line."""
    if len(code) > MAX_SOURCE:
        return code, None, []
    code = textwrap.dedent(code)
    # `f(x)  <-- wrong` happens to be Python.
    if (tree := parse(code)) and not ("<--" in code and _ARROW().search(code)):
        return code, tree, []
    mended = code
    repairs: list[str] = []
    for mend, repair in _REPAIRS:
        if (changed := mend(mended)) != mended:
            mended, repairs = changed, [*repairs, repair]
            if tree := parse(mended):
                return mended, tree, repairs
    return code, None, []

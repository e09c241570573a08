"""Separates what was typed from what was printed, in scripts, interactive sessions and notebook cells."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from classifiers.text import line_kinds as looks
from classifiers.text.lazy_regex import Pattern
from classifiers.text.python import Statement, indent_of, is_statement

_RESULT_LABEL = Pattern(r"\s*+(?:Out ?(?:\[\d*+\])?:|(?:Outputs?|Results?|[Pp]rints):\s*+$|:|-?->|=>) ?")
_TIMED = Pattern(r"(\s*+)%time(?:it)?+(?: ++-[nr] ?\d++| ++-[oq])*+ ++(?=\S)")
_CLAUSE = Pattern(r"\s*+(?:else|elif|except|finally)\b")
_LITERAL = Pattern(r"\s*+[(\[{ ]*+(?:[-+]?\.?\d|['\"]|(?:True|False|None|nan|inf)\b)")
_DECLARES = Pattern(r"\s*+(?:import|from|def|class|@)")
_CALL_OR_VALUE = Pattern(r"(?!(?:import|from|def|class|del)\b)(?![\w., ]++=[^=])")
_REMARK = Pattern(r"\s*+(?:#|```|\*\*|- |http|>  |(?:EOF|END|PY)\s*+$|(?i:expected)[^:]{0,20}:)")
_SLIP = Pattern(r"\s*+(?:NameError|SyntaxError|IndentationError|TabError|KeyboardInterrupt)\b")
_SHELL_COMMAND = Pattern(r"(?:pip3?|conda|python3?|pipenv|cd|ls|export|nvidia-smi|nvcc|git|uv)(?: ++[-\w]|$)")


@dataclass(slots=True)
class Step:
    """Some input, and what it printed."""

    lines: list[str]
    at_prompt: bool = False
    results: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    """Errors, logs and the reporter's remarks."""

    @property
    def raised(self) -> bool:
        return any(looks.ERROR().match(line) or looks.TRACEBACK().match(line) for line in self.messages)


@dataclass(slots=True)
class Transcript:
    steps: list[Step] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def read_transcript(parts: Iterable[tuple[bool, str]]) -> Transcript:
    """Reads the consecutive parts of one paste, each marked as code or not."""
    reader = _Reader()
    for is_code, text in parts:
        for line in text.split("\n"):
            if is_code:
                reader.read_code(line)
            else:
                reader.read_output(line)
        reader.end_statement()
    transcript = reader.transcript
    _drop_slips(transcript)
    _drop_magics(transcript)
    if any(step.at_prompt for step in transcript.steps):
        transcript.repairs.insert(0, "removed the interactive prompts")
    if any(step.results or step.messages for step in transcript.steps):
        transcript.repairs.append("removed the output that was mixed into the code")
    return transcript


class _Reader:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self._steps = self.transcript.steps
        self._statement = Statement()
        self._prompt_width = 0

    def end_statement(self) -> None:
        self._statement = Statement()

    def read_output(self, line: str) -> None:
        if self._steps and line.strip():
            step = self._steps[-1]
            if step.messages or looks.is_output(line) or _is_remark(line, step):
                step.messages.append(line)
            else:
                result = line[label.end() :] if (label := _RESULT_LABEL().match(line)) else line
                step.results += [result] if result.strip() else []

    def read_code(self, line: str) -> None:
        step = self._steps[-1] if self._steps else None
        answered = step is not None and bool(step.results or step.messages)
        in_docstring = bool(self._statement.quote) and step is not None and not step.at_prompt
        if not in_docstring and (prompt := looks.PROMPT().match(line)):
            self._read_prompt(line[prompt.end() :], prompt.end())
        elif step is None or (answered and not step.at_prompt and not self._prompt_width):
            self._begin(line, at_prompt=False)
        elif not step.at_prompt and not answered:
            self._extend(line)
        elif not answered and (more := self._continuation(line, step)) is not None:
            self._extend(more)
        elif self._was_pasted(line, step):
            self._begin(line, at_prompt=False)
            self._prompt_width = 0
        else:
            self.read_output(line)

    def _read_prompt(self, typed: str, width: int) -> None:
        previous = self._steps[-1] if self._steps else None
        if not typed.strip():
            return
        if previous and not previous.at_prompt and _is_printed(typed):
            self.read_output(typed)  # Some people mark results with the prompt.
        elif previous and previous.at_prompt and (self._statement.takes(typed) or _is_inside(typed, previous)):
            self._extend(typed)
        elif not _SHELL_COMMAND().match(typed):
            self._begin(typed.lstrip(), at_prompt=True)
        self._prompt_width = width

    def _continuation(self, line: str, step: Step) -> str | None:
        if dots := looks.CONTINUATION().match(line):
            return line[dots.end() :]
        if self._statement.takes(line) or not line.strip() or line.lstrip().startswith("#"):
            return line
        if self._statement.opens_block or step.lines[-1].startswith("@") or _is_inside(line, step):
            # A notebook aligns a cell's lines under its first one.
            return line[self._prompt_width :] if self._prompt_width > 4 <= indent_of(line) - 3 else line
        return None

    def _was_pasted(self, line: str, step: Step) -> bool:
        """Whether a line without a prompt is input. After an expression it is more likely what that printed."""
        if not looks.starts_code(line) or indent_of(line) not in (0, self._prompt_width):
            return False
        if _DECLARES().match(line):
            return not step.results or not step.at_prompt
        return not step.at_prompt or not (step.results or _CALL_OR_VALUE().match(step.lines[0]))

    def _begin(self, line: str, at_prompt: bool) -> None:
        self._steps.append(Step([], at_prompt))
        self._statement = Statement()
        self._extend(line)

    def _extend(self, line: str) -> None:
        self._steps[-1].lines.append(line)
        if line.strip():
            if not self._statement.is_open:
                self._statement = Statement()
            self._statement.feed(line)


def _is_remark(line: str, step: Step) -> bool:
    """Whether the reporter wrote the line, rather than the script."""
    if _REMARK().match(line) or _SHELL_COMMAND().match(line):
        return True
    return not step.at_prompt and looks.is_sentence(line) and line[:12] not in "".join(step.lines[-20:])


def _is_inside(line: str, step: Step) -> bool:
    """Whether the line belongs to the compound statement that the step began."""
    first = step.lines[0]
    if step.results or step.messages or looks.VALUE().match(line):
        return False
    if first.startswith("@") and step.lines[-1].startswith("@"):
        return True
    compound = first.startswith(("def ", "class ", "for ", "if ", "with ", "while ", "try:", "@", "async "))
    return compound and (line[0] in " \t" or bool(_CLAUSE().match(line))) and not _LITERAL().match(line)


def _is_printed(text: str) -> bool:
    if looks.VALUE().match(text) or _LITERAL().match(text) or looks.is_output(text):
        return True
    return not looks.starts_code(text) and not is_statement(text, opens_block=False)


def _drop_slips(transcript: Transcript) -> None:
    """A typing mistake did not end the reporter's session, but it would end a script."""
    slips = {
        index
        for index, step in enumerate(transcript.steps[:-1])
        if step.at_prompt and any(map(_SLIP().match, (*step.results, *step.messages)))
    }
    if slips:
        transcript.steps = [step for index, step in enumerate(transcript.steps) if index not in slips]
        transcript.repairs.append("left out input that the session rejected as mistyped")


def _drop_magics(transcript: Transcript) -> None:
    changed = False
    for step in transcript.steps:
        if not any(map(looks.MAGIC().match, step.lines)):
            continue
        kept, statement = [], Statement()
        for line in step.lines:
            if not statement.is_open and looks.MAGIC().match(line):
                changed = True
                step.results.clear()
                if timed := _TIMED().match(line):
                    line = timed[1] + line[timed.end() :]
                elif indent_of(line) > indent_of(step.lines[0]) + 1:
                    line = line[: indent_of(line)] + "pass"
                else:
                    continue
            statement = statement if statement.is_open else Statement()
            statement.feed(line)
            kept.append(line)
        step.lines = kept
    if changed:
        transcript.repairs.append("removed notebook commands")

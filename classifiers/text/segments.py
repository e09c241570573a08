"""Finds the runs of Python and of program output in lines that no markup tells apart."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from classifiers.text import line_kinds as looks
from classifiers.text.lazy_regex import Pattern
from classifiers.text.python import is_statement, statement_end

BlockKind = Literal["prose", "code", "output"]

_MAX_REREAD = 60
_DECLARATION = Pattern(r"\s*+(?:import \w|from [\w.]++ import |def \w++[(\[]|class \w++[(:\[])")
_LABEL = Pattern(r"[\w ./-]{1,60}:(?:[^=]*+$)")
_KEYWORD = Pattern(
    r"(?:assert|async|await|break|case|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|match"
    r"|nonlocal|pass|print|raise|return|try|while|with|yield)\b"
)
_TRAILS_INTO_WORDS = Pattern(r"[^'\"#]{1,200}?[\d)\]] (?!(?:if|else|for|in|and|or|as)\b)[a-z]{2}")
_FIRST_NAME = Pattern(r"[^\W\d]\w*+")
_PYTHON_2 = Pattern(r"\s*+(?:print [\w'\"]|except [\w.]++, ?\w++:)")
_MENTION = Pattern(r"@[\w-]++\s*+$")
_DOCSTRING = Pattern(r"\s*+r?(?:\"\"\"|''')")


class Run(NamedTuple):
    kind: BlockKind
    start: int
    end: int


def find_runs(lines: Sequence[str], fenced: bool) -> Iterator[Run]:
    """Covers the lines. What is neither code nor a known kind of output is output in a fence and prose outside."""
    filler: BlockKind = "output" if fenced else "prose"
    covered = index = 0
    has_code = False
    while index < len(lines):
        runs = _runs_at(lines, index, fenced) if lines[index].strip() else ()
        if runs and runs[0].kind == "code" and _is_quoted_by_log(lines, runs[0], fenced and not has_code):
            runs = [runs[0]._replace(kind="output")]
        if not runs:
            index += 1
            continue
        start = _preamble_start(lines, covered, index, fenced) if runs[0].kind == "code" else index
        if start > covered:
            yield Run(filler, covered, start)
        yield runs[0]._replace(start=start)
        yield from runs[1:]
        covered = index = runs[-1].end
        has_code |= runs[0].kind == "code"
    if covered < len(lines):
        yield Run(filler, covered, len(lines))


def _runs_at(lines: Sequence[str], index: int, fenced: bool) -> Sequence[Run]:
    line = lines[index]
    if prompt := looks.PROMPT().match(line):
        if fenced or looks.starts_code(line[prompt.end() :]):
            return list(_session(lines, index, fenced))
    elif fenced and line.startswith("_____") and looks.TRACEBACK().match(line):
        return [Run("output", index, len(lines))]  # pytest's report lists the source of every frame.
    elif looks.TRACEBACK().match(line):
        return [Run("output", index, _traceback_end(lines, index, fenced))]
    elif not fenced and looks.is_output(line):
        return [Run("output", index, _log_end(lines, index))]
    elif looks.starts_code(line) or (fenced and (looks.MAGIC().match(line) or _opens_with_docstring(lines, index))):
        end, is_code = _code_end(lines, index, fenced)
        if end > index:
            return [Run("code" if is_code else "output" if fenced else "prose", index, end)]
    return ()


def _is_quoted_by_log(lines: Sequence[str], run: Run, is_first_in_fence: bool) -> bool:
    """Warnings quote a line of source, and many a log line happens to parse."""
    above = lines[run.start - 1] if run.start else ""
    first = lines[run.start]
    if not above.strip() or above.lstrip().startswith("#") or looks.PROMPT().match(first):
        return False
    if is_first_in_fence and not (above.rstrip().endswith(":") and first[0] != " "):
        return not any(map(_DECLARATION().match, lines[run.start : run.end]))
    return run.end == run.start + 1 and first[0] == " " and "Warning" in above


def _opens_with_docstring(lines: Sequence[str], index: int) -> bool:
    return index < 5 and bool(_DOCSTRING().match(lines[index]))


def _preamble_start(lines: Sequence[str], floor: int, index: int, fenced: bool) -> int:
    """Where the comments above the code begin. Outside a fence, only those that touch it and are no headings."""
    start = index
    while start > floor:
        above = lines[start - 1].strip()
        if not (above[:1] in ("", "#") if fenced else above.startswith("#") and not _is_heading(above)):
            break
        start -= 1
    return start


def _is_heading(line: str) -> bool:
    return line.startswith("##") and bool(looks.heading_of(line)) and not line.rstrip().endswith("#")


def _has_code_below(lines: Sequence[str], index: int) -> bool:
    below = "".join(lines[index + 1 : index + 2])
    return looks.starts_code(below) and not below.startswith(("import ", "from "))


def _code_end(lines: Sequence[str], start: int, fenced: bool) -> tuple[int, bool]:
    """Where the statements that begin at `start` end, and whether they are worth calling code."""
    end = index = start
    valid = declares = False
    while index < len(lines):
        line = lines[index]
        text = line.strip()
        if not text or text[0] == "#":
            if not fenced and _is_heading(line) and not lines[index - 1].strip() and not _has_code_below(lines, index):
                break
            index += 1
            end = index if text and (fenced or end == index - 1) else end
            continue
        after, is_valid = _statement_at(lines, index, start, fenced, is_proven=valid or declares)
        if after == index:
            break
        # Below a first line that is no Python, an indented one that happens to parse proves nothing.
        valid = valid or (is_valid and (index == start or line[0] != " "))
        declares |= bool(_DECLARATION().match(line))
        end = index = after
    return end, valid or declares


def _statement_at(lines: Sequence[str], index: int, start: int, fenced: bool, *, is_proven: bool) -> tuple[int, bool]:
    """Where the statement here ends, which is `index` if there is none, and whether it proves the run to be Python."""
    line = lines[index]
    if looks.MAGIC().match(line):
        return index + 1, "time" in line
    plain_code = looks.starts_code(line)
    if not plain_code and (looks.is_output(line) or looks.PROMPT().match(line) or looks.SHELL().match(line)):
        return index, False
    if _MENTION().match(line) and not "".join(lines[index + 1 : index + 3]).lstrip().startswith(("def", "class", "@")):
        return index, False
    if not plain_code and not _could_be_code(lines, index, start, fenced):
        return index, False
    end, statement = statement_end(lines, index)
    end_if_broken = _broken_end(lines, index, end) if _is_broken_code(lines, index, plain_code, fenced) else index
    if is_proven and end_if_broken == end:
        return end, False  # Parsing it would change nothing.
    if is_statement("\n".join(lines[index:end]), statement.opens_block):
        return end, True
    return _resumed(end_if_broken, end), False


def _broken_end(lines: Sequence[str], index: int, end: int) -> int:
    """Broken code stays code, or the script would silently lose a line. It cannot reach past a blank line."""
    return next((following for following in range(index + 1, end) if not lines[following].strip()), end)


def _is_broken_code(lines: Sequence[str], index: int, plain_code: bool, fenced: bool) -> bool:
    line = lines[index]
    if fenced and plain_code and "(" in line:
        return True
    if not fenced and not lines[index - 1].strip() and _TRAILS_INTO_WORDS().match(line):
        return False
    if looks.is_sentence(line) and not _DECLARATION().match(line):
        return False
    if plain_code or _PYTHON_2().match(line):
        return True
    between = lines[index - 1 : index + 2]
    return len(between) == 3 and all(neighbour.startswith(("  ", "\t")) for neighbour in between)


def _resumed(index: int, end: int) -> int:
    """Where to go on after looking as far as `end`. A long stretch is not read twice, to keep the time linear."""
    return index if end - index < _MAX_REREAD else end


def _could_be_code(lines: Sequence[str], index: int, start: int, fenced: bool) -> bool:
    """Rules out words, labels and printed values, all of which can parse."""
    line = lines[index]
    text = line.strip()
    if _KEYWORD().match(text) or text == "..." or _DOCSTRING().match(line):
        return True
    if line[0] in " \t" and index > start and not looks.VALUE().match(line) and text[0] not in "[(":
        return True
    name = _FIRST_NAME().match(text)
    if name and (name.end() == len(text) or not fenced) and not _was_named(name[0], lines, start, index):
        return False
    if looks.VALUE().match(line) or text[0] in "-*|<":
        return False
    if _LABEL().match(text):
        return lines[index - 1].rstrip().endswith(":") or _LABEL().match(lines[index - 1]) is not None
    return bool(name) or (any(map(str.isalpha, text[:80])) and (fenced or (text[0] in "([{" and "(" in text[1:])))


def _was_named(name: str, lines: Sequence[str], start: int, index: int) -> bool:
    above = (line for line in lines[max(start, index - 100) : index] if name in line[:300])
    return any(name in _FIRST_NAME().findall(line[:300].partition("#")[0]) for line in above)


def _session(lines: Sequence[str], start: int, fenced: bool) -> Iterator[Run]:
    """An interactive session: its input and plain results are code, and its errors and logs are output."""
    kind: BlockKind = "code"
    begin = end = start
    for index in range(start, len(lines)):
        line = lines[index]
        if not line.strip():
            continue
        typed = looks.PROMPT().match(line)
        if not typed and not fenced and index > end and not _goes_on(line):
            break
        now: BlockKind = "code" if typed else "output" if kind == "output" or looks.is_output(line) else "code"
        if now != kind:
            yield Run(kind, begin, index)
            kind, begin = now, index
        end = index + 1
    yield Run(kind, begin, end)


def _goes_on(line: str) -> bool:
    return line.startswith((" ", "\t", "Out[", "...", "-----")) or looks.is_output(line)


def _traceback_end(lines: Sequence[str], start: int, fenced: bool) -> int:
    """A traceback quotes code, which must not be taken for the script."""
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.strip():
            continue
        if looks.ERROR().match(line):
            return index + 1 if fenced else _log_end(lines, index)
        if looks.PROMPT().match(line):
            break
        after_gap = index > end and line[0] not in " \t"
        if after_gap and (_DECLARATION().match(line) or (not fenced and _is_prose(line))):
            break
        end = index + 1
    return end


def _log_end(lines: Sequence[str], start: int) -> int:
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.strip() or looks.PROMPT().match(line) or looks.TRACEBACK().match(line):
            return index
        if _DECLARATION().match(line) or looks.heading_of(line) or line.startswith(("I ", "We ", "- ", "* ")):
            return index
    return len(lines)


def _is_prose(line: str) -> bool:
    return not looks.is_output(line) and (looks.is_sentence(line) or bool(looks.heading_of(line)))

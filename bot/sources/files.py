"""Opens a file of issues, by its kind, within a size limit."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bot.sources.decoding import decode
from bot.sources.pasted import parse_pasted
from bot.sources.records import SavedIssue, parse_json, parse_record
from classifiers.errors import TriageError
from classifiers.issue import Issue

MAX_CHARACTERS = 1_000_000
# Room for the longest issue in UTF-32, or with each character escaped in JSON.
_MAX_BYTES = 8 * MAX_CHARACTERS
# A list is read whole, and takes several times its size in memory.
_MAX_LIST_BYTES = 200_000_000
_TOO_LONG = f"is too long: an issue can have up to {MAX_CHARACTERS:,} characters"
_GZIP_MARK = b"\x1f\x8b"
_JSON_START = re.compile(r'\[?\s*\{\s*"')
_LIST_START = re.compile(r"\s*\[\s*(\{|$)")
_STRAY_ZEROS = 4  # A terminal's log can hold a few.
STANDARD_INPUT = "-"


def read_issues(source: str) -> Iterator[Issue | TriageError]:
    return _bare(read_saved(source))


def read_history(path: Path) -> Iterator[Issue | TriageError]:
    """JSON Lines under any name, or a `.json` list such as `gh issue list` writes."""
    if _suffix(str(path)) == ".json":
        with _naming(str(path)), _opened(str(path)) as stream:
            start = decode(stream.read(100))
        if _LIST_START.match(start):
            return read_issues(str(path))
    return _bare(_saved_lines(path))


def read_saved(source: str) -> Iterator[SavedIssue | TriageError]:
    """Each issue in a file. A fault in one of many is yielded, so that the rest go on; any other is raised."""
    suffix = _suffix(source)
    if suffix in (".jsonl", ".ndjson"):
        yield from _saved_lines(Path(source))
        return
    may_be_a_list = suffix == ".json" or source == STANDARD_INPUT
    text = read_text(source, _MAX_LIST_BYTES if may_be_a_list else _MAX_BYTES).strip()
    with _naming(source):
        if not text:
            raise TriageError("is empty")
        if suffix != ".json" and not (source == STANDARD_INPUT and _JSON_START.match(text)):
            if len(text) > _MAX_BYTES:
                raise TriageError(_TOO_LONG)
            yield _within_limit(SavedIssue(issue=parse_pasted(text)))
        elif isinstance(content := parse_json(text), list):
            if not content:
                raise TriageError("holds no issues")
            for position, record in enumerate(content, 1):
                try:
                    yield _within_limit(parse_record(record))
                except TriageError as error:
                    yield TriageError(f"{source}: item {position} {error}")
        else:
            yield _within_limit(parse_record(content))


def read_text(source: str, most_bytes: int = _MAX_BYTES) -> str:
    with _naming(source), _opened(source) as stream:
        data = stream.read(most_bytes + 1)
        if len(data) > most_bytes:
            advice = ". Save a long list as .jsonl, one issue a line" if most_bytes == _MAX_LIST_BYTES else ""
            raise TriageError(f"is too long: it has more than {most_bytes // 10**6} MB{advice}")
        text = decode(data)
        if text[:4096].count("\0") > _STRAY_ZEROS:
            raise TriageError("is binary, not text")
        return text


def _suffix(source: str) -> str:
    return Path(source.lower().removesuffix(".gz")).suffix


def _saved_lines(path: Path) -> Iterator[SavedIssue | TriageError]:
    """Each issue in a JSON Lines file, one at a time, with an error in place of each bad line."""
    with _naming(str(path)), _opened(str(path)) as stream:
        empty = True
        for number, line in enumerate(_lines(stream), 1):
            if line is not None and not line.strip():
                continue
            if empty and line and _LIST_START.match(decode(line[:100])):
                raise TriageError("holds one JSON list, not an issue on each line: end its name in .json")
            empty = False
            try:
                if line is None:
                    raise TriageError(_TOO_LONG)
                yield _within_limit(parse_record(parse_json(decode(line).rstrip())))
            except TriageError as error:
                yield TriageError(f"{path}: line {number} {error}")
        if empty:
            raise TriageError("holds no issues")


def _bare(found: Iterator[SavedIssue | TriageError]) -> Iterator[Issue | TriageError]:
    return (each.issue if isinstance(each, SavedIssue) else each for each in found)


def _within_limit(saved: SavedIssue) -> SavedIssue:
    issue = saved.issue
    if sum(map(len, (issue.title, issue.body, *issue.follow_ups))) > MAX_CHARACTERS:
        raise TriageError(_TOO_LONG)
    return saved


def _lines(stream: "io.BufferedReader[Any]") -> Iterator[bytes | None]:
    """Each line, or None for one over the limit, which is skipped without being held in memory."""
    encoding = json.detect_encoding(stream.peek(4))
    is_wide = not encoding.startswith("utf-8")
    # Latin-1 hands narrow bytes through untouched, so that each line is decoded on its own.
    with io.TextIOWrapper(stream, encoding if is_wide else "latin-1", errors="replace") as text:
        while line := text.readline(_MAX_BYTES):
            if len(line) < _MAX_BYTES or line.endswith("\n"):
                yield line.encode("utf-8" if is_wide else "latin-1")
                continue
            while line and not line.endswith("\n"):
                line = text.readline(_MAX_BYTES)
            yield None


@contextmanager
def _opened(source: str) -> Iterator["io.BufferedReader[Any]"]:
    """The source's bytes, unzipped."""
    is_piped = source == STANDARD_INPUT
    with io.BufferedReader(io.FileIO(0 if is_piped else source, closefd=not is_piped)) as stream:
        zipped = stream.peek(2).startswith(_GZIP_MARK)
        yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if zipped else stream


@contextmanager
def _naming(source: str) -> Iterator[None]:
    """Reports any fault under the source's name."""
    name = "standard input" if source == STANDARD_INPUT else source
    try:
        yield
    except TriageError as error:
        raise TriageError(f"{name} {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise TriageError(f"{name} is a damaged or incomplete gzip file") from None
    except OSError as error:
        raise TriageError(f"{name} cannot be read: {error.strerror}") from None

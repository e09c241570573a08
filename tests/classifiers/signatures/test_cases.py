"""Each file in cases/ is one report: `key: value` lines of what is expected, a line of dashes, the title, the body.

`signatures` lists the ids in order. `kind` is checked if it is given, and must be `bug` where a failure is reported.
`strength` and `advice` (a part of it) are those of the first signature.
"""

import re
import textwrap
from pathlib import Path

import pytest

from classifiers.issue import Issue
from classifiers.reading import read_issue
from classifiers.signatures.catalog import load_catalog

FOLDER = Path(__file__).with_name("cases")
CASES = sorted(FOLDER.glob("*/*.txt"))
VARIATIONS = {
    "windows": lambda body: "\ufeff" + body.replace("\n", "\r\n"),
    "word-processor": lambda body: body.replace("'", "\u2019").replace(" ", "\u00a0"),
    "colours": lambda body: re.sub(r"(?m)^(?!`)(.+)$", "\x1b[31m\\1\x1b[0m", body),
    "quoted": lambda body: textwrap.indent(body, "> "),
    "greeted": lambda body: f"你好，谢谢。\n\n{body}\n\nMerci d'avance.",  # noqa: RUF001
}


def load(path):
    header, report = path.read_text(encoding="utf-8").split("\n---\n", 1)
    expected = {key: value.strip() for key, _, value in (line.partition(":") for line in header.splitlines())}
    title, _, body = report.partition("\n")
    return expected, re.findall(r"[a-z-]+", expected["signatures"]), title, body


def read(title, body):
    reading = read_issue(Issue(title=title, body=body))
    return reading.document, reading.signatures, reading.kind


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    expected, ids, title, body = load(path)
    document, signatures, kind = read(title, body)
    assert [signature.id for signature in signatures] == ids
    assert kind == expected.get("kind", "bug" if ids else kind)
    for signature in signatures:
        assert signature.evidence
        assert signature.evidence in document.text or signature.evidence in document.title
    if "strength" in expected:
        assert signatures[0].strength == expected["strength"]
    if "advice" in expected:
        assert expected["advice"] in signatures[0].advice


@pytest.mark.parametrize("variation", VARIATIONS)
def test_every_case_reads_the_same_however_it_was_pasted(variation):
    for path in CASES:
        _, ids, title, body = load(path)
        _, signatures, _ = read(title, VARIATIONS[variation](body))
        assert [signature.id for signature in signatures] == ids, path


@pytest.mark.parametrize("signature", [entry.id for entry in load_catalog()])
def test_every_signature_has_a_match_and_a_near_miss(signature):
    cases = {path: load(path)[1] for path in (FOLDER / signature).glob("*.txt")}
    near_misses = [path for path in cases if path.stem.startswith("near-miss")]
    assert near_misses
    assert len(cases) > len(near_misses)
    for path, ids in cases.items():
        assert (signature in ids) == (path not in near_misses), path

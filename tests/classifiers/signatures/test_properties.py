import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers.facts import Environment
from classifiers.issue import Issue
from classifiers.reading import read_issue
from classifiers.signatures.catalog import load_catalog
from classifiers.signatures.matching import match_signatures, signatures_in_log
from classifiers.text.blocks import Block, Document, split_issue

PHRASES = [
    ("install-failure", "no matching distribution found"),
    ("driver-too-old", "driver version is insufficient"),
    ("unsupported-gpu-arch", "no kernel image is available"),
    ("version-mismatch", "loaded runtime cudnn library"),
]
PIECES = [phrase for _, phrase in PHRASES] + ["no ", "it hangs", "wrong values", "TF-TRT Warning", "Error: ", "# "]
PIECES += ["\n", "\n\n", "\n```\n", "`", ". ", "? ", " ", "é", "段错误", "x" * 150, "word " * 40, "12:00:01 "]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=25).map("".join)


def ids(log):
    document = split_issue(Issue(title="Run stops", body=f"```\n{log}\n```"))
    return [signature.id for signature in match_signatures(document, Environment(), (), is_a_bug=True)]


@given(texts, texts)
def test_any_text_is_read_and_evidence_is_a_short_passage_of_it(title, body):
    reading = read_issue(Issue(title=title, body=body))
    document, signatures = reading.document, reading.signatures
    assert len({signature.id for signature in signatures}) == len(signatures)
    for signature in signatures:
        assert 0 < len(signature.evidence) <= 200
        assert signature.evidence in document.text or signature.evidence in document.title
    if any(signature.strength != "mentioned" for signature in signatures):
        assert reading.kind == "bug"
    assert set(signatures_in_log(body)) <= {entry.id for entry in load_catalog()}


@given(st.sampled_from(PHRASES), st.sampled_from(["", "[2025-01-02 03:04:05] ", "E   ", "[rank3]: "]), st.data())
def test_a_message_is_found_wherever_it_wraps(known, prefix, data):
    signature, phrase = known
    cut = data.draw(st.sampled_from([space.start() for space in re.finditer(" ", phrase)]))
    assert ids(f"{prefix}RuntimeError: {phrase[:cut]}\n{prefix}{phrase[cut + 1 :]}") == [signature]


@pytest.mark.parametrize(
    "log",
    [
        "CUDA driver version is sufficient",
        "the PTX was compiled with a supported toolchain",
        "a kernel image is available",
        "cuDSS internal error",
        "could not create cudnx handle",
        "CUDA_ERROR_ILLEGAL_STATE",
        "unhandled cuba error",
        "segmentation failure rate: 0.2",
    ],
)
def test_a_similar_line_with_another_meaning_is_not_merged(log):
    assert ids(log) == []


@pytest.mark.parametrize("unit", ["a", "\n", "no segfault ", "TF-TRT Warning `", "\nprint(`", "segmentation faul"])
def test_the_real_failure_is_found_behind_a_flood(unit):
    text = unit * (200_000 // len(unit)) + "\nRuntimeError: CUDA out of memory."
    document = Document("Run stops", text, (Block("prose", text),))
    assert "out-of-memory" in [
        signature.id for signature in match_signatures(document, Environment(), (), is_a_bug=True)
    ]

import pytest
from pydantic import ValidationError

from classifiers.facts import Environment
from classifiers.issue import Issue
from classifiers.signatures.custom import CustomSignature
from classifiers.signatures.matching import match_signatures
from classifiers.text.blocks import split_issue

STALE_CACHE = CustomSignature(id="stale-cache", patterns=[r"CacheError: \w+ is stale"], advice="Clear the cache.")


def match(body, *custom):
    return match_signatures(split_issue(Issue(title="Run stops", body=body)), Environment(), custom, is_a_bug=True)


def test_a_repositorys_signature_comes_first_with_its_evidence_and_advice():
    own, built_in = match("Résumé:\nCacheError: index is stale\nSegmentation fault (core dumped)", STALE_CACHE)
    assert (own.id, own.evidence, own.advice) == ("stale-cache", "CacheError: index is stale", "Clear the cache.")
    assert built_in.id == "segfault"


def test_case_matters_unless_the_pattern_says_otherwise():
    assert not match("cacheerror: index is stale", STALE_CACHE)
    assert match("STALE", CustomSignature(id="stale", patterns=["(?i)stale"]))


def test_a_pattern_stays_within_a_line_and_may_anchor_to_it():
    spread = CustomSignature(id="spread", patterns=[r"^left\s+right$"])
    assert match("first\nleft right\nlast", spread)
    assert not match("left\nright", spread)


def test_negation_applies():
    assert not match("There is no stale lock.", CustomSignature(id="lock", patterns=["stale lock"]))


def test_a_built_in_id_takes_the_repositorys_advice_where_its_pattern_matches():
    own = CustomSignature(id="segfault", patterns=["in libours"], advice="Rebuild the extension.")
    assert [found.advice for found in match("Segmentation fault in libours", own)] == ["Rebuild the extension."]
    assert [found.id for found in match("Segmentation fault", own)] == ["segfault"]


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    assert not match("a" * 50_000 + "!", CustomSignature(id="nested", patterns=["(a+)+$", "(a|aa)*b"]))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"patterns": ["(?<=a)b"]}, "not an RE2 pattern"),
        ({"patterns": ["(unclosed"]}, "not an RE2 pattern"),
        ({"patterns": ["a*"]}, "matches empty text"),
        ({"patterns": [".{900}x"]}, "too large"),
        ({"patterns": []}, "at least 1"),
        ({"id": "Not A Slug"}, "should match pattern"),
        ({"pattern": "typo"}, "Extra inputs"),
    ],
)
def test_a_bad_signature_is_refused_with_the_reason(fields, reason):
    with pytest.raises(ValidationError, match=reason):
        CustomSignature(**{"id": "own", "patterns": ["x"], **fields})

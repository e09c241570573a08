from pathlib import Path

import pytest

from classifiers.data_files import load_data
from classifiers.signatures import patterns
from classifiers.signatures.patterns import Patterns
from classifiers.signatures.screening import may_match
from classifiers.signatures.views import Speech


@pytest.mark.parametrize(
    ("source", "text", "possible"),
    [
        ("red fox", b"a red hen", False),
        ("red (fox|hen)", b"a red hen", True),
        ("red (old )?hen", b"a red hen", True),
        ("red (old ){0,2}hen", b"a red hen", True),
        ("(fox|cat) hen|dog", b"a red hen", False),
        ("fox (hen|red)|a red", b"a red hen", True),
        (r"hens? [(xyz]\x20\d{1,2}", b"hen x 4", True),
        ("<absent> hen", b"a red hen", False),
        ("<absent>?hen", b"a red hen", True),
    ],
)
def test_screening_rules_out_only_what_lacks_a_needed_word(source, text, possible):
    assert may_match(source, text, lambda term: False) == possible


def test_the_first_text_is_read_like_any_later_one():
    """Only for the first text are patterns screened, so a fault there would show in one run and not in the next."""
    for fields in load_data(patterns.__file__, "catalog")["signature"]:
        cases = (Path(__file__).with_name("cases") / fields["id"]).glob("*.txt")
        texts = [path.read_bytes().lower() for path in cases]
        for sources in (fields.get("messages", []), fields["descriptions"]):
            whole = Patterns(sources)
            whole.occur(b"another text")
            for text in texts:
                assert list(Patterns(sources).spans(text)) == list(whole.spans(text))


def test_the_parts_of_a_combination_share_a_line_in_any_order():
    assert list(Patterns("fox & hen").spans(b"a hen, a fox\na fox\na hen")) == [(2, 12)]


def test_a_match_behind_a_long_blank_keeps_its_place():
    prose = b"one" + b" " * 500 + b"\n" * 40 + b"two hens" + b" " * 90 + b"three"
    assert [prose[slice(*span)] for span in Speech(prose).spans(Patterns("two hens|three"))] == [b"two hens", b"three"]

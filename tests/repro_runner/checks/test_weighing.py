import pytest

from classifiers.symptom.quotes import Quotes
from repro_runner.checks.text.weighing import Weighing


def weigh(before, after, **quotes):
    return Weighing(before.split("\n"), after.split("\n"), Quotes(**quotes))


@pytest.mark.parametrize(
    ("before", "after", "quotes"),
    [
        pytest.param("<Cell red>", "<Cell blue>", {"pasted": "<Cell red>", "wanted": "<Cell blue>"}, id="asked for"),
        pytest.param("81\n17", "81\n81", {"pasted": "81\n17"}, id="joins its sibling"),
        pytest.param("a (2, 3) b (3, 2)", "a (2, 3) b (2, 3)", {"said": "a (2, 3) b (3, 2)"}, id="within a line"),
        pytest.param(
            "0.25\nArray(4., dtype=float32)", "0.25\nArray(0.25, dtype=float32)", {"pasted": "4.0"}, id="array"
        ),
        pytest.param("[inf -inf] 3", "[1.5 2.5] 3", {"title": "Limits become inf"}, id="finite"),
        pytest.param("ok\nTrue", "ok\nFalse", {"pasted": "Out[2]: True"}, id="a lone truth value"),
        pytest.param(
            "kind('int64')", "kind('int16')", {"pasted": "kind('int64')", "title": "int16 is lost"}, id="word"
        ),
        pytest.param("[3.0]", "[np.float32(3.0)]", {"pasted": "[3.0]", "wanted": "[np.float32(3.0)]"}, id="style"),
    ],
)
def test_a_change_that_the_issue_shows_to_be_right(before, after, quotes):
    assert weigh(before, after, **quotes).mended()
    assert not weigh(before, after).mended()


@pytest.mark.parametrize(
    ("before", "after", "quotes"),
    [
        pytest.param("17", "23", {"pasted": "17", "said": "It has been so for 23 days."}, id="a number by chance"),
        pytest.param("x - y", "x + y", {"pasted": "x - y", "said": "With x y given."}, id="marks matter"),
        pytest.param("<Cell blue>", "<Cell red>", {"pasted": "<Cell red>", "wanted": "<Cell blue>"}, id="got worse"),
        pytest.param("True\nFalse", "False\nTrue", {"pasted": "True\nFalse"}, id="truth values trade places"),
        pytest.param("1.5\n2.5", "nan\n2.5", {"pasted": "1.5\n2.5", "said": "Not nan."}, id="became nan"),
        pytest.param("81\n17\n5\n6", "81\n81\n8\n9", {"pasted": "81\n17\n5\n6"}, id="more moved than was mended"),
    ],
)
def test_a_change_that_nothing_shows_to_be_right(before, after, quotes):
    weighing = weigh(before, after, **quotes)
    assert weighing.changes()
    assert not weighing.mended()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("DeviceArray(1.5, weak_type=True)", "Array(1.5)"),
        ("(True, 2.5)", "(np.True_, np.float64(2.5))"),
        ("<class 'lib.old.Cell'>", "<class 'lib._new.Cell'>"),
        ("x int64 0 1 2 ... 8 9", "x int64 80B 0 1 ... 9"),
        ("0.33333334", "0.33333331"),
    ],
)
def test_another_style_of_printing_is_no_change(before, after):
    weighing = weigh(before, after, pasted=before, said=after)
    assert (weighing.changes(), weighing.mended()) == ([], None)


def test_a_long_line_that_joins_its_twin_needs_no_quote_if_nothing_else_changes():
    assert weigh("depth (z) 0 10\ndepth (depth) 0 10", "depth (z) 0 10\ndepth (z) 0 10").mended()
    assert not weigh("depth (z) 0 10\ndepth (depth) 0 10\n7", "depth (z) 0 10\ndepth (z) 0 10\n8").mended()

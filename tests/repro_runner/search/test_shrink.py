import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from repro_runner.context import OutOfTimeError
from repro_runner.search.shrink.reducer import shrink, size
from repro_runner.search.shrink.tree import unbound_names

PIECES = [
    "import os, sys as system",
    "from math import floor, ceil",
    "width = 640",
    "pair = (width, 48, -3)",
    "def scale(x: int, unused, *rest) -> int:\n    '''Doc.'''\n    y = x * 2\n    return y",
    "class Box:\n    side = 4\n    def area(self):\n        return self.side ** 2",
    "for step in range(12):\n    total = step + 1\nelse:\n    total = 0",
    "try:\n    risky = int('7')\nexcept ValueError as error:\n    print(error)",
    "with open('x') as stream:\n    text = stream.read()",
    "table = {key: [key, 9] for key in 'ab'}",
    "print(f'{width:>5}', sep='' if width > 3 else ' ')",
    "first, *others = sorted([5, 4, 3], key=lambda item: -item)[1:]",
]
scripts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("\n".join)


def raises(kind):
    def still_fails(script):
        try:
            exec(script, {"print": lambda *_: None})
        except Exception as error:
            return isinstance(error, kind)
        return False

    return still_fails


@settings(max_examples=40)
@given(scripts, st.randoms(use_true_random=False))
def test_each_step_is_smaller_valid_approved_and_tried_once(script, random):
    answers = {}

    def still_fails(candidate):
        assert candidate not in answers
        answers[candidate] = random.choice([True, False, False, None])
        return answers[candidate]

    steps = shrink(script, still_fails)
    assert steps == [candidate for candidate, answer in answers.items() if answer]
    sizes = [size(step) for step in (script, *steps)]
    assert sizes == sorted(set(sizes), reverse=True)
    assert all(unbound_names(ast.parse(step)) <= unbound_names(ast.parse(script)) for step in answers)


def test_padding_goes_in_a_few_runs():
    padding = [f"pad{i} = [{i}] * 3\nprint(len(pad{i}))" for i in range(20)]
    script = "\n".join([*padding[:10], "divisor = 0", *padding[10:15], "print(8 // divisor)", *padding[15:]])
    runs = []
    steps = shrink(script, lambda candidate: runs.append(candidate) or raises(ZeroDivisionError)(candidate))
    assert steps[-1] == "1 // 0\n"
    assert len(runs) < 25


def test_arguments_and_sizes_shrink_and_names_stay():
    script = (
        "def pick(row, verbose):\n    print('picking')\n    return row[len(row)]\n"
        "if __name__:\n    pick(sorted(range(4096), reverse=True), verbose=False)\n"
    )
    assert shrink(script, raises(IndexError))[-1] == "(lambda row: row[len(row)])(range(1))\n"


def test_keeping_values_removes_statements_only():
    script = "import os\nsize = 4096\nprint('unrelated')\nprint(max(size, 7))\n"
    steps = shrink(script, lambda candidate: "max" in candidate, keep_values=True)
    assert steps[-1] == "size = 4096\nprint(max(size, 7))\n"


def test_a_spent_budget_keeps_the_steps_so_far():
    answers = iter([True])

    def still_fails(candidate):
        if next(answers, False):
            return True
        raise OutOfTimeError

    assert shrink("unused = 1\nprint(2)\nprint(3)\n", still_fails) == ["print(2)\nprint(3)\n"]

"""Each file in cases/ is the expected `Repro` as TOML, a line `--- issue`, and the issue's body.

A line `--- follow-up` starts a later comment by the reporter. A field that is left out must be empty.
"""

import tomllib
from pathlib import Path

import pytest

from classifiers.facts import Repro
from classifiers.issue import Issue
from classifiers.repro.recover import recover_repro
from classifiers.text.blocks import split_issue

CASES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
VARIATIONS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "non-breaking-spaces": lambda text: text.replace(" ", "\u00a0"),
    "curly-quotes": lambda text: text.replace('"', "\u201d"),
    "colours": lambda text: "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in text.split("\n")),
    "form-comment": lambda text: "<!-- Paste your code:\n```python\nimport os\nprint(os.name)\n```\n-->\n\n" + text,
    "quoted": lambda text: "\n".join(f"> {line}" for line in text.split("\n")),
    "greeting": lambda text: "こんにちは。Привет!\n\n" + text,
}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case_reads_the_same_in_every_variation(path):
    header, _, text = path.read_text(encoding="utf-8").partition("--- issue\n")
    expected = Repro(**tomllib.loads(header))
    for name, vary in VARIATIONS.items():
        body, *follow_ups = map(vary, text.split("\n--- follow-up\n"))
        repro = recover_repro(split_issue(Issue(body=body, follow_ups=tuple(follow_ups))))
        assert repro.model_copy(update={"modules": ()}) == expected, name

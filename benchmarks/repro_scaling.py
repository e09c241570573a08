"""Checks that splitting an issue and recovering its script take time linear in the text, whatever the text is.

Each hostile text is read at 100 kB and at 1 MB. Linear time gives a ratio near 10, quadratic time one near 100.
"""

import sys
import time

from classifiers.issue import Issue
from classifiers.repro.recover import recover_repro
from classifiers.text.blocks import split_issue

SMALL, LARGE = 100_000, 1_000_000
MAX_RATIO = 25
NOISE_SECONDS = 0.02

OPENINGS = ("", "```python\nimport jax\n")
UNITS = [
    *"a (\"'`<>#@*-_\n\u201c",
    *("a.", "a,", "a=", "a[", "0;", "[0m", "\x1b[", "<!--", "<!--\n", "<!-- -->", "<pre>", "> ", "`a` ", "``` a ```"),
    *("```\n", "```a\n", "`x = 1\n", "~~~\n", "\n## Ab\n", "```\n\n### Ab\n", "**a**\n", "# a\n", "<summary>"),
    *("x = 1\n", "x = (\n", "f(\n", "f(\n\n", "x = [\nword one two three four\n", '"""\n', "x = 1 \\\n", "a\n"),
    *("def f():\n", "if x:\n", "for a in b:\nf(a)\n", "def f(a):\nb = a\n\n", "@a\n", "import a\n", "print(a)\nb c\n"),
    *(">>> x\n", ">>> f(\n", ">>> x = 1\n1\n", ">>> def f():\n", "In [1]: x\nError: a\n", "%time x\n", "... "),
    *("Traceback (most recent call last):\n", '  File "a", line 1\n', "ValueError: a\n", "WARNING: a\n\nx = 1\n"),
    *(
        "python -c '",
        'python -c "a" ',
        "```\npython -c 'import a'\n```\n",
        "A_B=1 ",
        "export A_B=1\n",
        "AB=1 python\n\n# a\n",
    ),
    *("https://a.b/", "https://github.com/a/b ", "`a.b(1)` ", "```\nimport a\nx = a.f(x)\nprint(x)\n```\nit fails\n"),
    "```\n" + "def f(a):\nb = a\n\n" * 5000 + "```\n",
    "```\n" + "".join(f"print(open('a{n}'), n{n})\n" for n in range(3000)) + "```\n",
    "```\nx = " + "1 + " * 20_000 + "1\n```\n",
    "```\n" + "import a\n" * 10_000 + "a.f()\n```\n",
]


def seconds(text: str) -> float:
    start = time.process_time()
    recover_repro(split_issue(Issue(body=text)))
    return time.process_time() - start


def main() -> int:
    rows = []
    for opening in OPENINGS:
        for unit in UNITS:
            small, large = (seconds(opening + unit * (size // len(unit))) for size in (SMALL, LARGE))
            rows.append((large, large / max(small, NOISE_SECONDS), (opening + unit)[:60]))
    for title, key in (("Slowest", 0), ("Steepest", 1)):
        print(title)
        for large, ratio, text in sorted(rows, key=lambda row: row[key], reverse=True)[:5]:
            print(f"  {large:5.2f} s at 1 MB, ratio {ratio:4.1f}: {text!r}")
    return int(any(ratio > MAX_RATIO for _, ratio, _ in rows))


if __name__ == "__main__":
    sys.exit(main())

from repro_runner.execute import execute
from tests.support.reports import job_from

PADDING = "".join(f"other{n} = sorted(range({n}))\nprint('step', len(other{n}) + 100)\n" for n in range(8))
VERSION = "\n\n```\n$ pip freeze\ntop==1.0\n```"


def test_a_crash_shrinks_to_the_call_that_crashes(index, search):
    code = "import ctypes\ndef read(size, label=''):\n    if size > 1: ctypes.string_at(0)"
    index.add("top", "1.0", "2025-01-01", code=code)
    script = f"import top\n{PADDING}size = 4096\nresult = top.read(size, label='big')\nprint(result)\n"
    result = search("minimize", f"```python\n{script}```\n\n```\nSegmentation fault (core dumped)\n```{VERSION}")
    assert result.minimized == "import top\ntop.read(2)\n"
    assert [(run.variation, run.outcome) for run in result.runs][-1] == ("minimised", "same-failure")


def test_a_bug_is_not_shrunk_into_a_misuse(index, search):
    refuse = "def fit(size, pad=False):\n    if {}: raise ValueError('the window does not fit the input')"
    index.add("top", "1.0", "2025-01-01", code=refuse.format("True"))
    index.add("top", "1.1", "2025-02-01", code=refuse.format("not pad"))
    script = f"import top\n{PADDING}top.fit(2, pad=True)\n"
    body = f"```python\n{script}```\n\n```\nValueError: the window does not fit the input\n```{VERSION}"
    assert search("minimize", body).minimized == "import top\ntop.fit(2, pad=True)\n"


def test_wrong_values_keep_their_comparison(index, search):
    index.add("top", "1.0", "2025-01-01", code="def total(values): return sum(values[1:])")
    comparison = "values = [7, 30, 5]\nprint('top', top.total(values))\nprint('reference', sum(values))\n"
    body = f"```python\nimport top\n{PADDING}{comparison}```\n\nThe result is wrong: I expected 42 but got 35.{VERSION}"
    assert search("minimize", body).minimized == f"import top\n{comparison}"


def test_real_jax(installed_lab):
    script = (
        f"import jax.numpy as jnp\n{PADDING}tall = jnp.ones((300, 2), dtype='int32')\nprint(tall.reshape(7).sum())\n"
    )
    error = "TypeError: cannot reshape array of shape (300, 2) (size 600) into shape (7,) (size 7)"
    job = job_from("reshape fails", f"```python\n{script}```\n\n```\n{error}\n```", task="minimize")
    imports, statement = execute(job, installed_lab, lambda step: None).minimized.splitlines()
    assert imports == "import jax.numpy as jnp"
    assert ".reshape(" in statement
    assert not any(gone in statement for gone in ("300", "dtype", "sum"))

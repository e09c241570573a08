"""Real uv and the real sandbox, on packages whose history each test writes."""

from datetime import date

from repro_runner.execute import execute
from repro_runner.job import Limits
from repro_runner.result import Boundary
from repro_runner.search.changes import changes_url
from tests.support.reports import job_from

BEHAVIOURS = {
    "+": "def work(): return 1",
    "x": "def work(): raise ValueError('the stride does not divide the window')",
    "?": "",
    "o": "def work(): raise KeyError('unrelated')",
}


def report(versions, imports="import top"):
    return (
        f"```python\n{imports}\nprint(top.work())\n```\n\n"
        f"```\nValueError: the stride does not divide the window\n```\n\n```\n$ pip freeze\n{versions}\n```"
    )


def release(index, history):
    """Releases 1.0, 1.1 and so on, a month apart."""
    for minor, mark in enumerate(history):
        index.add("top", f"1.{minor}", f"2025-{minor + 1:02}-01", code=BEHAVIOURS[mark])


def test_both_edges(index, search):
    release(index, "++xxxx++")
    result = search("bisect", report("top==1.4"))
    assert result.first_bad == Boundary(package="top", version="1.2", previous="1.1")
    assert result.first_fixed == Boundary(package="top", version="1.6", previous="1.5")
    assert result.reason == "Reproduced on top 1.4. It broke in top 1.2 and was fixed in top 1.6."


def test_a_missing_api_is_not_a_good_release_and_another_error_gives_an_interval(index, search):
    release(index, "??xxo+")
    result = search("bisect", report("top==1.3"))
    assert (result.first_bad, result.first_fixed) == (None, None)
    assert "It fails on top 1.2; earlier releases cannot tell (AttributeError on 1.1)." in result.notes
    assert "It was fixed after top 1.3 and no later than 1.5; the releases between them cannot tell." in result.notes


def test_no_fix_is_sought_while_the_latest_release_fails(index, search):
    release(index, "xx+x")
    result = search("bisect", report("top==1.1"))
    assert (result.verdict, result.first_fixed) == ("reproduced", None)
    assert "It already fails on top 1.0, the oldest wheel." in result.notes


def test_broken_by_one_package_and_fixed_by_another(index, search):
    for version, day in [("1.0", "2025-01-01"), ("1.1", "2025-02-20"), ("1.2", "2025-04-01"), ("1.3", "2025-04-10")]:
        index.add("base", version, day)
    fragile = f"import base\n{BEHAVIOURS['+']}\nif base.__version__ >= '1.2':\n    {BEHAVIOURS['x']}"
    index.add("top", "1.0", "2025-01-15", requires=["base"], code=fragile)
    index.add("top", "1.1", "2025-03-01", requires=["base"], code=fragile)
    index.add("top", "1.2", "2025-05-01", requires=["base"], code=BEHAVIOURS["+"])
    result = search("bisect", report("top==1.1\nbase==1.3", "import base\nimport top"))
    assert result.first_bad == Boundary(package="base", version="1.2", previous="1.1")
    assert result.first_fixed == Boundary(package="top", version="1.2", previous="1.1")


def test_a_spent_budget_keeps_the_failure_and_claims_no_fix_or_edge(index, search):
    release(index, "+xx+")
    result = search("bisect", report("top==1.2"), Limits(job_seconds=60, run_seconds=60))
    assert (result.verdict, result.first_bad, result.first_fixed) == ("reproduced", None, None)
    assert any("time ran out" in note for note in result.notes)


def test_a_script_that_passes_is_not_bisected(index, search):
    release(index, "x++")
    result = search("bisect", report("top==1.1"))
    assert (result.verdict, result.first_fixed) == ("not-reproduced", None)
    assert "Bisecting needs a failure that reproduces." in result.notes


def test_a_real_bug_that_lived_for_one_release_of_jax(lab):
    body = (
        "```python\nimport jax\n\nprint(jax.jit(lambda c, f: 9 * c / 5 + f)(20.0, f=32.0))\n```\n"
        "```\nTypeError: result_paths() got multiple values for argument 'f'\n```\njax 0.4.36, Python 3.11"
    )
    job = job_from("A keyword is refused", body, task="bisect", as_of=date(2024, 12, 12))
    result = execute(job, lab, lambda step: None)
    assert (result.first_bad.version, result.first_fixed.version) == ("0.4.36", "0.4.37")
    assert changes_url(result.first_bad) == "https://github.com/jax-ml/jax/compare/jax-v0.4.35...jax-v0.4.36"


def test_a_link_is_made_of_plain_versions_only():
    assert changes_url(Boundary(package="jax", version="0.1)[x](https://example.com", previous="0.1")) is None
    assert changes_url(Boundary(package="unheard-of", version="1.1", previous="1.0")) is None

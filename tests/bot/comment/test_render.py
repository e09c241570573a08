import re
from dataclasses import replace

from markdown_it import MarkdownIt

from bot.policy.loading import parse_policy
from bot.policy.model import Policy
from bot.triage.visit import Visit
from classifiers.issue import Issue
from classifiers.learning.suggestions import LearnedLabel, SimilarIssue, Suggestions
from repro_runner.result import Boundary, Experiment, Result, Run, Timing, not_run

CRASH = """```python
print(jnp.ones(3))
```

```
Segmentation fault (core dumped)
```

jax 0.6.0, jaxlib 0.6.0, Python 3.12.3, on the CPU
"""
NOT_RUN = not_run("No runner.")
LEARNED = Suggestions(
    labels=(LearnedLabel(name="area: core", action="apply", probability=0.95, reason="From its words."),),
    similar=tuple(SimilarIssue(number=n, score=0.9, confident=n != 2, state="closed") for n in range(1, 6)),
)


def report(body=CRASH, result=NOT_RUN, *, title="It crashes", policy=None, learned=None, labels=(), **options):
    visit = Visit.read(Issue(title=title, body=body, labels=labels), policy or Policy())
    return replace(visit, suggestions=learned or Suggestions()).report(result, **options)


def run(role, jax, outcome, summary, **fields):
    return Run(role=role, versions={"jax": jax}, device="cpu", outcome=outcome, summary=summary, **fields)


def labels(report):
    return {label.name: label.action for label in report.labels}


def test_the_answer_comes_first_with_releases_in_order():
    result = Result(
        verdict="fixed",
        reason="Reproduced on jax 0.6.0.",
        package="jax",
        first_bad=Boundary(package="jax", version="0.6.0", previous="0.5.3"),
        runs=(
            run("reported", "0.6.0", "same-failure", "SIGSEGV", attempts=3, failures=2, output="Fatal Python error"),
            run("latest", "0.10.2", "passed", "passes"),
            *(run("search", version, "passed", "passes") for version in ("0.5.0", "0.5.3", "0.5.3")),
        ),
    )
    made = report(result=result)
    assert made.comment.startswith(
        "**Reproduced on jax 0.6.0.**\n\n| jax | device | result |\n|---|---|---|\n| 0.5.3 | CPU | passes |\n"
        "| 0.6.0 (reported) | CPU | SIGSEGV in 2 of 3 runs |\n| 0.10.2 (latest) | CPU | passes |\n\n"
    )
    assert "(https://github.com/jax-ml/jax/compare/jax-v0.5.3...jax-v0.6.0)" in made.comment
    assert "<summary>Script, with one repair</summary>" in made.comment
    assert labels(made) == {"triage: segfault": "apply", "triage: fixed in latest": "apply"}


def test_a_stand_in_is_not_called_the_reported_version():
    runs = (run("reported", "0.10.2", "passed", "passes"),)
    comment = report(
        result=Result(verdict="inconclusive", reason="Passes.", package="jax", runs=runs), asked=True
    ).comment
    assert "| 0.10.2 (for 0.6.0) |" in comment


def test_a_request_gets_no_comment_and_no_label():
    made = report("It would be nice to have a `jnp.median` with weights.", title="Feature request: weighted median")
    assert (made.kind, made.comment, made.labels) == ("feature", "", ())


def test_a_label_stands_while_the_comment_asks():
    made = report("```\nSegmentation fault (core dumped)\n```\nWhen I call jax.jit on my model.")
    assert "please add" in made.comment
    assert labels(made).keys() == {"triage: segfault", "triage: needs repro", "triage: needs versions"}


def test_a_repository_renames_our_labels_or_turns_them_off():
    policy = parse_policy('labels: {"triage: segfault": crash, "triage: reproduced": false}')
    assert labels(report(result=Result(verdict="reproduced", reason="Yes."), policy=policy)) == {"crash": "apply"}


def test_why_nothing_ran_is_said_only_while_it_is_awaited():
    assert "No runner." not in report().comment
    assert "No runner." in report(waiting=True).comment


def test_on_github_a_learned_label_is_a_suggestion_until_the_repository_opts_in():
    assert labels(report(learned=LEARNED))["area: core"] == "apply"
    made = report(learned=LEARNED, posting=True)
    assert labels(made)["area: core"] == "suggest"
    assert "`area: core`" in made.comment
    assert "`area: core`" not in report(learned=LEARNED, labels=("area: core",), posting=True).comment
    opted_in = parse_policy("learning: {apply: true}")
    assert labels(report(learned=LEARNED, policy=opted_in, posting=True))["area: core"] == "apply"


def test_three_confident_duplicates_at_most():
    assert "#1 (closed), #3 (closed), #4 (closed)." in report(learned=LEARNED).comment


def test_nothing_from_an_issue_or_a_runner_is_live_and_the_whole_fits():
    live = "@octocat ``` </details><img src=x> [x](https://example.com) #1 | ghp_" + "Zx81" * 9
    flood = f"{live}\n" * 2000
    runs = tuple(
        Run(role="reported", versions={flood: flood}, device="cpu", outcome="same-failure", summary=f"{n}{flood}")
        .model_copy(update={"output": flood, "variation": f"{n}{flood}"})
        for n in range(20)
    )  # fmt: skip
    result = Result(
        verdict="reproduced",
        reason=flood,
        package=flood,
        runs=runs,
        notes=(flood,) * 20,
        first_bad=Boundary(package="jax", version=live, previous=live),
        minimized=flood,
        experiments=tuple(Experiment(kind=kind, name=flood, setting=flood) for kind in ("lead", "workaround") * 20),
    )
    script = "".join(f"print({live!r})\n" for _ in range(400))
    body = f"````python\nimport jax\n{script}````\n\n````\nSegmentation fault {live}\n````"
    comment = report(body, result, commands=True, posting=True).comment
    assert len(comment) < 60_000
    assert "Zx81" not in comment
    html = MarkdownIt("commonmark").enable("table").render(comment)
    outside_code = re.sub(r"(?s)<code[^>]*>.*?</code>", "", html)
    assert not re.search(r"@octocat|<img|<a |example\.com|#1", outside_code)
    assert outside_code.count("<details>") == outside_code.count("</details>") == 4


def test_a_guess_from_prose_waits_for_a_run_that_shows_it():
    body = "```python\nimport jax\nprint(jax.numpy.ones(3))\n```\n\nIt fails: jax.tree_map was removed. jax 0.6.0"
    logs = {"AttributeError: module 'jax' has no attribute 'tree_map'": True, "KeyError: 3": False}
    assert "Reads like" not in report(body).comment
    for log, is_shown in logs.items():
        runs = (run("reported", "0.6.0", "same-failure", "Error", output=log),)
        comment = report(body, Result(verdict="reproduced", reason="Reproduced.", runs=runs)).comment
        assert ("Reads like `removed-api`" in comment) is is_shown


def test_a_pass_that_proves_nothing_is_posted_only_on_request():
    runs = (run("reported", "0.6.0", "passed", "passes"),)
    result = Result(verdict="inconclusive", reason="Passes, but the report is about a TPU.", runs=runs)
    assert report(result=result).comment == ""
    assert "about a TPU" in report(result=result, asked=True).comment


def test_a_signature_that_only_restates_the_log_gets_a_label_and_no_comment():
    assert (report().comment, labels(report())) == ("", {"triage: segfault": "apply"})


def test_a_question_about_versions_alone_is_not_posted():
    crash = report(f"In jax: https://gist.github.com/someone/{'0a' * 16}\n\n```\nSegmentation fault (core dumped)\n```")
    assert ([ask.topic for ask in crash.asks], crash.comment) == (["versions"], "")


def test_long_lines_are_cut_so_that_their_difference_shows():
    start = "ValueError: " + "the window and the stride do not fit the grid, " * 3
    runs = tuple(
        run(role, version, "same-failure", "ValueError", shows=start + end)
        for role, version, end in (("reported", "0.6.0", "which is tall"), ("latest", "0.7.0", "which is wide"))
    )
    comment = report(result=Result(verdict="reproduced", reason="Reproduced.", package="jax", runs=runs)).comment
    assert re.findall(r"`ValueError: the window.*….*which is (\w+)`", comment) == ["tall", "wide"]


def test_a_diagnosis_quotes_the_message_alone_and_leaves_out_what_follows_from_it():
    log = "2025-02-03 08:00:01.5: E a/b.cc:71] Unable to load cuDNN.\nRuntimeError: Unknown backend cuda"
    made = report(f"```\n{log}\n```\n\njax 0.6.0")
    assert [each.id for each in made.signatures] == ["cuda-library-missing", "gpu-not-detected"]
    assert "from `Unable to load cuDNN.`" in made.comment
    assert "Also" not in made.comment


def test_a_timing_that_decides_nothing_is_news_only_if_it_is_slower():
    def comment(low):
        timing = Timing(ratio=low + 0.1, low=low, high=low + 0.2, measure="time")
        return report(result=Result(verdict="inconclusive", reason="It was timed.", timing=timing)).comment

    assert ["It was timed." in comment(low) for low in (0.5, 1.2)] == [False, True]

import pytest

from classifiers.compatibility.asks import find_asks
from classifiers.facts import Environment, Repro, Signature
from classifiers.issue import Issue
from classifiers.reading import read_issue

RUNNABLE = Repro(status="runnable", code="import jax")
FRAGMENT = Repro(status="fragment", code="import jax\ndef f(x): ...", missing=("a call to f, with inputs",))
JAX_REPORT = 'python -c "import jax; jax.print_environment_info()"'


def signature(*needs, id="segfault", strength="message"):
    return Signature(id=id, evidence="", needs=needs, strength=strength)


def test_one_ask_names_all_that_is_lacking_and_nothing_else():
    environment = Environment(library="jax", versions={"python": "3.12"})

    (ask,) = find_asks(environment, RUNNABLE, [signature("jax", "python", "cudnn", "gpu", "repro")])

    assert ask.topic == "versions"
    assert ask.request == "The versions of jax and cuDNN, and the GPU model."
    assert ask.command == f'{JAX_REPORT}; python -m pip list | grep -iE "cudnn"'


def test_only_the_first_signature_counts():
    assert find_asks(Environment(), Repro(), [signature(), signature("jax", "repro")]) == ()


def test_a_failure_that_is_only_mentioned_needs_nothing():
    assert find_asks(Environment(), Repro(), [signature("jax", "repro", strength="mentioned")]) == ()


@pytest.mark.parametrize(
    "environment",
    [
        Environment(device="cpu"),
        Environment(device="other"),
        Environment(versions={"driver": "580.1"}, gpu="H100", cuda_wheels="cuda13"),
    ],
)
def test_nvidia_parts_are_not_asked_for_when_known_or_irrelevant(environment):
    assert find_asks(environment, RUNNABLE, [signature("gpu", "driver", "cuda")]) == ()


def test_another_framework_is_asked_for_its_own_version():
    (ask,) = find_asks(Environment(library="torch"), RUNNABLE, [signature("jax", "jaxlib", "cudnn")])

    assert (ask.request, ask.command) == ("The versions of torch and cuDNN.", "python -m torch.utils.collect_env")


def test_a_broken_install_is_not_imported():
    (ask,) = find_asks(
        Environment(library="jax", platform="windows"), RUNNABLE, [signature("jax", "python", id="install-failure")]
    )

    assert ask.command == 'python --version; python -m pip list | findstr /i "jax"'


@pytest.mark.parametrize("signatures", [[signature("repro")], []])
def test_a_fragment_is_asked_for_what_it_lacks(signatures):
    (ask,) = find_asks(Environment(), FRAGMENT, signatures, shows_failure=True)

    assert ask.topic == "repro"
    assert "a call to f, with inputs" in ask.request


def test_a_missing_script_is_asked_for():
    assert [ask.topic for ask in find_asks(Environment(), Repro(), [signature("repro")])] == ["repro"]


@pytest.mark.parametrize(
    ("repro", "signatures"),
    [
        (Repro(status="external", links=("https://example.com/a.py",)), [signature("repro")]),
        (FRAGMENT.model_copy(update={"links": ("https://example.com/a.py",)}), [signature("repro")]),
        (FRAGMENT, [signature(id="driver-too-old")]),
        (Repro(), []),
    ],
    ids=["linked", "fragment of a linked script", "needs none", "no diagnosis"],
)
def test_no_script_is_asked_for(repro, signatures):
    assert find_asks(Environment(), repro, signatures) == ()


@pytest.mark.parametrize(
    ("code", "words", "is_asked_for"),
    [
        ("print(model.fit(table))", "It raises `KeyError: 'weights'`.", True),
        ("print(model.fit(table))", "The bug is in the name of this method.", False),
        ("print(model.fit(table)))", "It raises `KeyError: 'weights'`.", False),
    ],
)
def test_with_no_signature_only_a_fragment_that_fails_is_asked_for(code, words, is_asked_for):
    reading = read_issue(Issue(title="Bug in fit", body=f"```python\nimport jax\n{code}\n```\n\n{words}"))
    assert (reading.kind, reading.signatures, reading.repro.status) == ("bug", (), "fragment")
    assert [ask.topic for ask in reading.asks] == ["repro"] * is_asked_for


def test_pythons_version_alone_is_asked_for_only_where_it_decides():
    environment = Environment(versions={"jax": "0.5.3"})
    assert find_asks(environment, RUNNABLE, [signature("jax", "python")]) == ()
    assert find_asks(environment, RUNNABLE, [signature("python", id="install-failure")])


def test_an_issue_that_names_no_framework_is_not_asked_about_jax():
    (ask,) = find_asks(Environment(), RUNNABLE, [signature("jax")])
    assert (ask.request, ask.command) == ("The versions of the packages involved.", "python -m pip list")


CRASH = "\n\n```\nSegmentation fault (core dumped)\n```\n\njax 0.6.0, jaxlib 0.6.0, Python 3.12"


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("test_fold crashes", CRASH),
        ("It crashes", "### Code to reproduce\n\n```cpp\nint main() { fold(); }\n```" + CRASH),
        (
            "It crashes",
            "```python\nimport numpy\nprint(numpy.load('a.npy'))\n```\n[data](https://example.org/a)" + CRASH,
        ),
        ("The gap is wrong", "```python\ngap = primal(w) - dual(nu)\nprint(gap)\n```\nI expected 0.5 but got 0.25."),
        (
            "The jax model fails on a phone",
            "```\nimport android.os.Bundle\nload(state)\n```\nIt raises `KeyError: 'weights'` on jax 0.6.0.",
        ),
        ("It segfaults at times", "The process just dies."),
    ],
)
def test_nothing_is_asked_for_that_the_issue_holds_or_on_a_guess(title, body):
    assert [ask for ask in read_issue(Issue(title=title, body=body)).asks if ask.topic == "repro"] == []


@pytest.mark.parametrize(
    ("code", "owed"),
    [
        ("print(GridFolder().fold(table))", "the definition of table."),
        ("print(GridFolder().fold(floor(2.5)))", None),
        ("print(jax.numpy.ones(3, dtype=dtype))", None),
        ("print(jax.numpy.ones((GRID_SIZE, num_rows)))", None),
        ("def fold(self, rows):\n    return jax.numpy.ones(rows)", None),
        ("# table = jax.numpy.ones(3)\nprint(table.sum())", None),
        ("@traced\ndef fold(): pass\nprint(fold())", None),
        ("@tracing.quietly()\ndef fold(): pass\nprint(fold())", None),
        ("import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_fold(n):\n    jax.numpy.ones(n)", None),
        ("def check_folds(model):\n    jax.jit(model)()", None),
    ],
)
def test_only_what_the_reporter_alone_can_supply_is_asked_for(code, owed):
    body = f"```python\nimport jax\n{code}\n```\n\nIt raises `KeyError: 'weights'`."
    reading = read_issue(Issue(title="Bug in check_folds", body=body))
    assert reading.repro.status == "fragment"
    assert [ask.request.rpartition(": ")[2] for ask in reading.asks] == ([owed] if owed else [])


def repro_asks(body):
    return [ask.request for ask in read_issue(Issue(title="Bug in fold", body=body)).asks if ask.topic == "repro"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("# table has shape (40, 3)\njax.numpy.dot(table, weights)", ""),
        ("print(len(cards), cards)\njax.numpy.ones(2).sum()", ""),
        ("jax.numpy.sum(table)", "The table is built from https://example.org/someone/tables.git"),
    ],
    ids=["described by its shape", "only printed", "in a repository"],
)
def test_an_input_is_not_asked_for_where_a_person_can_do_without(code, words):
    failing = "```python\nimport jax\n{}\n```\n\nIt raises `KeyError: 'weights'`. {}"
    assert repro_asks(failing.format("jax.numpy.sum(table)", ""))
    assert not repro_asks(failing.format(code, words))


def test_a_download_is_not_asked_for_beside_a_name():
    code = "import jax, pandas\njax.numpy.dot(pandas.read_csv('https://example.org/a.csv'), weights)"
    (request,) = repro_asks(f"```python\n{code}\n```\n\nIt raises `KeyError: 'weights'`.")
    assert request.endswith("need be: the definition of weights.")


def test_an_excerpt_calls_for_a_script_and_not_for_its_names():
    (request,) = repro_asks("```python\nrows = table.fold(3)\nprint(rows.sum())\n```" + CRASH)
    assert request.startswith("A short script")


@pytest.mark.parametrize(
    ("words", "is_asked_for"),
    [("It began in 0.7.", False), ("I built commit 0a1b2c3d4e.", False), ("I am on Python 3.12.", True)],
)
def test_a_version_that_a_person_can_read_is_not_asked_for(words, is_asked_for):
    body = f"```python\nimport jax\njax.numpy.ones(2).sum()\n```\n\n```\nSegmentation fault\n```\n\n{words}"
    assert bool(read_issue(Issue(title="Bug in fold", body=body)).asks) == is_asked_for


@pytest.mark.parametrize(("words", "is_asked_for"), [("It came with cuda-toolkit=12", False), ("", True)])
def test_cudas_major_version_is_enough(words, is_asked_for):
    body = f"```\nCould not load library libcudnn_ops.so.9\n```\n\ntorch 2.6.0. {words}"
    assert bool(read_issue(Issue(title="Bug in fold", body=body)).asks) == is_asked_for

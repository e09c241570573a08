import ast
import json
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifiers.issue import Attachment, Issue
from classifiers.repro.imports import import_tables
from classifiers.repro.indentation import restore_indentation
from classifiers.repro.recover import other_repros, recover_repro
from classifiers.text.blocks import split_issue
from classifiers.text.python import MAX_SOURCE

GIST = "The script: https://gist.github.com/someone/0123456789abcdef"
CODE_LINES = [
    *(
        "import jax",
        "from __future__ import annotations",
        "from a import *",
        "import os; os.getcwd()",
        "x = jnp.ones(3)",
    ),
    *("x", "x, x", "f(x)", "print(x)", "x = (", ")", '"""', "é = 'ü'; é.upper()", "def f(x):", "class A:", "@jit"),
    *("return x", "if x:", "else:", "try:", "except E:", "for i in x:", "*x", "await x", "x = 1 \\", "# note", ""),
]
OTHER_LINES = [
    *("```", "```python", "~~~", "`", "<!--", "-->", "<pre>", "</pre>", "### To reproduce", "This works:", "It fails:"),
    *("Traceback (most recent call last):", "TypeError: no", "Out[1]: 3", "[1 2]", "%time f(x)", "!ls", "\x00", GIST),
    *("$ JAX_A=1 python -c 'import jax'", 'python -c "', "`jnp.sin(1)` returns"),
]
lines = st.builds(
    "{}{}".format,
    st.sampled_from(["", "", "", "", "    ", "\t", ">>> ", "... ", "> ", "In [1]: "]),
    st.sampled_from(CODE_LINES * 2 + OTHER_LINES) | st.text(max_size=8),
)


def recover(body, *attachments):
    return recover_repro(split_issue(Issue(body=body)), attachments)


def fenced(code):
    return f"```python\n{code}\n```"


def attached(name, text):
    return Attachment(name=name, url="https://gist.github.com/someone/0123456789abcdef", text=text)


@settings(max_examples=400)
@given(st.lists(lines, max_size=14), st.booleans())
def test_offered_code_compiles_and_its_status_is_explained(body_lines, in_fence):
    body = "\n".join(body_lines)
    repro = recover(fenced(f"import jax\n{body}\nprint(jax)") if in_fence else body)
    if repro.can_run:
        with warnings.catch_warnings(action="ignore"):
            compile(repro.code, "repro.py", "exec")
        assert not repro.missing
        assert (repro.status == "repaired") == bool(repro.repairs)
    assert repro.status != "fragment" or repro.missing
    assert repro.status != "external" or repro.links


@settings(max_examples=200)
@given(st.lists(st.builds("{}{}".format, st.sampled_from(["", " ", "    "]), st.sampled_from(CODE_LINES)), max_size=12))
def test_restoring_indentation_changes_nothing_else(code_lines):
    restored = restore_indentation("\n".join(code_lines))
    assert [line.strip() for line in restored.split("\n")] == [line.strip() for line in code_lines or [""]]


@pytest.mark.parametrize(
    "expression",
    ["(" * 5000 + ")" * 5000, "-" * 50_000 + "1", "1" + " + 1" * 20_000, "jax" + ".a" * 900, "1" + " + 1" * 900],
    ids=["brackets", "signs", "long-sum", "attributes", "sum"],
)
def test_deep_nesting_makes_a_fragment(expression):
    assert recover(fenced(f"import jax\nprint({expression})")).status == "fragment"


def test_huge_script_is_refused_with_the_limit():
    repro = recover(fenced("import jax\n" + "print(jax)\n" * (MAX_SOURCE // 10)))
    assert (repro.status, repro.code, repro.missing) == ("fragment", None, ("a script of at most 100,000 characters",))


def test_null_bytes_are_dropped():
    assert recover(fenced("import jax\x00\nprint(jax)")).code == "import jax\nprint(jax)\n"


def test_doubtful_syntax_gives_no_warning():
    with warnings.catch_warnings(record=True, action="always") as caught:
        repro = recover(fenced('import re\nprint(re.compile("\\d") is 1, 1if re else 2)'))
    assert repro.status == "runnable"
    assert not caught


def test_modules_leave_out_the_standard_library():
    assert recover(fenced("import os, flax.linen\nprint(jnp.ones(1), os.name)")).modules == ("flax", "jax")


def test_every_import_in_the_table_binds_its_name():
    tables = [*import_tables(), *(table.get("in_context", {}) for table in import_tables())]
    for name, statement in (
        item for table in tables for item in {**table.get("aliases", {}), **table.get("names", {})}.items()
    ):
        alias = ast.parse(statement).body[0].names[0]
        assert (alias.asname or alias.name) == name


def test_attached_script_that_is_named_as_the_repro_is_used():
    repro = recover(GIST, attached("env.py", "import sys\nprint(sys.path)"), attached("repro.py", "print(jnp.ones(1))"))
    assert repro.code == "import jax.numpy as jnp\n\nprint(jnp.ones(1))\n"
    assert repro.repairs == ("took the script from the linked file repro.py", "added `import jax.numpy as jnp`")


def test_script_in_the_issue_outranks_an_attached_one():
    assert (
        recover(fenced("import jax\nprint(jax)"), attached("repro.py", "print(1)")).code == "import jax\nprint(jax)\n"
    )


def test_notebook_is_read_up_to_the_cell_that_failed():
    result = {"output_type": "execute_result", "data": {"text/plain": ["(2,)"]}}
    cells = [
        {"cell_type": "markdown", "source": "Some words."},
        {"cell_type": "code", "source": ["!pip install jax\n", "import jax.numpy as jnp"]},
        {"cell_type": "code", "source": "x = jnp.ones(2)\nx.shape", "outputs": [result]},
        {"cell_type": "code", "source": "y = x.reshape(3)", "outputs": [{"output_type": "error"}]},
        {"cell_type": "code", "source": "print('later')"},
    ]
    repro = recover(GIST, attached("a.ipynb", json.dumps({"cells": cells})))
    assert repro.code == "import jax.numpy as jnp\n\nx = jnp.ones(2)\nprint(repr(x.shape))\n\ny = x.reshape(3)\n"
    assert (repro.status, repro.echoed) == ("repaired", ("(2,)",))


@pytest.mark.parametrize("text", ["", "{", "{}", '{"cells": [1, {"cell_type": "code", "source": 2}]}', '{"a":' * 5000])
def test_unreadable_notebook_leaves_the_script_external(text):
    assert recover(GIST, attached("a.ipynb", text)).status == "external"


def test_syntax_that_may_be_newer_than_our_python_stays_in_the_script():
    script = "import jax\ntype Batch = jax.Array\ndef same[T](x: T) -> T:\n    return x\nprint(same(1))\n"
    assert recover_repro(split_issue(Issue(body=f"```python\n{script}```"))).code == script


@pytest.mark.parametrize("result", [">>> np.float64(7.25)  # on the new machine", "np.float32(7.25)"])
def test_a_result_that_parses_is_in_none_of_the_scripts_to_try(result):
    body = (
        "```python\nimport numpy as np\nnp.hypot(3.0, 4.0)\n```\n\n"
        f"### Actual Results\n\n```python\n{result}\n```\n\nThe inputs were\n\n```\narray([3., 4.])\n```"
    )
    scripts = [repro.code for repro in other_repros(split_issue(Issue(body=body)))]
    assert scripts == ["import numpy as np\nprint(repr(np.hypot(3.0, 4.0)))\n"]

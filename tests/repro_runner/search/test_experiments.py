from importlib.metadata import version

import pytest

from classifiers.projects.registry import all_projects
from classifiers.repro.variables import allowed_variables
from classifiers.signatures.catalog import load_catalog
from repro_runner.execute import execute
from repro_runner.job import Job
from repro_runner.result import Experiment, Run
from repro_runner.search import experiments
from repro_runner.search.experiments import Change, changes_for, known_changes
from tests.support.reports import job_from

WORKAROUNDS = known_changes(all_projects(), "workaround")
CHANGES = [*WORKAROUNDS, *known_changes(all_projects(), "fault")]
CRASH_WHILE_TRACING = """
```python
import ctypes
import jax

def double(x):
    if isinstance(x, jax.core.Tracer):
        ctypes.string_at(0)
    return 2 * x

print(jax.jit(double)(1.0))
```

```
Segmentation fault (core dumped)
```
"""


def run(lab, title, body):
    return execute(job_from(title, body, task="experiment"), lab, lambda step: None)


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.name)
def test_each_entry_makes_one_change_that_the_sandbox_lets_through(change):
    assert sum(map(bool, (change.variables, change.masks, change.change))) == 1
    assert set(change.signatures) <= {entry.id for entry in load_catalog()}
    assert allowed_variables(change.variables) == change.variables


def test_only_a_switch_that_cures_the_failure_is_a_workaround(installed_lab, monkeypatch):
    rejected = Change(name="rejected", variables={"XLA_FLAGS": "--xla_no_release_has_this=1"})
    useless = Change(name="useless", variables={"JAX_ENABLE_X64": "1"})
    monkeypatch.setattr(experiments, "known_changes", lambda *_: [rejected, useless, *WORKAROUNDS])
    result = run(installed_lab, "A crash under jit", CRASH_WHILE_TRACING)
    assert result.experiments == (Experiment(kind="workaround", name="jit off", setting="JAX_DISABLE_JIT=1"),)
    assert [each.variation for each in result.runs if each.role == "experiment"] == ["rejected", "useless", "jit off"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("call", "error", "fault"),
    [
        (
            "jax.nn.dot_product_attention(*[jnp.ones((1, 4096, 2, 64), jnp.bfloat16)] * 3, implementation='cudnn')",
            "[cudnn_frontend] Error: No valid execution plans built.",
            "without libnvrtc",
        ),
        ("jnp.linalg.inv(jnp.eye(4))", "cuSolver internal error", "without libcusolver"),
    ],
)
def test_a_planted_fault_is_a_lead_and_not_a_verdict(installed_lab, call, error, fault):
    body = (
        f"```python\nimport jax\nimport jax.numpy as jnp\n\nprint({call}.sum())\n```\n\n"
        f"```\njaxlib._jax.XlaRuntimeError: INTERNAL: {error}\n```\n\njax {version('jax')} on an H100 GPU."
    )
    result = run(installed_lab, "A CUDA library fails", body)
    assert result.verdict in ("not-reproduced", "inconclusive")
    assert (result.runs[0].device, result.runs[0].outcome) == ("gpu", "passed")
    assert result.experiments[0].kind == "lead"
    assert fault in result.experiments[0].name


def test_a_framework_that_is_only_installed_lends_no_switches():
    run = Run(role="reported", versions={"jax": "0.8.0", "torch": "2.9.0"}, device="gpu", outcome="same-failure")
    job = Job(script="x = jit(f)()", modules=("torch",), signatures=("segfault",))
    assert changes_for(job, run) == []
    assert changes_for(job.but(modules=("jax",)), run)
    assert changes_for(job.but(modules=("widget",), package="widget"), run)

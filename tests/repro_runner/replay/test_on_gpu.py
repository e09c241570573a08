"""On a real GPU, with the installed jax and no package index."""

from dataclasses import replace
from importlib.metadata import version

import pytest

from bot.policy.model import Policy
from bot.triage.visit import Visit
from classifiers.drafts.claims import Draft
from classifiers.issue import Issue
from repro_runner.context import Context
from repro_runner.execute import execute
from repro_runner.revisions import Reported
from tests.support.reports import job_from

pytestmark = pytest.mark.gpu

MATMUL = """\
import jax.numpy as jnp
import numpy as np

a = np.random.default_rng(0).standard_normal((512, 512)).astype(np.float32)
exact = a.astype(np.float64) @ a.astype(np.float64)
product = np.asarray(jnp.asarray(a) @ jnp.asarray(a))
"""


def report(title, code, rest, device):
    system = f'jax:    {version("jax")}\njaxlib: {version("jaxlib")}\ndevice info: {device}-1, 1 local devices"'
    return job_from(title, f"```python\n{code}\n```\n\n{rest}\n\n### System info\n\n```\n{system}\n```\n")


def quiet(step):
    pass


@pytest.fixture
def card(installed_lab):
    return installed_lab.gpus()[0].name


def test_a_gpu_failure_is_reproduced_on_the_gpu(installed_lab, card):
    code = "import jax.numpy as jnp\nprint(jnp.ones((200000, 200000)).sum())"
    error = "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 160000000000 bytes."
    result = execute(report("Summing a large array fails", code, f"```\n{error}\n```", card), installed_lab, quiet)
    assert result.verdict == "reproduced", result
    assert (result.runs[0].device, result.runs[0].outcome) == ("gpu", "same-failure")
    assert "on a GPU" in result.reason


def test_a_draft_is_held_to_the_issue_on_the_gpu(installed_lab, card):
    error = "JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 160000000000 bytes."
    body = f"`ones` fails on my {card}, with jax {version('jax')}:\n\n```\n{error}\n```"
    visit = Visit.read(Issue(title="Summing a large array fails", body=body), Policy())

    def tried(size):
        draft = Draft(script=f"import jax.numpy as jnp\nprint(jnp.ones(({size}, {size})).sum())", quote=error)
        return execute(visit.with_draft(draft).job(), installed_lab, quiet)

    assert "where it should fail" in tried(2).reason
    result = tried(200000)
    assert (result.verdict, result.runs[0].device) == ("reproduced", "gpu"), result


def test_a_silent_fall_back_to_the_cpu_is_no_pass(installed_lab, card):
    job = report("Segmentation fault in sum", "import jax.numpy as jnp\nprint(jnp.ones(3).sum())", "", card)
    built = installed_lab.build(Reported().spec(job, installed_lab), quiet)
    context = Context(job, installed_lab, quiet)
    healthy = context.run(built, "reported").record
    assert (healthy.device, healthy.outcome) == ("gpu", "passed"), healthy
    blind = context.run(built, "reported", replace(context.request(), masked_libraries=("libcuda.so*",))).record
    assert "3.0" in blind.output
    assert (blind.device, blind.outcome, blind.summary) == ("cpu", "broken-environment", "falls back to the CPU")


@pytest.mark.parametrize(
    "check",
    ['print("largest error", np.abs(product - exact).max())', "np.testing.assert_allclose(product, exact, atol=2e-3)"],
    ids=["printed", "asserted"],
)
def test_a_tf32_difference_is_explained_and_not_called_a_bug(installed_lab, card, check):
    job = report("matmul gives wrong results on the GPU", MATMUL + check, "It is right on the CPU.", card)
    result = execute(job, installed_lab, quiet)
    assert result.verdict == "inconclusive", result
    assert "TF32" in result.reason
    assert [(run.device, run.variation, run.outcome) for run in result.runs] == [
        ("gpu", None, "same-failure"),
        ("gpu", "highest matmul precision", "passed"),
        ("cpu", None, "passed"),
    ]


def test_a_cpu_report_runs_on_the_cpu_although_there_is_a_gpu(installed_lab):
    code = "import jax\nprint(int(jax.default_backend() == 'cpu'))"
    job = report("A wrong value on the CPU", code, "I expected 0 but got 1.", "cpu")
    result = execute(job, installed_lab, quiet)
    assert installed_lab.gpus()
    assert result.verdict == "reproduced", result
    assert {run.device for run in result.runs} == {"cpu"}

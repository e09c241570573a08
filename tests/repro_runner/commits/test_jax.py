"""The installed jax as a repository of its own, run from source on the installed jaxlib, with no package index."""

import shutil
from importlib.metadata import distribution

import pytest

from repro_runner.execute import execute
from repro_runner.job import Proposal, Source
from tests.support.lab import make_lab
from tests.support.reports import job_from
from tests.support.repository import BACKEND, PYPROJECT, GitRepository

PLANTED = """
def flip(m, axis=None):
    if m.device.platform == {!r}:
        raise ValueError("the stride does not divide the window")
    return m[::-1]
"""
BODY = """\
```python
import jax.numpy as jnp
print(jnp.flip(jnp.arange(3) + 1))
```

```
ValueError: the stride does not divide the window
```

jax {}
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_bug_of_one_device_is_traced_to_its_commit_and_its_fix_is_verified(tmp_path, device):
    jax = distribution("jax")
    backend = BACKEND.replace("widget", "jax").replace('"*.*"', '"*.py"').replace('lstrip("v")', 'lstrip("jaxv-")')
    repository = GitRepository(tmp_path / "jax", {"pyproject.toml": PYPROJECT, "backend.py": backend})
    shutil.copytree(jax.locate_file("jax"), repository.path / "jax", ignore=shutil.ignore_patterns("__pycache__"))
    module = "jax/numpy/__init__.py"
    sound = (repository.path / module).read_text()
    repository.commit(tag=f"jax-v{jax.version}")
    repository.pad(1)
    bad = repository.commit(files={module: sound + PLANTED.format(device)})
    repository.git("switch", "--create", "mend")
    mended = repository.commit(files={module: sound})

    job = job_from("flip raises", BODY.format(jax.version))
    job = job.but(package="jax", device=device, source=Source(key="jax"))

    def run(**fields):
        lab = make_lab(tmp_path / "home", index_url="none")
        return execute(job.but(**fields), lab, print, lambda: repository.path)

    found = run(task="bisect")
    assert (found.verdict, found.first_bad_commit.sha) == ("reproduced", bad)
    assert {run.device for run in found.runs} == {device}
    assert run(task="verify", proposal=Proposal(base=bad, head=mended)).fix == "verified"

"""Both searches of `triage bisect`, each beside its baseline, on the bundled example.

    python benchmarks/bisection.py [--jax CLONE_OF_JAX] [--rounds 3] [--release-rounds 1]

The example's script is our own, so it may run bare.
"""

import argparse
import json
import sys
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path

from replay import AS_OF, EXAMPLE, call, compare

from bot.policy.model import Policy
from bot.sources import read_issues
from bot.triage.guidance import Guidance
from bot.triage.visit import Visit
from repro_runner.context import Context
from repro_runner.job import Source
from repro_runner.local_lab import open_lab
from repro_runner.replay.replay import replay
from repro_runner.revisions import Pinned
from repro_runner.search.commits import CommitSearch
from repro_runner.search.probes import Probes

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "62d0fc2"
BROKEN, FIXED = "0.10.1", "0.10.2"
TEST = """
import sys
try:
    import jax.numpy as jnp
except Exception:
    sys.exit(125)
sys.exit(jnp.cumsum(jnp.array([0, 3, -3, 0]), dtype=bool).tolist() == [False, True, True, True])
"""


def commits(scratch: Path, jax: Path, rounds: int) -> None:
    """Both sides have the two releases installed, and nothing of any commit compiled."""
    (issue,) = read_issues(str(EXAMPLE))
    job = Visit.read(issue, Policy(), guidance=Guidance(package="jax")).job(as_of=AS_OF)
    lab = open_lab(scratch / "home")
    start = replay(Context(job, lab, lambda step: None))
    fixed = start.context.build_exactly(Pinned({"jax": FIXED}, start.built.versions["python"]))
    clone, test, found = scratch / "jax", scratch / "test.py", set()
    call("git", "clone", "--quiet", "--shared", "--sparse", jax, clone)
    call("git", "-C", clone, "sparse-checkout", "set", "jax")
    test.write_text(TEST)

    def ours() -> None:
        context = Context(job.but(source=Source(key=uuid.uuid4().hex)), lab, lambda step: None, lambda: jax)
        context.check = start.context.check
        probes = Probes(replace(start, context=context), start.built, fixed)
        found.add(CommitSearch(probes, context.repository, "fixed").find().commit.sha)

    def git_bisect() -> None:
        call("git", "-C", clone, "clean", "-qfdx")
        call("git", "-C", clone, "bisect", "start", f"jax-v{FIXED}", f"jax-v{BROKEN}")
        call("git", "-C", clone, "bisect", "run", start.built.python, test, PYTHONPATH=clone)
        found.add(call("git", "-C", clone, "rev-parse", "refs/bisect/bad").strip())
        call("git", "-C", clone, "bisect", "reset")

    compare("The commit search, beside git bisect run", ours, git_bisect, rounds, "1")
    if len(found) != 1:
        sys.exit(f"The two disagree: {found}")


def releases(scratch: Path, rounds: int) -> None:
    (first := scratch / "first").mkdir()
    call("git", "-C", ROOT, "archive", "--output", scratch / "first.tar", FIRST_RELEASE)
    call("tar", "-xf", scratch / "first.tar", "-C", first)

    def bisect(code: Path) -> None:
        program = [sys.executable, "-P", "-c", "from bot.cli.main import main; main()", "bisect", EXAMPLE, "--json"]
        empty = tempfile.mkdtemp(dir=scratch)  # Deleted later, off the clock.
        report = json.loads(call(*program, PYTHONPATH=code, TRIAGE_HOME=empty, TRIAGE_AS_OF=AS_OF))
        if report["first_fixed"]["version"] != FIXED:
            sys.exit(f"The example gave: {report['reason']}")

    title = f"The release search from an empty cache, beside {FIRST_RELEASE}"
    compare(title, lambda: bisect(ROOT), lambda: bisect(first), rounds, "0.6")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jax", type=Path, help="Without it, the commit search is not measured.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--release-rounds", type=int, default=1, help="Each takes 13 GB of disk until the end.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.jax:
            commits(Path(folder), options.jax.resolve(), options.rounds)
        if options.release_rounds:
            releases(Path(folder), options.release_rounds)

"""How often the timing check errs: a revision against itself, and against a planted slowdown of 1.5 times.

    python benchmarks/timing.py [--trials 50] [--device gpu]

The targets: never slower than itself, and the planted one found nine times in ten. The check is not told its size.
It runs the numpy that is installed or, on a GPU, the jax.
"""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from classifiers.symptom.symptom import Slowdown, Symptom
from repro_runner.checks.cost.ratio import Finding, find_slowdown, worst
from repro_runner.context import Context
from repro_runner.job import Job
from repro_runner.lab import Lab
from repro_runner.local_lab import open_lab
from repro_runner.replay.stopwatch import Subject, compare
from repro_runner.revisions import Latest
from repro_runner.settings import RunnerSettings

SCRIPT = """
import time
import {module} as np

x = np.linspace(0, 1, {size})
float(np.sort(np.sin(x)).sum())
started = time.perf_counter()
for _ in range({rounds}):
    float(np.sort(np.sin(x)).sum())
print(f"{{(time.perf_counter() - started) * 1e3:.2f}} ms")
"""
WORK = {"cpu": ("numpy", 100_000), "gpu": ("jax.numpy", 10_000_000)}
ROUNDS = 40


def count_slower(lab: Lab, device: str, planted: float, trials: int) -> int:
    module, size = WORK[device]
    fast, other = (SCRIPT.format(module=module, size=size, rounds=round(ROUNDS * each)) for each in (1, planted))
    fields = {"script": fast, "modules": [module], "device": device, "symptom": Symptom(slowdown=Slowdown())}
    job, found = Job.model_validate(fields), []
    for _ in range(trials):
        context = Context(job, lab, lambda step: None)
        built = lab.build(Latest().spec(job, lab), lambda step: None)
        ours, theirs = (Subject(built, context.request(script=script), "control") for script in (fast, other))
        found.append(compare(context, ours, theirs, lambda ratios: find_slowdown(ratios, None)))
    answers, ratios = Counter(each.answer for each in found), [worst(each.ratios) for each in found]
    print(
        f"{planted} times: slower {answers[Finding.SLOWER]}, no slower {answers[Finding.NO_SLOWER]} of {trials};",
        f"{sum(each.low <= planted <= each.high for each in ratios)} intervals hold the true ratio;",
        f"a median of {statistics.median(each.pairs for each in ratios):g} pairs",
    )
    return answers[Finding.SLOWER]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--device", choices=WORK, default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        lab = open_lab(Path(home), RunnerSettings(index_url="none"))
        false, true = (count_slower(lab, options.device, planted, options.trials) for planted in (1, 1.5))
    sys.exit(false > 0 or true < 0.9 * options.trials)


if __name__ == "__main__":
    main()

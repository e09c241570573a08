"""Reading costs and settling ratios. No test here takes a time: benchmarks/timing.py does."""

import random

import pytest

from classifiers.symptom.symptom import Slowdown
from repro_runner.checks.cost.ratio import MOST_PAIRS, Finding, find_slowdown, keeps_the_loss, ratios_of
from repro_runner.checks.cost.readings import Series, costs_of
from repro_runner.lab import Execution

TIME = Series("time")
CLOCKED = "started = time.perf_counter()"


def costs(stdout, script=CLOCKED, measured='{"time": 2.5}'):
    return costs_of(Execution(0, None, None, stdout, "", "cpu", 3.0, {"costs.json": measured}), script, Slowdown())


@pytest.mark.parametrize(
    ("stdout", "seconds"),
    [
        ("jax 0.7.0: 12.5 ms per call", [0.0125]),
        ("250 µs ± 3 µs per loop", [0.00025]),
        ("40 steps/s", [0.025]),
        ("compile 2 s, run 4 ms", [2, 0.004]),
        ("step 1: 2 s\nstep 2: 10 ms\nstep 3: 30 ms", [0.02, 2]),
        ("loss 0.25\nelapsed: 1.5", [1.5]),
        ("0.75", [0.75, 2.5]),
        ("total 4096.5", [2.5]),
    ],
)
def test_the_scripts_own_timing_comes_first(stdout, seconds):
    assert list(costs(stdout).values()) == pytest.approx(seconds)


def test_a_line_is_the_same_series_whatever_its_numbers_and_units():
    assert costs("0.6.2 takes 900 us").keys() == costs("0.10.0 takes 1.2 s").keys()


def test_a_script_with_no_clock_prints_no_timing():
    assert costs("delay: 5 ms", script="print(delay)") == {TIME: 2.5}
    assert costs("", script="", measured='{"time": NaN}') == {}


def settle(ratio, noise, seed, claimed=None):
    draw, pairs = random.Random(seed), []
    while len(pairs) < MOST_PAIRS:
        pairs.append(({TIME: draw.lognormvariate(0, noise)}, {TIME: ratio * draw.lognormvariate(0, noise)}))
        if finding := find_slowdown(ratios_of(pairs), claimed):
            return finding
    return None


@pytest.mark.parametrize("noise", [0.02, 0.2, 1.0])
def test_noise_is_never_called_slower_and_a_loss_never_absent(noise):
    assert Finding.SLOWER not in {settle(1, noise, seed) for seed in range(100)}
    assert Finding.NO_SLOWER not in {settle(1.5, noise, seed) for seed in range(100)}


@pytest.mark.parametrize(
    ("ratio", "claimed", "finding"),
    [
        (1.5, None, Finding.SLOWER),
        (1, 3, Finding.NO_SLOWER),
        (1.3, 10, Finding.SLIGHTLY_SLOWER),
        (1.1, 1.1, Finding.SLOWER),
    ],
)
def test_a_slowdown_is_held_to_the_size_that_was_claimed(ratio, claimed, finding):
    assert settle(ratio, 0.02, 0, claimed) is finding


@pytest.mark.parametrize(("loss", "now", "keeps"), [(20, 1.5, False), (20, 4, True), (2, 1.5, True), (2, 1.1, False)])
def test_only_nearly_all_of_a_loss_counts_as_won_back(loss, now, keeps):
    (lost,), (left,) = (ratios_of([({TIME: 1}, {TIME: each})] * 6) for each in (loss, now))
    assert keeps_the_loss(left, lost) is keeps


def test_a_bare_number_that_never_varies_is_no_timing():
    assert [each.series.line for each in ratios_of([(costs("0.1"), costs("0.9"))] * 6)] == [""]

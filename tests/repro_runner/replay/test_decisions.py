"""Situations that a test machine cannot be made to produce: a GPU, a rare crash, a broken release, no sandbox."""

import errno
from datetime import date
from itertools import cycle
from pathlib import Path

import pytest

from classifiers.facts import Environment
from classifiers.failures.failure import Failure
from classifiers.symptom.symptom import QuotedValue, Symptom
from repro_runner.context import Context
from repro_runner.execute import execute
from repro_runner.job import Job, Limits
from repro_runner.lab import BuildError, BuiltEnvironment, Execution, Gpu, MachineError, NoSandboxError, Release
from repro_runner.replay.replay import replay
from tests.support.reports import job_from

RELEASES = ("0.5.0", "0.6.0", "0.7.0", "0.8.0")
CRASH = Symptom(failure=Failure(kind="signal", name="SIGSEGV"))
VALUES = Symptom(wrong_values=True, mentions=(QuotedValue(role="expected", text="1.0"),))
H100 = Gpu("NVIDIA H100 80GB HBM3", "580.95", "9.0", 81559)


def prints(text="", device="cpu", seconds=1.0):
    return Execution(0, None, None, text, "", device, seconds)


def crashes(device="cpu"):
    return Execution(None, "SIGSEGV", None, "", "", device, 1.0)


class ScriptedLab:
    """`behave(version, trial)` gives each execution. A nightly gets the release after it, as in the real lab."""

    def __init__(self, behave, gpus=(), unbuildable=(), error=BuildError("It does not import.")):  # noqa: B008
        self.behave, self.cards, self.unbuildable, self.error = behave, gpus, unbuildable, error

    def gpus(self):
        return self.cards

    def has_nightly(self, package):
        return False

    def packages_for(self, modules):
        return tuple(modules)

    def releases(self, package, as_of):
        return [Release(version, date(2025, 1, 1)) for version in RELEASES]

    def build(self, wanted, progress):
        asked = wanted.pins.get("jax", RELEASES[-1])
        version = asked.partition(".dev")[0]
        if version in self.unbuildable:
            raise self.error
        return BuiltEnvironment(Path("python"), {"python": "3.12.1", "jax": version}, ("jax",), exact=version == asked)

    def run(self, built, trial):
        return self.behave(built.versions["jax"], trial)


def replayed(lab, symptom=CRASH, version="0.6.0", script="import jax; jax.devices()", job=None, **environment):
    environment = Environment(versions={"jax": version}, **environment)
    job = Job(script=script, modules=("jax",), environment=environment, symptom=symptom, **(job or {}))
    return execute(job, lab, lambda step: None)


def crashing_on(*versions):
    return lambda version, trial: crashes(trial.device) if version in versions else prints(device=trial.device)


@pytest.mark.parametrize("error", [NoSandboxError("Install bubblewrap."), OSError(errno.ENOSPC, "No space left")])
def test_a_fault_of_the_machine_is_no_result(error):
    with pytest.raises(MachineError, match=r"bubblewrap|No space left"):
        replayed(ScriptedLab(crashing_on(), unbuildable=RELEASES, error=error))


def test_a_gpu_run_is_refused_where_there_is_no_gpu():
    assert replayed(ScriptedLab(crashing_on()), job={"device": "gpu"}).verdict == "not-run"


def test_a_rare_crash_needs_many_clean_runs_to_be_fixed():
    rarely = cycle([prints(), crashes(), prints(), prints(), prints()])
    result = replayed(ScriptedLab(lambda version, trial: next(rarely) if version == "0.6.0" else prints()))
    assert result.verdict == "fixed"
    assert "in 2 of 10 runs" in result.reason
    assert result.runs[1].attempts == 17


def test_a_crash_that_the_latest_release_shows_only_on_its_third_run_is_not_fixed():
    late = iter([prints(), prints(), crashes()])
    result = replayed(ScriptedLab(lambda version, trial: crashes() if version == "0.6.0" else next(late)))
    assert (result.verdict, result.runs[1].failures, result.runs[1].attempts) == ("reproduced", 1, 3)


def test_a_fix_is_not_claimed_when_time_runs_out_before_the_repeats():
    symptom = CRASH.model_copy(update={"intermittent": True})
    result = replayed(ScriptedLab(crashing_on("0.6.0")), symptom, job={"limits": Limits(job_seconds=1)})
    assert result.verdict == "reproduced"
    assert "time ran out" in result.reason


def test_a_rare_crash_is_not_dismissed_when_time_runs_out_before_the_repeats():
    symptom = CRASH.but(intermittent=True)
    result = replayed(ScriptedLab(crashing_on()), symptom, job={"limits": Limits(job_seconds=120)})
    assert (result.verdict, result.runs[0].attempts) == ("inconclusive", 1)
    assert "time ran out" in result.reason


@pytest.mark.parametrize(("seconds", "verdict"), [(2, "fixed"), (110, "reproduced")])
def test_a_hang_is_fixed_only_by_a_run_that_ends_well_within_the_limit(seconds, verdict):
    hangs = Execution(None, None, "time", "", "", "cpu", 120.0)
    lab = ScriptedLab(lambda version, trial: hangs if version == "0.6.0" else prints(seconds=seconds))
    assert replayed(lab, Symptom(failure=Failure(kind="hang"))).verdict == verdict


@pytest.mark.parametrize(
    ("unbuildable", "failing", "verdict"),
    [("0.8.0", "0.6.0", "reproduced"), ("0.6.0", "0.8.0", "reproduced"), ("0.6.0", "0.6.0", "inconclusive")],
)
def test_one_broken_environment_leaves_what_the_other_shows(unbuildable, failing, verdict):
    result = replayed(ScriptedLab(crashing_on(failing), unbuildable=[unbuildable, "0.7.0"]))
    assert (result.verdict, len(result.runs), result.notes) == (verdict, 1, ("It does not import.",))


def test_a_failure_on_the_latest_release_alone_is_inconclusive():
    result = replayed(ScriptedLab(crashing_on("0.8.0")))
    assert result.verdict == "inconclusive"
    assert result.reason.startswith("The failure shows on the latest release, jax 0.8.0, but not on the reported one")


def test_a_report_on_the_latest_release_runs_in_one_environment():
    result = replayed(ScriptedLab(crashing_on("0.8.0")), version="0.8.0")
    assert (result.reason, len(result.runs)) == ("Reproduced on jax 0.8.0, the latest release.", 1)


@pytest.mark.parametrize(
    ("failing", "verdict", "reason"),
    [
        ((), "inconclusive", "Passes on jax 0.7.0, but the report is about an unreleased build."),
        (("0.6.0",), "fixed", "Reproduced on jax 0.6.0; the latest release, 0.8.0, passes."),
        (("0.7.0", "0.8.0"), "reproduced", "Reproduced on jax 0.7.0 and on the latest release, 0.8.0."),
    ],
)
def test_a_nightly_is_tried_on_both_of_its_neighbours(failing, verdict, reason):
    result = replayed(ScriptedLab(crashing_on(*failing)), version="0.7.0.dev1", unreleased={"jax": "0.7.0.dev1"})
    assert (result.verdict, result.reason) == (verdict, reason)


def test_a_release_that_is_said_to_work_gives_the_expected_values():
    lab = ScriptedLab(lambda version, trial: prints("[1. 5.]" if version == "0.6.0" else "[1. 2.]"))
    result = replayed(lab, Symptom(wrong_values=True), working={"jax": ("0.5.0",)})
    assert result.verdict == "fixed"
    assert result.notes == ("The expected values are those of jax 0.5.0, which the reporter says works.",)


def test_a_control_that_agrees_proves_nothing():
    lab = ScriptedLab(lambda version, trial: prints("5.0" if version == "0.6.0" else "2.0"))
    assert replayed(lab, Symptom(wrong_values=True, differs_from="eager")).verdict == "inconclusive"


def test_a_gpu_failure_gets_a_cpu_control():
    lab = ScriptedLab(lambda version, trial: crashes("gpu") if trial.device == "gpu" else prints(), [H100])
    result = replayed(lab, device="gpu", gpu="RTX 4090")
    assert [(run.role, run.device, run.outcome) for run in result.runs][2:] == [("control", "cpu", "passed")]
    assert result.notes == ("The GPU was NVIDIA H100 80GB HBM3; the reporter's is RTX 4090.",)


def test_a_fall_back_to_the_cpu_on_the_latest_release_is_no_fix():
    lab = ScriptedLab(lambda version, trial: crashes("gpu") if version == "0.6.0" else prints(), [H100])
    result = replayed(lab, device="gpu")
    assert (result.verdict, result.runs[1].outcome) == ("reproduced", "broken-environment")


@pytest.mark.parametrize("symptom", [VALUES, Symptom(wrong_values=True, differs_from="cpu")])
@pytest.mark.parametrize(("at_highest", "verdict"), [("1.0000001", "inconclusive"), ("1.004", "reproduced")])
def test_a_difference_is_a_bug_only_if_the_highest_precision_leaves_it(symptom, at_highest, verdict):
    def behave(version, trial):
        is_precise = trial.variables.get("JAX_DEFAULT_MATMUL_PRECISION") == "highest"
        return prints("1.0" if trial.device == "cpu" else at_highest if is_precise else "1.004", trial.device)

    result = replayed(ScriptedLab(behave, [H100]), symptom, device="gpu")
    assert result.verdict == verdict
    assert ("TF32" in result.reason) == bool(result.experiments) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    ("environment", "script", "needed"),
    [
        ({"device": "tpu"}, "import jax; jax.devices()", "a TPU"),
        ({"device": "gpu", "device_count": 8}, "import jax\njax.pmap(abs)", "8 GPUs"),
        ({"device": "cpu", "platform": "macos"}, "import jax; jax.devices()", "macOS"),
    ],
)
def test_a_pass_without_the_reporters_hardware_is_inconclusive(environment, script, needed):
    result = replayed(ScriptedLab(crashing_on(), [H100]), script=script, **environment)
    assert result.verdict == "inconclusive"
    assert f"the report is about {needed} and" in result.reason


def test_several_gpus_do_not_matter_to_a_script_that_uses_one():
    assert replayed(ScriptedLab(crashing_on(), [H100]), device="gpu", device_count=8).verdict == "not-reproduced"


def test_a_script_that_keeps_to_the_cpu_is_a_cpu_report():
    script = 'import jax\njax.config.update("jax_platforms", "cpu")'
    result = replayed(ScriptedLab(crashing_on(), [H100]), script=script, device="gpu")
    assert (result.verdict, result.runs[0].device) == ("not-reproduced", "cpu")


def test_running_out_of_time_on_a_cpu_does_not_reproduce_a_hang_on_a_gpu():
    lab = ScriptedLab(lambda version, trial: Execution(None, None, "time", "", "", "cpu", 120.0))
    result = replayed(lab, Symptom(failure=Failure(kind="hang")), device="gpu")
    assert result.verdict == "inconclusive"
    assert "the report is about a GPU" in result.reason


def test_an_error_about_cuda_makes_a_gpu_report_whatever_the_script_hides():
    symptom = Symptom(failure=Failure(kind="exception", name="RuntimeError", message="cuInit: CUDA_ERROR_NO_DEVICE"))
    script = 'import os\nos.environ["CUDA_VISIBLE_DEVICES"] = ""'
    assert replayed(ScriptedLab(crashing_on()), symptom, script=script, device="cpu").verdict == "inconclusive"


def test_a_bare_type_on_the_latest_release_alone_is_not_a_reproduction():
    raises = Execution(1, None, None, "", "TypeError: jit() takes 1 positional argument", "cpu", 1.0)
    lab = ScriptedLab(lambda version, trial: raises, unbuildable=["0.6.0"])
    assert replayed(lab, Symptom(failure=Failure(kind="exception", name="TypeError"))).verdict == "inconclusive"


def told(words, reported, latest, code="print(jax.numpy.foo(2.0))"):
    job = job_from("foo is broken", f"```python\nimport jax\n{code}\n```\n\n{words}\n\njax==0.6.0")
    lab = ScriptedLab(lambda version, trial: prints(reported if version == "0.6.0" else latest))
    return replay(Context(job, lab, lambda step: None))


@pytest.mark.parametrize(("reported", "latest"), [("7", "7"), ("12", "12"), ("7", "3")])
def test_two_values_with_no_lean_give_no_claim(reported, latest):
    assert told("Why 7 and not 12?", reported, latest).result.verdict == "inconclusive"


def test_a_pass_that_rests_on_loose_words_is_no_claim():
    assert told("It prints 0.2. Compare 5/8.", "0.625", "0.625").result.verdict == "inconclusive"


def test_once_the_fix_is_known_a_third_answer_is_wrong():
    check = told("It returns nan.", "nan", "0.5").context.check
    assert [check.judge(prints(text)).outcome for text in ("0.50001", "0.0")] == ["passed", "same-failure"]


def test_two_ways_that_disagree_need_no_words():
    code = "print(jax.numpy.sin(2.0))\nprint(jax.jit(jax.numpy.sin)(2.0))"
    assert told("See above.", "0.9\n0.1", "0.9\n0.9", code).result.verdict == "fixed"


def test_a_pass_proves_nothing_where_the_indentation_was_inferred():
    lab = ScriptedLab(crashing_on())
    assert replayed(lab, device="cpu").verdict == "not-reproduced"
    assert replayed(lab, CRASH.but(guessed=("indentation",)), device="cpu").verdict == "inconclusive"


def test_an_error_of_any_type_does_not_show_that_the_wanted_one_is_raised():
    lab = ScriptedLab(lambda version, trial: Execution(1, None, None, "", "ValueError: bad shapes", "cpu", 1.0))
    assert replayed(lab, Symptom(should_raise="")).verdict == "inconclusive"


def test_an_error_is_not_called_different_from_a_failure_that_is_never_quoted():
    lab = ScriptedLab(lambda version, trial: Execution(1, None, None, "", "ValueError: bad shapes", "cpu", 1.0))
    assert replayed(lab, Symptom(wrong_values=True)).verdict == "inconclusive"


def test_a_lower_case_exception_name_makes_a_whole_sentence():
    log = 'Traceback (most recent call last):\n  File "/tmp/repro.py", line 2, in <module>\nstruct.error: bad char\n'
    raises = Execution(1, None, None, "", log, "cpu", 1.0)
    result = replayed(ScriptedLab(lambda version, trial: crashes() if version == "0.6.0" else raises))
    assert result.verdict == "reproduced"
    assert "the latest release, 0.8.0, raises error in place of the crash" in result.reason


@pytest.mark.parametrize(("version", "is_replayed"), [("0.6.0", False), ("0.7.0", True)])
def test_a_search_starts_from_the_verdict_if_its_environments_are_the_same(version, is_replayed):
    verdict = replayed(ScriptedLab(crashing_on("0.6.0", "0.7.0")))
    marked = verdict.but(runs=tuple(run.but(output="earlier") for run in verdict.runs))
    lab = ScriptedLab(crashing_on("0.6.0", "0.7.0"))
    result = replayed(lab, version=version, job={"task": "bisect", "start": marked})
    assert (result.first_bad.version, result.first_fixed.version) == ("0.6.0", "0.8.0")
    assert (result.runs[0].output != "earlier") == is_replayed


def test_the_reporters_system_changes_the_digest_and_keeps_the_approval():
    body = "```python\nimport jax\nprint(jax.foo())\n```\n\nIt segfaults on jax 0.6.0."
    plain, on_a_mac = (job_from("A crash", text) for text in (body, f"{body}\n\nOS: macOS"))
    assert plain.digest != on_a_mac.digest
    assert plain.approval_key == on_a_mac.approval_key

"""Further runs that say what is right where the report does not, and that guard against a false cause or cure."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from classifiers.projects.registry import project_named, projects_among
from classifiers.symptom.symptom import QuotedValue
from repro_runner.checks.judgement import Event
from repro_runner.checks.kinds import check_of
from repro_runner.checks.script import read_script
from repro_runner.checks.values.agreement import Pair, find_pairs, judge_pairs
from repro_runner.checks.values.judging import has_expectation
from repro_runner.checks.values.printed import read_printed
from repro_runner.context import Context, EnvironmentRun
from repro_runner.replay.evidence import Evidence
from repro_runner.replay.repeats import attempts_to_clear
from repro_runner.replay.sides import releases_of
from repro_runner.result import Experiment
from repro_runner.revisions import Pinned, dating_packages

_BEYOND_ROUNDING = 0.1


def notice_disagreement(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Where the words name no failure, a script that prints one thing in two ways, with two results, does."""
    if reported.judgement.event is Event.NOTHING_TO_FIND:
        output = read_printed(reported.execution.stdout)
        pairs = find_pairs(read_script(context.check.script).prints, output, told_to_agree=False)
        if any(pair.gap >= _BEYOND_ROUNDING for pair in pairs):
            context.learn(context.check.symptom.but(wrong_values=True), reported, evidence.latest)


def learn_right_values(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Asks other runs what is right, where a run ended well and the report alone cannot judge its values."""
    script, execution = context.check.script, reported.execution
    if reported.outcome not in ("same-failure", "unjudged") or execution.exit_code != 0:
        return
    if not has_expectation(script, context.check.symptom, execution.stdout):
        _learn_from_a_control(context, evidence, reported)
    if reported.judgement.event is Event.UNJUDGED_VALUES and evidence.latest:
        # If the latest release moves a value to the expected one, that is the value which the reporter means.
        supposed = check_of(script, context.check.calibrated(execution))
        if [supposed.judge(run.execution).outcome for run in (reported, evidence.latest)] == ["same-failure", "passed"]:
            context.learn(supposed.symptom, reported)


def look_past_other_packages(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """A new major version of another package that the script imports may hide the bug, by changing its input."""
    latest = evidence.latest
    if not latest or latest.built.ref or latest.outcome != "passed" or not latest.built.packages:
        return
    own, *others = latest.built.packages
    for name in others:
        # A project moves with what it is built on, so a cure there is its cure.
        if project_named(name).is_foundation or name in dating_packages([own]) or context.is_out_of_time:
            continue
        major = Version(latest.built.versions[name]).major
        if Version(reported.built.versions.get(name, str(major))).major >= major:
            continue
        earlier = [each.version for each in releases_of(context, name) if Version(each.version).major < major]
        built = context.build_exactly(Pinned({own: latest.built.version, name: earlier[-1]}, "")) if earlier else None
        run = context.run(built, "latest", variation=f"with {name} {earlier[-1]}") if built else None
        if run and run.outcome == "same-failure":
            evidence.latest = run
            evidence.notes.append(
                f"With {name} {latest.built.versions[name]} the script passes on {latest.built.name}."
            )
            return


def check_on_gpu(context: Context, evidence: Evidence, reported: EnvironmentRun, *, is_about_values: bool) -> None:
    """After a failure on a GPU, asks whether it is only TF32, and whether the CPU shows it too."""
    projects = projects_among(reported.built.versions)
    variables = {name: value for project in projects for name, value in project.precise_variables.items()}
    if is_about_values and variables:
        name, attempts = "highest matmul precision", attempts_to_clear(reported.record)
        run = context.run(reported.built, "control", context.request(variables), attempts=attempts, variation=name)
        evidence.controls.append(run)
        if run.outcome == "passed":
            setting = "=".join(next(iter(variables.items())))
            evidence.rounding_cure = Experiment(kind="workaround", name=name, setting=setting)
    has_run_on_cpu = any(run.execution.device == "cpu" for run in evidence.controls)
    # What exhausts a GPU's memory would only run into our own limit on the host.
    if not has_run_on_cpu and "RESOURCE_EXHAUSTED" not in reported.record.output:
        evidence.controls.append(_on_cpu(context, reported))


def _on_cpu(context: Context, reported: EnvironmentRun) -> EnvironmentRun:
    return context.run(reported.built, "control", replace(reported.request, device="cpu"))


def _learn_from_a_control(context: Context, evidence: Evidence, reported: EnvironmentRun) -> None:
    """Takes the right values from the first control that differs: one that agrees may be wrong in the same way."""
    for control, source in _controls(context, reported):
        evidence.controls.append(control)
        if _differ(reported, control):
            mentions = (
                QuotedValue(role="actual", text=reported.execution.stdout, whole=True),
                QuotedValue(role="expected", text=control.execution.stdout, whole=True, rough=True),
            )
            context.learn(context.check.symptom.but(mentions=mentions), reported, control)
            evidence.notes.append(f"The expected values are those {source}.")
            return


def _controls(context: Context, reported: EnvironmentRun) -> Iterator[tuple[EnvironmentRun, str]]:
    """Runs in each way that the reporter says is right."""
    job, built, differs_from = context.job, reported.built, context.check.symptom.differs_from
    eager = {name: value for it in projects_among(built.versions) for name, value in it.eager_variables.items()}
    if differs_from == "eager" and eager:
        yield context.run(built, "control", context.request(eager), variation="jit off"), "with jit off"
    if differs_from == "cpu" and context.device == "gpu":
        yield _on_cpu(context, reported), "on the CPU"
    working = job.environment.working
    package = next((name for name in built.packages if working.get(name)), None)
    if package and (good := context.build_exactly(Pinned({package: working[package][-1]}))):
        yield context.run(good, "control"), f"of {good.name}, which the reporter says works"


def _differ(reported: EnvironmentRun, control: EnvironmentRun) -> bool:
    ours, theirs = (read_printed(run.execution.stdout).items for run in (reported, control))
    if control.execution.exit_code != 0 or len(ours) != len(theirs):
        return False
    return judge_pairs(list(map(Pair, ours, theirs))) == "wrong"

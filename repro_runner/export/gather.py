"""Runs what an export needs: the outputs to assert on, and the compiler's input."""

from dataclasses import replace

from classifiers.errors import TriageError
from repro_runner.export.files import Case
from repro_runner.lab import Built
from repro_runner.search.experiments import changes_for
from repro_runner.search.start import Start
from repro_runner.verdict.judge import WRONG_VALUES, judge
from repro_runner.verdict.running import make_trial

HLO_CHARACTERS = 500_000
# The sandbox takes no path in a variable, so the script's own process asks for the dump.
_DUMPING = """\
import os
os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_dump_to=hlo --xla_dump_hlo_as_text"
exec(compile({script!r}, "repro.py", "exec"))
"""
_COMPILER_SIGNATURES = {"compiler-crash", "illegal-memory-access", "cudnn-plan-failure"}


def gather_case(start: Start, script: str, *, for_test: bool) -> Case:
    job = start.job
    case = Case(
        summary=start.result.reason,
        script=script,
        variables=job.variables,
        versions=start.built.versions,
        seconds=job.limits.run_seconds,
        should_raise=None if job.symptom.failure else job.symptom.should_raise,
    )
    if not for_test or case.should_raise is not None:
        return case
    start.progress("Recording the failure")
    wrong = start.lab.run(start.built, replace(make_trial(job, start.run.device, {}), script=script))
    if start.run.summary != WRONG_VALUES:
        if wrong.exit_code == 0:
            raise TriageError("The script exits 0 even as it fails, so a test of it would always pass. Drop --pytest.")
        return case
    return replace(case, wrong_output=wrong.stdout, right_output=_right_output(start, script))


def _right_output(start: Start, script: str) -> str | None:
    """From the release that fixed it, or else from a switch that cures it."""
    ways: list[tuple[Built, dict[str, str]]] = [(start.passing, {})] if start.passing else []
    ways += [(start.built, change.variables) for change in changes_for(start.job, start.run) if change.variables]
    job = start.job.model_copy(update={"script": script})
    for built, variables in ways:
        execution = start.lab.run(built, make_trial(job, start.run.device, variables))
        if judge(job, execution).outcome == "passed":
            return execution.stdout
    return None


def is_compiler_bug(start: Start) -> bool:
    is_below_python = start.run.summary.startswith("SIG") or bool(_COMPILER_SIGNATURES & {*start.job.signatures})
    differs_when_compiled = start.run.summary == WRONG_VALUES and "jit" in start.job.script
    return "jaxlib" in start.built.versions and (is_below_python or differs_when_compiled)


def dump_hlo(start: Start, script: str) -> str | None:
    """The modules as XLA received them. The last ones are kept, since a crash comes from the last."""
    start.progress("Dumping HLO")
    trial = make_trial(start.job, start.run.device, {})
    trial = replace(trial, script=_DUMPING.format(script=script), collect="hlo/*.before_optimizations.txt")
    kept: list[str] = []
    room = HLO_CHARACTERS
    for name, text in sorted(start.lab.run(start.built, trial).files.items(), reverse=True):
        module = f"// {name}\n{text.rstrip()}\n"
        if len(module) < room:
            kept.insert(0, module)
            room -= len(module) + 1
    return "\n".join(kept) or None

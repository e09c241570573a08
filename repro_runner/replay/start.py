"""Where every search starts: a verdict, and the environments that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from classifiers.candidates import Candidate
from classifiers.facts import Repro
from repro_runner.checks.kinds import check_of
from repro_runner.checks.text.lines import lines_of
from repro_runner.context import Context, EnvironmentRun, together
from repro_runner.job import Job
from repro_runner.lab import BuiltEnvironment, NoIndexError, RunRequest
from repro_runner.replay.repeats import attempts_to_clear
from repro_runner.result import Result, Role, Run
from repro_runner.revisions import Latest, Reported

# A search makes many runs, and the end of each log says enough.
_LOG_CHARACTERS = 2000


@dataclass(frozen=True)
class Main:
    """The project's default branch, or its nightly build."""

    built: BuiltEnvironment
    release: BuiltEnvironment
    """The newest other revision that was run."""
    is_current: bool
    """It is not older than that one."""


@dataclass(frozen=True)
class Start:
    context: Context
    result: Result
    built: BuiltEnvironment
    """Where the failure showed, or else the reported environment."""
    run: Run
    """What the script did there."""
    passing: BuiltEnvironment | None
    """A revision that was seen to be right: a later one, unless the failure is new on main."""
    main: Main | None = field(default=None, kw_only=True)

    @classmethod
    def after(
        cls, context: Context, result: Result, built: Sequence[BuiltEnvironment], cured: BuiltEnvironment | None = None
    ) -> "Start":
        """`built` holds the environments of the result's first runs."""
        sides = list(zip(built, result.runs, strict=False))
        failing = next((side for side in sides if side[1].outcome == "same-failure"), sides[0])
        passing = built[-1] if sides[-1][1].outcome == "passed" else cured
        return cls(context, result, *failing, passing if result.verdict == "fixed" else cured)

    def rerun(
        self, built: BuiltEnvironment, role: Role, request: RunRequest | None = None, variation: str | None = None
    ) -> Run:
        """Runs again, repeating a pass as often as the failure's rate calls for."""
        attempts = attempts_to_clear(self.run) if self.run.failures else 1
        return self._recorded(self.context.run(built, role, request, attempts=attempts, variation=variation))

    def probe(self, built: BuiltEnvironment, *, again: bool = False, sightings: int = 0) -> Run:
        """A step of a search. Where the failure is steady, a pass is repeated only `again`, at the edge.

        Each of the search's own `sightings` of the failure shows it to be steadier.
        """
        if self.run.failures < self.run.attempts or self.context.check.symptom.intermittent:
            return self.rerun(built, "search")
        seen = self.run.failures + sightings
        attempts = attempts_to_clear(self.run.but(failures=seen, attempts=seen)) - 1 if again else 1
        return self._recorded(self.context.run(built, "search", attempts=attempts))

    @property
    def resembles_breakage(self) -> bool:
        """A revision that does not work at all fails any test, and may look like a crash."""
        symptom = self.context.check.symptom
        return symptom.script_is_a_test or any(
            each.kind != "exception" or not each.message for each in symptom.failures[:1]
        )

    def _recorded(self, run: EnvironmentRun) -> Run:
        known = (each.shows for each in self.result.runs if each.outcome == run.outcome)
        lines = lines_of(run.execution)
        return run.record.but(shows=next((line for line in known if line in lines), None))

    def ended(self, runs: Sequence[Run] = (), *notes: str, **findings: object) -> Result:
        """The result, with what a search adds to it."""
        trimmed = (run.but(output=run.output[-_LOG_CHARACTERS:]) for run in runs)
        return self.result.but(runs=(*self.result.runs, *trimmed), notes=(*self.result.notes, *notes), **findings)


def with_script(result: Result, job: Job, original: Job) -> Result:
    """The result, with the script that it rests on where that is not the one that was sent."""
    if (job.script, job.variables, job.is_fragment) == (original.script, original.variables, False):
        return result.but(helpers=job.helpers)
    repro = Repro(
        status="repaired" if job.repairs else "runnable",
        code=job.script,
        repairs=job.repairs,
        modules=job.modules,
        variables=job.variables,
    )
    return result.but(repro=repro, helpers=job.helpers)


def resume(context: Context, result: Result) -> Start | None:
    """Goes on from an earlier job's verdict with no new run. None unless its very environments can be had here."""
    runs = [run for run in result.runs if run.role in ("reported", "latest")]
    # Timings hold only for the machine and the hour that they were taken on.
    if not result.symptom or result.symptom.slowdown or not runs or any(run.device != context.device for run in runs):
        return None
    # Main may have moved, and these need it.
    has_main = context.repository or any(run.role == "main" for run in result.runs)
    if has_main and (context.job.task == "bisect" or result.fixed_on_main or runs[0].outcome != "same-failure"):
        return None
    script = Job.fields_of(Candidate(repro=result.repro, symptom=result.symptom)) if result.repro else {}
    context = context.for_job(context.job.but(helpers=result.helpers, **script))
    try:
        found = together([partial(context.build, Latest() if run.role == "latest" else Reported()) for run in runs])
    except NoIndexError:
        return None
    built = [each for each in found if isinstance(each, BuiltEnvironment)]
    if [each.versions for each in built] != [run.versions for run in runs]:
        return None
    context.check = check_of(context.check.script, result.symptom)
    return Start.after(context, result, built)

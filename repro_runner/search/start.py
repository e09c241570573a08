"""Where every search starts: a finished replay, and the means to run more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from repro_runner.job import Job
from repro_runner.lab import BuildError, Built, Lab, NoIndexError, Progress, Wanted
from repro_runner.result import Result, Role, Run
from repro_runner.search.budget import Budget
from repro_runner.verdict.repeats import attempts_to_clear
from repro_runner.verdict.running import run_script


@dataclass(frozen=True)
class Start:
    job: Job
    result: Result
    built: Built
    """Where the failure showed, or else the reported environment."""
    run: Run
    """What the script did there."""
    passing: Built | None
    """The latest release, if that was seen to be right."""
    lab: Lab
    progress: Progress
    budget: Budget

    def build(self, wanted: Wanted) -> Built | None:
        """None unless it is exactly what was wanted."""
        self.budget.check()
        try:
            built = self.lab.build(wanted, self.progress)
        except (BuildError, NoIndexError):
            return None
        return built if built.exact else None

    def rerun(
        self,
        built: Built,
        role: Role,
        *,
        script: str | None = None,
        variables: Mapping[str, str] | None = None,
        masked_libraries: Sequence[str] = (),
        variation: str | None = None,
    ) -> Run:
        """A pass is repeated as often as the failure's rate calls for."""
        job = self.job if script is None else self.job.model_copy(update={"script": script})
        return run_script(
            job,
            self.lab,
            built,
            role=role,
            attempts=attempts_to_clear(self.run) if self.run.failures else 1,
            variables=variables,
            masked_libraries=masked_libraries,
            variation=variation,
            progress=self.progress,
        )


def noting(result: Result, *notes: str) -> Result:
    return result.model_copy(update={"notes": (*result.notes, *notes)})


def trimmed(run: Run, characters: int = 2000) -> Run:
    """A search makes many runs, and the end of each log says enough."""
    return run.model_copy(update={"output": run.output[-characters:]})

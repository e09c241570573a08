"""Who may have a script run. An approval is not stored: it starts one job for one digest, and is spent."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.github.client import GitHub
from bot.github.models import GHOST, Thread
from bot.runs.status import RunStatus
from bot.service.commands import HELP, Command, Verb
from bot.service.desk import Desk
from bot.service.policies import Rules
from bot.service.results import SEEN_TO_FAIL
from bot.service.store import Record
from repro_runner.job import Job, Task
from repro_runner.result import Result
from repro_runner.search.experiments import changes_for

DONE, REFUSED, NOT_POSSIBLE = "+1", "-1", "confused"

_CLOCK_SECONDS = 2
"""How far our clock may be behind GitHub's."""
_TASKS: dict[Verb, Task] = {"run": "replay", "bisect": "bisect", "minimize": "minimize"}
_CHANGED = (
    "Nothing was run, since the issue may have changed after the command. Check the script and repeat the command."
)


@dataclass
class Gate:
    desk: Desk
    github: GitHub
    record: Record
    thread: Thread
    rules: Rules
    job: Job | Result

    def obey(self, command: Command) -> str:
        """Carries out a command from someone with write access, and returns the reaction that answers it."""
        memory = self.record.memory
        if not command.verbs:
            return NOT_POSSIBLE
        # Deliveries come in any order, and the comment that was written last has the last word.
        if command.comment_id > memory.last_command:
            memory.last_command = command.comment_id
            memory.ignored = "ignore" in command.verbs
        self.record.engaged = True
        if memory.ignored:
            return DONE
        memory.said = ""  # A command brings back a comment that was deleted.
        tasks = [_TASKS[verb] for verb in command.verbs if verb in _TASKS]
        run_problem = self._run(command, tasks) if tasks else None
        accept_problem = self._accept() if "accept" in command.verbs else None
        memory.reply = "\n\n".join(
            filter(None, [run_problem, accept_problem, HELP if "help" in command.verbs else None])
        )
        return NOT_POSSIBLE if run_problem or accept_problem else DONE

    def start_what_is_due(self, job: Job, status: RunStatus) -> bool:
        """Starts the job that needs no command, if there is one."""
        if status.pending or self.rules.who_runs(self.desk.settings) == "nobody":
            return False
        if not status.results and self._author_may_run():
            self._start(job, "replay")
            return True
        task = self._follow_up(job, status.results)
        if task == "watch":
            self.record.memory.watched_release = self.record.new_release
        if task:
            self._start(job, task)
        return task is not None

    def _follow_up(self, job: Job, results: Mapping[Task, Result]) -> Task | None:
        """More work on a script that has been run, and so was approved."""
        memory, policy = self.record.memory, self.rules.policy.run
        first_runs = [run for task in results for run in results[task].runs if run.role == "reported"]
        if "experiment" not in results and any(changes_for(job, run) for run in first_runs):
            return "experiment"
        if policy.bisect and "bisect" not in results and any(it.verdict in SEEN_TO_FAIL for it in results.values()):
            return "bisect"
        if results and policy.watch and memory.watching and self.record.new_release != memory.watched_release:
            return "watch"
        return None

    def _run(self, command: Command, tasks: list[Task]) -> str | None:
        memory = self.record.memory
        if self.rules.who_runs(self.desk.settings) == "nobody":
            return "Nothing was run." if self.rules.mistake else "This repository's policy runs no scripts."
        if isinstance(self.job, Result):
            return f"Nothing was run. {self.job.reason}"
        # A linked file can change with no trace on the issue, so we must have held it before the command.
        written_at = command.written_at.timestamp()
        links_are_new = memory.attachments and memory.digest_since > written_at - _CLOCK_SECONDS
        if links_are_new or memory.withdrawn_at > written_at or not command.saw(self.thread):
            return _CHANGED
        for task in tasks:
            self._start(self.job, task)
        return None

    def _accept(self) -> str | None:
        memory = self.record.memory
        if not memory.suggested_labels:
            return "There is no suggested label to accept."
        memory.accepted_labels = tuple(dict.fromkeys(memory.accepted_labels + memory.suggested_labels))
        return None

    def _author_may_run(self) -> bool:
        who, author = self.rules.who_runs(self.desk.settings), self.thread.remote.user
        if who == "on-request" or author == GHOST:
            return False
        if self.github.can_write(self.thread.ref.repo, author.login):
            return True
        quota, own_quota = self.desk.settings.daily_quota, self.rules.policy.run.daily_quota
        return who == "everyone" and self.desk.store.use_quota(
            self.record, author.login, quota, quota if own_quota is None else own_quota
        )

    def _start(self, job: Job, task: Task) -> None:
        memory = self.record.memory
        self.desk.queue.submit(self.record.place.subject, job.model_copy(update={"task": task}), task == "watch")
        memory.tasks = (*(each for each in memory.tasks if each != task), task)

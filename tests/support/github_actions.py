"""Runs a workflow's jobs as GitHub would, from the workflow's and the action's own text.

Only what needs GitHub's machines is stood in for: the two artifact actions, and `sudo`, which notes what it is asked.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!(?!=)|[A-Za-z_][\w.-]*\(?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


def evaluate(expression, contexts, failed=False):
    def look_up(path):
        value = contexts
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return True if value == {} else value  # Any object is true.

    def translate(found):
        word = found[0]
        return _OPERATORS.get(word) or (word if word[0] == "'" or word[-1] == "(" else f"look_up({word!r})")

    functions = {
        "look_up": look_up,
        "contains": lambda text, part: part.lower() in (text or "").lower(),
        "format": lambda text, *values: text.format(*values),
        "always": lambda: True,
        "cancelled": lambda: False,
        "success": lambda: not failed,
    }
    return eval(f"({_TOKEN.sub(translate, expression)})", functions)


def expand(text, contexts):
    return re.sub(r"(?s)\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], contexts)), str(text))


def holds(condition, contexts, failed=False):
    condition = (condition or "success()").strip().removeprefix("${{").removesuffix("}}")
    is_explicit = re.search(r"\b(always|cancelled|success)\(", condition)
    return bool(evaluate(condition, contexts, failed)) and bool(is_explicit or not failed)


@dataclass
class JobRun:
    result: str = "skipped"
    log: str = ""
    summary: str = ""
    writes: list = field(default_factory=list)


class Actions:
    def __init__(self, site, workflow, folder, variables):
        self.site, self.folder, self.variables = site, Path(folder), variables
        self.workflow = yaml.safe_load(Path(workflow).read_text())
        self.action = yaml.safe_load((ROOT / "action.yml").read_text())
        self.artifacts, self.sudo_log = self.folder / "artifacts", self.folder / "sudo.log"
        self._installed = None
        (self.folder / "bin").mkdir(parents=True)
        for name in ("sudo", "sysctl"):
            (self.folder / "bin" / name).write_text(f'#!/bin/sh\necho "$@" >> "{self.sudo_log}"\n')
            (self.folder / "bin" / name).chmod(0o755)

    def run(self, hook, between=lambda: None):
        """Each job's run, by name. `between` is called after the first."""
        triggers = self.workflow[True]  # YAML reads `on` so.
        assert hook.payload["action"] in triggers[hook.event]["types"]
        shutil.rmtree(self.artifacts, ignore_errors=True)
        runs = {}
        for name, job in self.workflow["jobs"].items():
            contexts = {
                "github": {"event_name": hook.event, "event": hook.payload},
                "needs": {each: {"result": run.result} for each, run in runs.items()},
            }
            failed = any(run.result != "success" for run in runs.values())
            runs[name] = self._job(job, hook, contexts) if holds(job.get("if"), contexts, failed) else JobRun()
            if len(runs) == 1:
                between()
        return runs

    def _job(self, job, hook, contexts):
        temp, proxy = Path(tempfile.mkdtemp(dir=self.folder)), self.site.proxy
        if self._installed:  # Installing for each job would take most of the test's time.
            (temp / self._installed.name).symlink_to(self._installed)
        permissions = {name.replace("-", "_"): level for name, level in job["permissions"].items()}
        contexts["github"]["token"] = self.site.emulator.app_token(permissions | {"metadata": "read"})
        contexts["runner"] = {"temp": str(temp), "environment": "github-hosted"}
        variables = os.environ | self.workflow["env"] | self.variables | workflow_variables(hook, proxy.url, temp)
        variables |= {"RUNNER_TEMP": str(temp), "GITHUB_ACTION_PATH": str(ROOT), "TRIAGE_HOME": str(temp / "home")}
        variables |= {"PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}", "PYTHON": sys.executable}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each command compiles all that it imports.
        (use,) = job["steps"]
        inputs = {name: each.get("default", "") for name, each in self.action["inputs"].items()} | use["with"]
        contexts["inputs"] = {name: expand(value, contexts) for name, value in inputs.items()}
        run, repo = JobRun("success"), hook.payload["repository"]["full_name"]
        before = len(proxy.writes(repo))
        for step in self.action["runs"]["steps"]:
            if holds(step.get("if"), contexts, run.result == "failure") and not self._step(
                step, contexts, variables, run
            ):
                run.result = "failure"
        self._installed = self._installed or next(temp.glob("*-venv"))
        run.summary, run.writes = (temp / "summary.md").read_text(), proxy.writes(repo)[before:]
        return run

    def _step(self, step, contexts, variables, run):
        if "uses" in step:
            given = {name: expand(value, contexts) for name, value in step["with"].items()}
            path, artifact = Path(given["path"]), self.artifacts / given["name"]
            if step["uses"].startswith("actions/upload-artifact@"):
                artifact.mkdir(parents=True)
                return not path.exists() or shutil.copy(path, artifact)
            assert step["uses"].startswith("actions/download-artifact@")
            return shutil.copytree(artifact, path)
        assert "${{" not in step["run"], "nothing may be pasted into a script"
        own = {name: expand(value, contexts) for name, value in step.get("env", {}).items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, env=variables | own, cwd=variables["RUNNER_TEMP"], capture_output=True, text=True
        )
        run.log += done.stdout + done.stderr
        return done.returncode == 0


def workflow_variables(hook, api_url, folder):
    """What a runner tells each step of the event."""
    (folder / "event.json").write_text(json.dumps(hook.payload))
    (folder / "summary.md").write_text("")
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": api_url,
        "GITHUB_EVENT_NAME": hook.event,
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
    }


def event_of(site, act):
    """The first webhook that `act()` causes."""
    with site.holding() as hooks:
        act()
    return next(hook for hook in hooks if hook.event in ("issues", "issue_comment"))

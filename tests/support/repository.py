"""Small git repositories of a project called widget. Its own backend builds it, so it needs nothing from an index."""

import os
import subprocess
from datetime import datetime, timedelta

PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "widget"
dynamic = ["version"]
"""
BACKEND = """\
import pathlib, subprocess, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    tag = subprocess.run(["git", "describe", "--abbrev=0"], capture_output=True, text=True).stdout
    version = tag.strip().lstrip("v") or "0"
    needs = pathlib.Path("needs.txt")
    metadata = ["Metadata-Version: 2.1", "Name: widget", "Version: " + version]
    metadata += ["Requires-Dist: " + line for line in (needs.read_text().splitlines() if needs.exists() else ())]
    members = {str(path): path.read_text() for path in pathlib.Path("widget").rglob("*.*")}
    info = "widget-" + version + ".dist-info/"
    members[info + "METADATA"] = "\\n".join(metadata)
    members[info + "RECORD"] = "".join(name + ",,\\n" for name in members)
    with zipfile.ZipFile(folder + "/widget.whl", "w") as wheel:
        for name, text in members.items():
            wheel.writestr(name, text)
    return "widget.whl"
"""


class GitRepository:
    def __init__(self, path, files=None):
        """`files` go into the first commit, in place of the usual build files."""
        self.path, self.time = path, datetime.fromisoformat("2025-01-01T00:00:00+00:00")
        path.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        self.write({"pyproject.toml": PYPROJECT, "backend.py": BACKEND} if files is None else files)

    def git(self, *arguments):
        signature = {"NAME": "Some Author", "EMAIL": "author@example.com", "DATE": self.time.isoformat()}
        variables = {f"GIT_{who}_{part}": text for who in ("AUTHOR", "COMMITTER") for part, text in signature.items()}
        variables |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *arguments], cwd=self.path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, code=None, message="Tidy up", *, tag=None, files=None):
        """Gives its hash. `code` becomes the package's module. Each commit is an hour after the last."""
        self.time += timedelta(hours=1)
        self.write({**({} if code is None else {"widget/__init__.py": f"{code}\n"}), **(files or {})})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        if tag:
            self.git("tag", tag)
        return self.git("rev-parse", "HEAD")

    def pad(self, count):
        """Commits that change nothing."""
        return [self.commit() for _ in range(count)][-1]

    def merge(self, branch, message):
        self.time += timedelta(hours=1)
        self.git("merge", "--no-ff", "--message", message, branch)
        return self.git("rev-parse", "HEAD")

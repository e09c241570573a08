"""Ties emulate's pull requests, branches and check runs to the real commits of `github_git`."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.support.github import INSTALLATIONS, PERMISSIONS, OpenedIssue


@dataclass
class OpenedPull(OpenedIssue):
    """From a fork of its author's."""

    proxy: object = None
    pushed_at: datetime | None = None

    @property
    def hosted(self):
        return self.proxy.git.repositories[self.repo.name]

    @property
    def head(self):
        return self.hosted.git("rev-parse", f"refs/pull/{self.number}/head")

    def point_at(self, commit, seconds_ago=60):
        self.hosted.git("update-ref", f"refs/pull/{self.number}/head", commit)
        self.pushed_at = datetime.now(UTC) - timedelta(seconds=seconds_ago)

    def push(self, commit, seconds_ago=60):
        self.point_at(commit, seconds_ago)
        payload = {
            "action": "synchronize",
            "pull_request": {"number": self.number},
            "repository": {"id": self.repo.id, "full_name": self.repo.name},
            "installation": {"id": INSTALLATIONS[self.repo.name.partition("/")[0]]},
        }
        self.proxy.announce("pull_request", payload)

    def close(self):
        self.repo.call("PATCH", f"/pulls/{self.number}", {"state": "closed"})

    def check_runs(self, commit=None):
        """Oldest first."""
        return self.proxy.pulls.check_runs(self.repo, commit or self.head)


class Pulls:
    def __init__(self, proxy):
        self._proxy, self._opened, self._check_ids = proxy, {}, defaultdict(list)
        self.withheld = set()
        """The permissions that new tokens lack."""

    def open(self, repo, commit, body, by="stranger"):
        fields = {"title": "A fix", "body": body, "head": f"fix-{len(self._opened)}", "base": "main"}
        created = repo.call("POST", "/pulls", fields, by)
        pull = OpenedPull(repo, created["number"], created["html_url"], by, self._proxy)
        pull.point_at(commit)
        self._opened[repo.name, pull.number] = pull
        return pull

    def check_runs(self, repo, commit):
        runs = (repo.call("GET", f"/check-runs/{number}") for number in self._check_ids[repo.name, commit])
        return [run | {"app": {"slug": "triage"}} for run in runs]

    def mark(self, payload):
        """GitHub says so when the issue of a comment is a pull request."""
        if (payload["repository"]["full_name"], payload.get("issue", {}).get("number")) in self._opened:
            payload["issue"]["pull_request"] = {}

    def serve(self, method, path, forward):
        """A status and a value, or None to leave it to emulate. `forward(body)` asks emulate."""
        if path.endswith("/access_tokens") and self.withheld:
            granted = {name: level for name, level in PERMISSIONS.items() if name not in self.withheld}
            return forward(json.dumps({"permissions": granted}))
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.*)", path)
        if not found or not (hosted := self._proxy.git.repositories.get(found[1])):
            return None
        name, rest = found.groups()
        if found := re.fullmatch(r"compare/(\w+)\.\.\.(\w+)", rest):
            return 200, {"merge_base_commit": {"sha": hosted.git("merge-base", *found.groups())}}
        if rest.startswith("git/ref/"):
            return 200, {"object": {"sha": hosted.git("rev-parse", rest.removeprefix("git/ref/"))}}
        if rest == "git/matching-refs/tags/":
            return 200, [{"ref": f"refs/tags/{tag}"} for tag in hosted.git("tag").split()]
        if found := re.fullmatch(r"commits/(\w+)/check-runs", rest):
            repo = next(pull.repo for pull in self._opened.values() if pull.repo.name == name)
            return 200, {"check_runs": self.check_runs(repo, found[1])}
        if (method, rest) == ("POST", "check-runs"):
            status, run = forward()
            self._check_ids[name, run["head_sha"]].append(run["id"])
            return status, run
        if found := re.fullmatch(r"pulls/(\d+)", rest):
            (status, remote), pull = forward(), self._opened[name, int(found[1])]
            fork = {"id": 0, "full_name": f"{pull.author}/fork", "owner": {"login": pull.author}}
            remote["head"] = {"sha": pull.head, "repo": fork | {"pushed_at": pull.pushed_at.isoformat()}}
            remote["base"]["sha"] = hosted.git("rev-parse", "main")
            return status, remote
        return None

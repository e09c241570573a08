"""Git for the emulated GitHub, which has none: real repositories behind `git http-backend`."""

import base64
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.tools import require_program

VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Tester"), ("EMAIL", "tester@example.com"))
}


def git(folder, *arguments):
    command = [require_program("git"), "-C", folder, *arguments]
    return subprocess.run(
        command, env=os.environ | VARIABLES, check=True, capture_output=True, text=True
    ).stdout.strip()


class Hosted:
    """A work tree whose history GitHub serves."""

    def __init__(self, folder):
        self.folder = Path(folder)
        if not (self.folder / ".git").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self, subject="A change", **files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def propose(self, start="main", **files):
        """A commit that is on no branch."""
        self.git("checkout", "--detach", start)
        commit = self.commit("A proposal", **files)
        self.git("checkout", "main")
        return commit


class GitHost:
    def __init__(self):
        self.repositories = {}
        self.tokens = []
        """What each git request signed in with."""

    def host(self, repo, folder):
        self.repositories[repo.name] = Hosted(folder)
        return self.repositories[repo.name]

    def serve(self, method, target, body, headers):
        """The answer to a request of git's, or None for any other."""
        parts = urlsplit(target)
        if not (found := re.fullmatch(r"/([^/]+/[^/]+)\.git(/.*)", parts.path)):
            return None
        if found[1] not in self.repositories:
            return 404, {}, b""
        self.tokens.append(base64.b64decode(headers.get("Authorization", "").removeprefix("Basic ")).decode())
        variables = {
            "GIT_PROJECT_ROOT": str(self.repositories[found[1]].folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "PATH_INFO": "/.git" + found[2],
            "QUERY_STRING": parts.query,
            "REQUEST_METHOD": method,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        ended = subprocess.run(
            ["git", "http-backend"], input=body or b"", env=os.environ | VARIABLES | variables, capture_output=True
        )
        head, _, content = ended.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content

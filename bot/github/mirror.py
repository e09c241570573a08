"""Keeps a bare mirror of a repository on GitHub. Nothing is checked out, so no hook, filter or submodule runs."""

import base64
import logging
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot import clones
from bot.github.client import GitHub
from bot.github.errors import GitHubError
from bot.github.hosts import web_of
from bot.github.reference import is_repo_name
from repro_runner.lab import SourceError
from repro_runner.source import git

log = logging.getLogger(__name__)

FETCH_SECONDS = 1200
_LOOK_SECONDS = 0.05
NOT_FETCHED = "The repository could not be fetched from GitHub."


def source_key(github: GitHub, repository: int) -> str:
    """An id outlasts a renaming and is never reused, but holds only on one host."""
    return f"{urlsplit(github.transport.api_url).netloc}/{repository}"


def update_mirror(github: GitHub, repo: str, folder: Path, most_mb: int, pulls: Sequence[int] = ()) -> None:
    """Leaves the branches, the tags and these pull requests' heads, with HEAD on the default branch.

    Raises SourceError. Files beside `folder`, whose names start with its name, are its locks.
    """
    try:
        repository = github.repository(repo)
        if not is_repo_name(repository.full_name):
            raise SourceError(NOT_FETCHED)
        if repository.size * 1024 > most_mb * clones.MB:
            raise clones.TooLargeError(most_mb)
        # Never the address that the answer names: the token belongs to the configured host.
        url = f"{web_of(github.transport.api_url)}/{repository.full_name}.git"
        heads = [f"refs/pull/{number:d}/head" for number in pulls]
        with clones.updating(folder):
            clones.within_limit(folder, lambda: _fetch(folder, url, _variables(github, url), heads, most_mb))
            _tidy(folder, f"refs/heads/{repository.default_branch}", heads)
    except (GitHubError, OSError) as error:
        log.warning("repository not fetched", extra={"repository": repo, "error": str(error)})
        raise SourceError(NOT_FETCHED) from None


def _tidy(folder: Path, default_branch: str, heads: Sequence[str]) -> None:
    refs = clones.refs_of(folder)
    if default_branch not in refs:
        raise SourceError("The repository's default branch has no commits.")
    git.git(folder, "symbolic-ref", "HEAD", default_branch)
    clones.set_refs(folder, {name: refs[name] for name in refs if name in heads or not name.startswith("refs/pull/")})
    clones.compact(folder)


def _variables(github: GitHub, url: str) -> dict[str, str]:
    """Git's settings go in its environment, which unlike a command line only its own user can read."""
    settings = {
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "120",
        "fetch.unpackLimit": "1",  # One growing pack is cheap to measure.
    }
    if credentials := github.transport.credentials:
        basic = base64.b64encode(f"x-access-token:{credentials.token()}".encode()).decode()
        settings[f"http.{url}.extraHeader"] = f"Authorization: Basic {basic}"
    if authority := os.environ.get("REQUESTS_CA_BUNDLE"):
        settings["http.sslCAInfo"] = authority
    more = {"GIT_ALLOW_PROTOCOL": url.partition(":")[0], "GIT_ASKPASS": "", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        more |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return git.variables(more)


def _fetch(folder: Path, url: str, variables: dict[str, str], heads: Sequence[str], most_mb: int) -> None:
    options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    wanted = (f"+{name}:{name}" for name in ("refs/heads/*", "refs/tags/*", *heads))
    command = git.command(folder, "fetch", *options, url, *wanted)
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=variables, start_new_session=True
        ) as process,
    ):
        try:
            _supervise(process, folder, most_mb)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            said.seek(0)
            log.warning("git fetch failed", extra={"error": said.read(1000).decode(errors="replace")})
            raise SourceError(NOT_FETCHED)


def _supervise(process: subprocess.Popen[bytes], folder: Path, most_mb: int) -> None:
    deadline = time.monotonic() + FETCH_SECONDS
    while process.returncode is None:
        if time.monotonic() > deadline:
            raise SourceError(f"Fetching the repository took more than {FETCH_SECONDS // 60} minutes.")
        with suppress(subprocess.TimeoutExpired):
            process.wait(_LOOK_SECONDS)
        if clones.size_of(folder) > most_mb * clones.MB:
            raise clones.TooLargeError(most_mb)

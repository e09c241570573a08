"""Builds a wheel of the project's source with its own backend. Everything after `main` starts is the project's code."""

from __future__ import annotations

import importlib
import json
import os
import resource
import shutil
import subprocess
import sys
from typing import Any

SOURCE, COPY, WHEELS, OUTBOX = "/source", "/tmp/source", "/tmp/wheels", "/outbox"
NEEDS = "The build asks for: "


def main(order: dict[str, Any]) -> None:
    # The outbox is one file of the host's, so this bounds what a build can leave there.
    resource.setrlimit(resource.RLIMIT_FSIZE, (order["most_bytes"],) * 2)
    shutil.copytree(SOURCE, COPY)
    subprocess.run(["chmod", "-R", "u+w", COPY], check=True)
    os.chdir(COPY)
    _make_history(order)
    os.chdir(order["folder"] or ".")
    os.environ.update(order["variables"])
    os.mkdir(WHEELS)
    sys.path[:0] = map(os.path.abspath, order["backend_path"])
    module, _, attribute = order["backend"].partition(":")
    backend: Any = importlib.import_module(module)
    for name in filter(None, attribute.split(".")):
        backend = getattr(backend, name)
    if order["asks"]:
        hook: Any = getattr(backend, "get_requires_for_build_wheel", lambda settings: [])
        print(f"\n{NEEDS}{json.dumps(list(hook(order['settings'])))}")
        return
    wheel = backend.build_wheel(WHEELS, order["settings"])
    shutil.copyfile(os.path.join(WHEELS, wheel), OUTBOX)


def _make_history(order: dict[str, Any]) -> None:
    """Just enough of one for the tools that take a version from tags, or the list of files from git."""
    signature = {"NAME": "build", "EMAIL": "build@localhost", "DATE": order["time"]}
    variables = {f"GIT_{who}_{part}": text for who in ("AUTHOR", "COMMITTER") for part, text in signature.items()}
    commit = ["commit", "--allow-empty", "-m", "build"]
    steps = [["init"], ["-c", "core.compression=0", "add", "--force", "."], commit]
    steps += [["tag", "-m", "build", "--", order["tag"]]] if order["tag"] else []
    steps += [] if order["is_tagged"] else [commit]
    for step in steps if shutil.which("git") else ():
        subprocess.run(["git", *step], env={**os.environ, **variables}, capture_output=True, check=False)

"""Builds a wheel of the project's source with its own backend. Everything after `main` starts is the project's code."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import subprocess
import sys
from typing import Any

from .capture import OUTBOX

SOURCE, COPY = "/source", "/tmp/source"
NEEDS = "The build asks for: "


def main(order: dict[str, Any]) -> None:
    shutil.copytree(SOURCE, COPY)
    subprocess.run(["chmod", "-R", "u+w", COPY], check=True)
    os.chdir(COPY)
    _make_history(order)
    os.chdir(order["folder"] or ".")
    os.environ.update(order["variables"])
    sys.path[:0] = map(os.path.abspath, order["backend_path"])
    module, _, attribute = order["backend"].partition(":")
    backend: Any = importlib.import_module(module)
    for name in filter(None, attribute.split(".")):
        backend = getattr(backend, name)
    if order["asks"]:
        hook: Any = getattr(backend, "get_requires_for_build_wheel", lambda settings: [])
        print(f"\n{NEEDS}{json.dumps(list(hook(order['settings'])))}")
    else:
        backend.build_wheel(OUTBOX, order["settings"])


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

"""Headless Chromium, with no driver."""

import os
import subprocess

from tests.support.tools import require_program

QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def rendered(url, folder, *switches):
    """The page's DOM once it has loaded, and any script in it has run."""
    command = [require_program("chromium"), *QUIET, f"--user-data-dir={folder / 'chromium'}", *switches]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    return subprocess.run([*command, "--dump-dom", url], capture_output=True, text=True, check=True, timeout=120).stdout

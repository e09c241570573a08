"""A real `triage runner` whose home is a small disk of its own, which can be filled and damaged."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.runners import eventually
from tests.support.tools import TRIAGE, require_program

DISK_MB = 64


class FragileRunner:
    def __init__(self, process, home, log_file):
        self.process, self.log_file = process, log_file
        self.home = Path(f"/proc/{process.pid}/root{home}")
        """As seen from outside its mount namespace."""

    def has_logged(self, words):
        assert self.process.poll() is None, self.log_file.read_text()
        return self.log_file.read_text().count(words)

    def fill_disk(self):
        with suppress(OSError), (self.home / "ballast").open("ab", buffering=0) as ballast:
            while ballast.write(bytes(2**16)):
                pass

    def free_disk(self):
        (self.home / "ballast").unlink()

    def delete_cached(self, name):
        """How many files of that name the cache had."""
        return len([file.unlink() for file in list(self.home.glob(f"cache/*/*/**/{name}"))])


@contextmanager
def fragile_runner(folder, server_url, token, index_url):
    require_program("bwrap")
    home, log_file = Path(folder, "runner-home"), Path(folder, "runner.log")
    home.mkdir()
    variables = {
        "TRIAGE_HOME": str(home),
        "TRIAGE_RUNNER_TOKEN": token,
        "TRIAGE_INDEX_URL": index_url,
        "TRIAGE_PYTHON_DOWNLOADS": "never",
        "UV_HTTP_RETRIES": "0",
    }
    script = f'mount -t tmpfs -o size={DISK_MB}m disk "$TRIAGE_HOME" && exec "$@"'
    command = [require_program("unshare"), "-rm", "sh", "-c", script, "-", TRIAGE, "runner", "--server", server_url]
    with log_file.open("w") as log, subprocess.Popen(command, env=os.environ | variables, stderr=log) as process:
        try:
            runner = FragileRunner(process, home, log_file)
            eventually(lambda: runner.has_logged("") and runner.home.stat().st_dev != home.stat().st_dev)
            yield runner
        finally:
            process.kill()

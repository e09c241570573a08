"""Programs that some tests need beside Python."""

import os
import shutil
import sys
from pathlib import Path

import pytest

TRIAGE = str(Path(sys.executable).with_name("triage"))


def require_program(name, search_path=None):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    found = shutil.which(name, path=search_path)
    if found:
        return found
    message = f"{name} is not installed: run scripts/install-tools test"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)

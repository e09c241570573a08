import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from bot.cli.main import build_app
from tests.support.github import emulator, repo  # noqa: F401
from tests.support.project import project  # noqa: F401
from tests.support.tools import require_program


@pytest.fixture
def triage(project, monkeypatch):  # noqa: F811
    """The command, in this process, with the project's index."""
    require_program("bwrap")
    settings = {"HOME": project.home / "home", "INDEX_URL": project.index.url, "PYTHON_DOWNLOADS": "never"}
    for name, value in settings.items():
        monkeypatch.setenv(f"TRIAGE_{name}", str(value))
    app = build_app(["bot.cli.backlog", "bot.cli.replay"])

    def run(*arguments, answer=""):
        done = CliRunner().invoke(app, list(map(str, arguments)), input=answer, catch_exceptions=False)
        reports = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in arguments else []
        groups = [report["group"] for report in reports]
        return SimpleNamespace(status=done.exit_code, out=done.stdout, err=done.stderr, reports=reports, groups=groups)

    return run


@pytest.fixture
def save(tmp_path):
    """Writes issues of the project, each a body or a record, to one file."""

    def save(*issues):
        records = ({"body": each} if isinstance(each, str) else each for each in issues)
        usual = {"title": "It goes wrong", "package": "widget"}
        lines = (json.dumps({"number": number} | usual | record) for number, record in enumerate(records, 1))
        (path := tmp_path / "issues.jsonl").write_text("\n".join(lines))
        return path

    return save

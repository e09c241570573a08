"""The docs against the product."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer.main

from bot.cli.main import COMMANDS, build_app
from bot.policy.loading import parse_policy

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_generated_parts_are_current():
    generated = runpy.run_path(str(ROOT / "scripts" / "generate_docs.py"))["generated_files"]()
    assert [path.name for path, text in generated.items() if path.read_text() != text] == [], "run `make docs`"


@by_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())) == {page.name for page in PAGES[1:]}


def test_every_command_shown_has_those_options():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    shown = [found[1] for line in lines if (found := re.match(r"(?:\S*/)?triage ([a-z][^|>]*)", line))]
    assert len(shown) > 10
    for line in shown:
        command, words = typer.main.get_command(build_app(COMMANDS.values())), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= options, line
        assert all((ROOT / word).exists() for word in words if word.startswith("examples/")), line


def test_every_policy_shown_is_valid():
    policies = [parse_policy(block) for page in PAGES for block in blocks(page, "yaml")]
    assert any(policy.signatures for policy in policies)


def test_every_variable_named_is_a_setting():
    known = set(re.findall(r"\| `(TRIAGE_\w+)`", (ROOT / "docs" / "configuration.md").read_text()))
    assert {name for page in PAGES for name in re.findall(r"TRIAGE_[A-Z_]*[A-Z]\b", page.read_text())} <= known

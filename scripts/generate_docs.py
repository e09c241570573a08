"""Rewrites the parts of the docs that come from the source. A test fails when they are stale."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from bot.action.settings import ActionSettings
from bot.app.settings import ServiceSettings
from bot.drafting.settings import ModelSettings
from bot.history.encoder import EncoderSettings
from bot.policy.model import Policy
from bot.runner.settings import RunnerProcessSettings
from bot.settings import Settings
from classifiers.projects.registry import all_projects
from classifiers.signatures.catalog import load_catalog
from repro_runner.search.experiments import known_changes
from repro_runner.settings import RunnerSettings

DOCS = Path(__file__).parents[1] / "docs"
REGION = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
Row = Sequence[str]


def table(heading: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:], ""])


def leaves(model: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        section = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        if section is None:
            yield (*path, name), field
        else:
            yield from leaves(section, (*path, name if section is field.annotation else f"{name}[]"))


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", (), {}):
        return ""
    return f"`{json.dumps(field.default).strip(chr(34))}`"


def variable(path: tuple[str, ...], field: FieldInfo) -> str:
    if isinstance(field.validation_alias, AliasChoices):
        return " or ".join(f"`{name}`" for name in field.validation_alias.choices)
    return f"`TRIAGE_{'__'.join(path).upper()}`"


def settings(*models: type[BaseModel]) -> str:
    rows = [
        (variable(path, field), default(field), field.description or "")
        for model in models
        for path, field in leaves(model)
        if model is Settings or path[0] not in Settings.model_fields
    ]
    return table(("Variable", "Default", "Meaning"), rows)


def policy() -> str:
    rows = [
        (f"`{'.'.join(path)}`", "the operator's" if "limits" in path else default(field), field.description or "")
        for path, field in leaves(Policy)
    ]
    return table(("Key", "Default", "Meaning"), rows)


def experiments() -> str:
    rows = [
        (kind, change.name, (change.device or "any").replace("gpu", "GPU"), ", ".join(change.signatures) or "any")
        for kind in ("workaround", "fault")
        for change in known_changes(list(all_projects()), kind)
    ]
    return table(("Kind", "Change", "Device", "For"), rows)


def generated_files() -> dict[Path, str]:
    regions = {
        "policy": policy(),
        "common-settings": settings(Settings, EncoderSettings),
        "server-settings": settings(ServiceSettings),
        "model-settings": settings(ModelSettings),
        "action-settings": settings(ActionSettings),
        "lab-settings": settings(RunnerSettings),
        "runner-settings": settings(RunnerProcessSettings),
        "signatures": table(
            ("Id", "Failure", "General advice"), [(f"`{it.id}`", it.title, it.advice) for it in load_catalog()]
        ),
        "experiments": experiments(),
    }
    pages = {
        page: REGION.sub(lambda found: found[1] + regions[found[2]] + found[3], page.read_text())
        for page in DOCS.glob("*.md")
    }
    return pages | {DOCS / "triage.schema.json": json.dumps(Policy.model_json_schema(), indent=2) + "\n"}


if __name__ == "__main__":
    for path, text in generated_files().items():
        if not path.exists() or path.read_text() != text:
            path.write_text(text)

"""The labels that a repository's issue forms and templates put on an issue by themselves."""

from collections.abc import Mapping

import yaml

FOLDER = ".github/ISSUE_TEMPLATE"
SUFFIXES = (".md", ".yaml", ".yml")


def form_labels(files: Mapping[str, str]) -> set[str]:
    """`files` maps names to texts. GitHub does not offer a form that it cannot read, so that one applies nothing."""
    return {
        label
        for name, text in files.items()
        for label in _labels(_front_matter(text) if name.endswith(".md") else text)
    }


def _front_matter(text: str) -> str:
    text = text.lstrip()
    return text[3:].partition("\n---")[0] if text.startswith("---") else ""


def _labels(text: str) -> list[str]:
    try:
        # Every scalar stays a string, so that a label such as 2.10 or `no` keeps its spelling.
        form = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return []
    labels = form.get("labels") if isinstance(form, dict) else None
    names = labels.split(",") if isinstance(labels, str) else labels if isinstance(labels, list) else []
    return [name.strip() for name in names if isinstance(name, str) and name.strip()]

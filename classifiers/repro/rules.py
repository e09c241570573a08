"""Loads the tables that lie beside this package's code."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_rules(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))

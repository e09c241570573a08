"""Loads the TOML files that lie beside the code."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_data(beside: str, name: str) -> dict[str, Any]:
    """Reads `name`.toml from a module's folder, once: `load_data(__file__, "hardware")`. Do not change the result."""
    return tomllib.loads(Path(beside).parent.joinpath(f"{name}.toml").read_text(encoding="utf-8"))

"""Small JSON files in the cache, written whole or not at all."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from classifiers.errors import TriageError
from repro_runner.atomic import replacing

FORMAT = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def read_record(path: Path, max_age: float | None = None) -> Any:
    """None where it is missing, damaged or too old."""
    try:
        if max_age is not None and time.time() - path.stat().st_mtime > max_age:
            return None
        record = json.loads(path.read_bytes())
        version, content = int(record["format"]), record["content"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if version > FORMAT:
        raise TriageError(f"A newer gpu-triage wrote {path}. Upgrade, or delete the cache folder that holds it.")
    return content


def write_record(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps({"format": FORMAT, "content": content}))

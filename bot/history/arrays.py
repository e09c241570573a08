"""Models on disk: one file of plain arrays each, written whole or not at all. Nothing in it can run."""

import typing
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bot.history.folder import DamagedError, NewerFormatError, UnusableError
from repro_runner.atomic import replacing

# Raise it with every change to the arrays or to the features. An older file is then rebuilt by the next training.
FORMAT = 1

AnyModel = TypeVar("AnyModel")


def save(path: Path, model: object) -> None:
    """`model` is a dataclass of arrays, numbers, texts and such dataclasses. The caller holds the folder's lock."""
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, format=FORMAT, **dict(_flatten(model, "")))


def load(path: Path, kind: type[AnyModel]) -> AnyModel | None:
    """None where there is no such file."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            version = int(arrays["format"])
            if version > FORMAT:
                raise NewerFormatError(path)
            if version < FORMAT:
                raise DamagedError(path, "is from an older release")
            return _assemble(kind, arrays, "")
    except FileNotFoundError:
        return None
    except UnusableError:
        raise
    except Exception:  # What zipfile and NumPy raise depends on which byte is wrong.
        raise DamagedError(path, "cannot be read") from None


def _flatten(model: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(model):
        value = getattr(model, field.name)
        if is_dataclass(value):
            yield from _flatten(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, np.asarray(value)


def _assemble(kind: type[AnyModel], arrays: Any, prefix: str) -> AnyModel:
    def value(name: str, hint: Any) -> Any:
        if isinstance(hint, type) and is_dataclass(hint):
            return _assemble(hint, arrays, f"{prefix}{name}.")
        array = arrays[prefix + name]
        if typing.get_origin(hint) is tuple:
            return tuple(array.tolist())
        return array.item() if hint in (int, str) else array

    return kind(**{name: value(name, hint) for name, hint in typing.get_type_hints(kind).items()})

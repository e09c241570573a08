"""The base of every value that crosses a module's border."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Validators are built on first use, so that a command pays only for the types that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)

"""The base of every value that crosses a module's border."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Validators are built on first use, so that a command pays only for the types that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

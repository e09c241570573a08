"""What a machine that runs repros can be told, through `TRIAGE_*` variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints
from pydantic_settings import BaseSettings, SettingsConfigDict

from repro_runner.job import Limits

ModuleName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
PackageName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
IndexOrPython = Annotated[str, StringConstraints(pattern=r"^(/|https?://).+$")]


class RunnerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TRIAGE_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, defer_build=True
    )

    limits: Limits = Field(
        default_factory=Limits,
        description="The most that a job may use here. Set each by itself, as in `TRIAGE_LIMITS__MEMORY_MB`.",
    )
    index_url: str | None = Field(
        None,
        pattern=r"^(none|https?://.+)$",
        repr=False,
        description="A mirror of the package index (its simple API), or `none` to use installed environments only.",
    )
    extra_packages: dict[ModuleName, PackageName] = Field(
        {}, description='More packages that scripts may import, by module, as JSON: `{"yaml": "pyyaml"}`.'
    )
    any_package: bool = Field(
        True,
        description="Whether a repository's own package is installed when it is not on the allow-list.",
    )
    environments: tuple[Path, ...] = Field(
        (), description='The interpreters of ready-made environments, as JSON: `["/opt/nightly/bin/python"]`.'
    )
    main: dict[PackageName, IndexOrPython] = Field(
        {},
        repr=False,
        description="What to run as a package's main, in place of its repository: a nightly index or a ready-made "
        'environment, as JSON: `{"jax": "/opt/nightly/bin/python"}`.',
    )
    cache_gb: float = Field(20, gt=0, description="Disk space for built environments and uv's cache together.")
    python_downloads: Literal["never", "needed", "always"] = Field(
        "needed",
        description="When uv may download a Python: `needed` where no installed one has wheels, "
        "`always` to match the reporter's too.",
    )

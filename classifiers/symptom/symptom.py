"""What a report says happens, and what should."""

from typing import Literal

from classifiers.failures.failure import Failure
from classifiers.model import Model

Role = Literal["shown", "actual", "expected", "reference", "hint"]
Guess = Literal["indentation", "imports"]
Quality = Literal["finite", "positive", "non-negative", "non-zero"]


class QuotedValue(Model):
    """Output that the reporter quotes."""

    role: Role
    """`shown` holds right and wrong values alike. A `reference` is what another library or mode gives.

    Only jobs stored by release 0.1 hold a `hint`, which judges nothing.
    """
    text: str
    whole: bool = False
    """A block of output, not a value picked out of it."""
    rough: bool = False
    every: bool = False
    """Said of every value: "both should be nan"."""
    place: int | None = None
    """Which of the script's prints it stands beside."""
    setting: str = ""
    """The version or device that it was seen on, where that is given."""


class Contrast(Model):
    """The lines of output that tell the bug from its absence, as runs showed them, each with how often it shows."""

    wrong: dict[str, int]
    right: dict[str, int]


class Slowdown(Model):
    """A release is said to take more time or memory than an earlier one. The versions here may not be releases."""

    of: Literal["time", "memory"] = "time"
    factor: float | None = None
    fast: str | None = None
    slow: str | None = None
    since: str | None = None
    """The first slow release."""
    named: tuple[str, ...] = ()
    """Every version in the reporter's sentences."""
    timed: tuple[str, ...] = ()
    """The statements that the reporter ran under `%timeit`."""


class Claim(Model):
    """What a model's script is said to show, and what the issue itself gives to check that by."""

    quote: str
    """Words of the issue."""
    errors: tuple[Failure, ...] = ()
    """Those that the quote names."""
    failures: tuple[Failure, ...] = ()
    """Those that the whole issue reports."""
    is_only_about_errors: bool = False
    expected: tuple[str, ...] = ()
    """Output that the issue calls right."""
    names: tuple[str, ...] = ()
    """What the title and the quote are about, in lower case. The script's check must involve one."""


class Symptom(Model):
    """What the reporter says happens, and what should: all that a run is judged against."""

    failure: Failure | None = None
    other_failures: tuple[Failure, ...] = ()
    """The rest of the failures that the report shows. Any of them counts."""
    wrong_values: bool = False
    mentions: tuple[QuotedValue, ...] = ()
    prints: int = 0
    """How many prints the script has, where a mention has a `place`."""
    fix: tuple[str, str] | None = None
    """What the script printed where it failed, and on a release that was found to be right."""
    quality: Quality | None = None
    """What the values should be, where the report gives no number."""
    should_agree: bool = False
    """The report says that the values which the script prints ought to be equal."""
    differs_from: Literal["eager", "cpu"] | None = None
    """The way of running the script that is said to give other values."""
    should_raise: str | None = None
    """The exception that the script ought to raise. Empty for any."""
    slowdown: Slowdown | None = None
    intermittent: bool = False
    guessed: tuple[Guess, ...] = ()
    """What a repair of the script had to guess at, so that a new error may be ours."""
    pass_in_doubt: bool = False
    """The failure may belong to other code than the script, or to another build, so a pass proves nothing."""

    script_is_a_test: bool = False
    """Someone wrote the script to fail where the bug is, so any failure of its own is the bug."""
    claim: Claim | None = None
    """A model wrote it, so its failure must first be shown to be the issue's."""
    own_output: str | None = None
    """What our own run printed as it showed wrong values."""
    contrast: Contrast | None = None

    @property
    def failures(self) -> tuple[Failure, ...]:
        return (self.failure, *self.other_failures) if self.failure else ()

    @property
    def is_a_hang(self) -> bool:
        return any(failure.kind == "hang" for failure in self.failures)

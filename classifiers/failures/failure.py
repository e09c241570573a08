"""One way in which a program ends badly."""

from typing import Literal

from classifiers.model import Model


class Failure(Model):
    kind: Literal["exception", "signal", "crash", "hang"]
    """`crash` is the bare word, which people use for exceptions and signals alike."""
    name: str = ""
    """The exception's type without its module, or the signal's name. Empty where the report does not say."""
    message: str = ""
    function: str = ""
    """The innermost frame, which tells apart exceptions that have no message."""
    is_cause: bool = False
    """Another exception was raised from this one."""

"""The kind that a maintainer has given an issue, by its type or a label."""

import re
from collections.abc import Iterable

from classifiers.facts import Kind

_NAMES: dict[Kind, str] = {
    "bug": r"bug|defect|regression|crash",
    "feature": r"(?:new )?feature(?:[ -]request)?|enhancement|proposal",
    "question": r"(?:usage )?question|support",
}


def kind_of_labels(issue_type: str | None, labels: Iterable[str]) -> Kind | None:
    """None where they name no kind, or several."""
    for names in ([issue_type or ""], labels):
        # As in "type: bug", "kind/bug" and "00 - Bug".
        words = [re.sub(r"^(?:type|kind|t|\d{1,2}) ?[:/-] ?|[^a-z]+$", "", name.lower()) for name in names]
        kinds = [kind for kind, pattern in _NAMES.items() if any(re.fullmatch(pattern, word) for word in words)]
        if len(kinds) == 1:
            return kinds[0]
    return None

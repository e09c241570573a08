"""The labels that are ours, under the repository's names for them."""

from bot.policy.model import Policy
from classifiers.signatures.catalog import load_catalog

PREFIX = "triage: "
_SIGNATURE_COLOUR = "d4c5f9"
_STATES = {
    "reproduced": ("d93f0b", "The repro was run and showed the reported failure"),
    "fixed in latest": ("0e8a16", "The repro fails on the reported release and is right on the latest"),
    "fixed on main": ("c2e0c6", "The repro fails on the latest release and is right on the default branch"),
    "needs repro": ("fbca04", "A script that runs on its own would help"),
    "needs versions": ("fbca04", "The failing versions are not stated"),
}


def own_labels(policy: Policy) -> dict[str, tuple[str, str]]:
    """The default name of each label of ours, with its colour and description."""
    titles = {entry.id: entry.title for entry in load_catalog()} | {
        own.id: own.title or own.id for own in policy.signatures
    }
    styles = {name: (_SIGNATURE_COLOUR, title[:100]) for name, title in titles.items()} | _STATES
    return {PREFIX + name: style for name, style in styles.items()}


def describe_label(name: str, policy: Policy) -> tuple[str, str] | None:
    """The colour and description of one of our labels, by the repository's name for it."""
    return next((style for ours, style in own_labels(policy).items() if renamed(ours, policy) == name), None)


def renamed(name: str, policy: Policy) -> str | None:
    return policy.labels.get(name, name) or None

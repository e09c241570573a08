"""What was learned, for a person at a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bot.comment.escaping import printable
from classifiers.learning.evidence import Evidence, Tier
from classifiers.learning.examples import FEWEST_EXAMPLES, FEWEST_PER_LABEL
from classifiers.learning.labels import LabelModel

if TYPE_CHECKING:
    from bot.history.open_issues import OpenIssue
    from bot.history.training import Training


def print_training(repo: str, training: "Training", precision: float) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    if training.repair:
        console.print(training.repair)
    console.print(f"{repo}: {training.issues:,} issues in the history, {training.examples:,} to learn labels from.")
    if training.form_labels:
        console.print(printable(f"Left to the issue forms: {', '.join(training.form_labels)}."))
    if training.encoder_note:
        console.print(printable(training.encoder_note))
    if training.model is None:
        console.print(
            f"No label was learned: that takes {FEWEST_EXAMPLES} issues, and {FEWEST_PER_LABEL} with the label. "
            "Until then, labels come from signatures alone."
        )
        return
    if training.kept_previous:
        console.print("The new label model measured worse than the one in use, which stays. --fresh replaces it.")
    console.print(f"Measured by {training.model.measured_by}; `apply` needs a precision of {precision:.2f}.")
    console.print(_label_table(training.model, precision))


def print_suggestions(issues: Sequence["OpenIssue"]) -> None:
    table = Table(Column("Issue", justify="right"), "Title", "Labels", "Possibly the same as", box=box.SIMPLE_HEAD)
    for issue in issues:
        labels = "\n".join(f"{label.name} ({label.probability:.2f}, {label.action})" for label in issue.labels)
        similar = ", ".join(f"#{other.number}" for other in issue.similar)
        table.add_row(f"#{issue.number}", Text(printable(issue.title[:100])), Text(printable(labels)), similar)
    Console(highlight=False).print(table if issues else "No open issue has a suggestion.")


def _label_table(model: LabelModel, precision: float) -> Table:
    figures = (Column(heading, justify="right") for heading in ("Precision", "Coverage", "Support"))
    table = Table(Column("Label", overflow="fold"), "Action", *figures, box=box.SIMPLE_HEAD)
    evidence = model.evidence
    for label in sorted(range(len(model.names)), key=lambda label: -evidence.support[label]):
        name, support = Text(printable(model.names[label])), int(evidence.support[label])
        tiers = _tiers(evidence, label, precision)
        for action, tier in tiers:
            table.add_row(name, action, f"{tier.precision:.2f}", f"{tier.right / support:.0%}", f"{support:,}")
        if not tiers:
            table.add_row(name, "none", "", "", f"{support:,}")
    return table


def _tiers(evidence: Evidence, label: int, precision: float) -> list[tuple[str, Tier]]:
    apply, suggest = evidence.to_apply(label, precision), evidence.to_suggest(label)
    tiers = [("apply", apply)] if apply else []
    if suggest and not (apply and apply.threshold <= suggest.threshold):
        tiers.append(("suggest", suggest))
    return tiers

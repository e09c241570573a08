"""A trained label model at work. It is plain arrays, and needs only numpy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from classifiers.learning.evidence import Evidence, Tier
from classifiers.learning.features import label_bag, terms_by_word, weigh
from classifiers.learning.signals import mentions, signals
from classifiers.learning.suggestions import LearnedLabel
from classifiers.learning.terms import Bag, Flags, Floats, Integers, Vocabulary, locate
from classifiers.reading import Reading

_WORDS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class LabelModel:
    names: tuple[str, ...]
    vocabulary: Vocabulary
    weights: NDArray[np.float16]
    """Terms by labels."""
    biases: Floats
    rivals: Flags
    calibration: Floats
    """Labels by signals: the weights that turn signals into log odds."""
    evidence: Evidence
    quality: Floats
    """Each label's average precision on held-out issues, without the encoder."""
    examples: Integers
    """The keys of the issues that it was trained on."""
    measured_by: str
    encoder: str
    """The identity of the sentence encoder that `calibration` and `evidence` rest on. Empty for none."""
    projection: Floats
    """Turns that encoder's vector into one more signal for each label. Its last row is a constant."""
    plain_calibration: Floats
    plain_evidence: Evidence
    """Measured without the encoder, for when it is missing."""

    def without_encoder(self) -> "LabelModel":
        return replace(self, encoder="", calibration=self.plain_calibration, evidence=self.plain_evidence)

    def probabilities(self, bags: Sequence[Bag], meanings: Floats | None = None) -> Floats:
        """`meanings`, a row for each bag, is needed if the model has an `encoder`."""
        vectors = (weigh(bag, self.vocabulary) for bag in bags)
        margins = np.stack([values @ self.weights[columns].astype(np.float32) for columns, values in vectors])
        named = np.stack([mentions(self.names, bag) for bag in bags])
        seen = signals(margins + self.biases, self.rivals, named)
        if meanings is not None:
            seen = np.dstack([seen, meanings @ self.projection[:-1] + self.projection[-1]])
        return calibrated(seen, self.calibration)


def calibrated(seen: Floats, calibration: Floats) -> Floats:
    log_odds = np.clip((seen * calibration).sum(axis=2), -30, 30)
    probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities


def predict_labels(
    model: LabelModel,
    reading: Reading,
    precision: float,
    refused: Collection[str],
    present: Collection[str],
    meaning: Floats | None = None,
) -> tuple[dict[str, float], tuple[LearnedLabel, ...]]:
    """Every label's probability, and the labels worth offering, likeliest first.

    `refused` and `present` hold case-folded names. A label that is present is not offered, nor are its rivals.
    """
    bag = label_bag(reading)
    if meaning is None:
        model = model.without_encoder()
    probabilities = model.probabilities([bag], None if meaning is None else meaning[None])[0]
    settled = np.array([name.casefold() in present for name in model.names])
    settled |= model.rivals[settled].any(axis=0)
    chosen: list[tuple[int, Literal["apply", "suggest"], Tier]] = []
    for label in np.argsort(-probabilities, kind="stable").tolist():
        if settled[label] or model.names[label].casefold() in refused:
            continue
        if choice := _action(model.evidence, label, probabilities[label], precision):
            chosen.append((label, *choice))
            settled |= model.rivals[label]
    words = _telling_words(model, reading, bag, [label for label, _, _ in chosen]) if chosen else []
    labels = tuple(
        LearnedLabel(
            name=model.names[label],
            action=action,
            probability=round(float(probabilities[label]), 4),
            reason=_reason(tier, telling),
        )
        for (label, action, tier), telling in zip(chosen, words, strict=True)
    )
    return {name: round(float(score), 6) for name, score in zip(model.names, probabilities, strict=True)}, labels


def _action(
    evidence: Evidence, label: int, probability: float, precision: float
) -> tuple[Literal["apply", "suggest"], Tier] | None:
    if probability < 0.5:
        return None
    if (tier := evidence.to_apply(label, precision)) and probability >= tier.threshold:
        return "apply", tier
    if (tier := evidence.to_suggest(label)) and probability >= tier.threshold:
        return "suggest", tier
    return None


def _telling_words(model: LabelModel, reading: Reading, bag: Bag, labels: list[int]) -> list[list[str]]:
    """For each label, the words of the issue that added most to its margin."""
    columns, values = weigh(bag, model.vocabulary)
    gains = values[:, None] * model.weights[columns][:, labels]
    words, terms, owners = terms_by_word(reading)
    places, known = locate(model.vocabulary.terms[columns], terms)
    totals = [np.bincount(owners[known], gain[places[known]], len(words)) for gain in gains.T]
    return [[words[at] for at in np.argsort(-total)[:_WORDS_SHOWN] if total[at] > 0] for total in totals]


def _reason(tier: Tier, words: list[str]) -> str:
    record = f"right on {tier.right} of {tier.offered} held-out issues"
    quoted = ", ".join(f'"{word}"' for word in words)
    return f"From {quoted}; {record}." if words else f"{record.capitalize()}."

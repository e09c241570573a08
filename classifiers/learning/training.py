"""Fits a label model. The one home of scikit-learn."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from classifiers.learning.evidence import Evidence
from classifiers.learning.examples import FEWEST_EXAMPLES, Example, Splits, Targets, choose_splits, learnable_labels
from classifiers.learning.features import weigh
from classifiers.learning.labels import LabelModel, calibrated
from classifiers.learning.quality import average_precisions
from classifiers.learning.signals import NO_MARGIN, find_rivals, mentions, signals
from classifiers.learning.terms import Flags, Floats, Integers, Vocabulary

_MOST_TERMS = 200_000
# Of the issues with a label, and of those without. It bounds the cost of each label.
_MOST_PER_SIDE = 4000
_CORRECTION_WEIGHT = 3.0
_C = 1.5
_CONTRAST_POWER = 0.75
_CONTRAST_SMOOTHING = 10.0
# How far a label's calibration may stray from the one that all labels share, for each signal.
_LEEWAY = np.array([0.5, 0.3, 0.3, 0.3, 0.3, 0.3], np.float32)
_CALIBRATION_C = 3.0


def train_labels(
    examples: Sequence[Example], dated: bool, advance: Callable[[int, int], None], encoder: str = ""
) -> LabelModel | None:
    """`examples` are oldest first, if `dated`. `advance` hears how many labels are done, and of how many.

    `encoder` identifies what gave every example its `meaning`.
    """
    names = learnable_labels(examples)
    if len(examples) < FEWEST_EXAMPLES or not names:
        return None
    vocabulary = Vocabulary.count([example.bag for example in examples], _MOST_TERMS)
    matrix, targets = _matrix(examples, vocabulary), Targets.of(examples, names)
    splits = choose_splits(targets.truth, dated)
    held = splits.held
    margins = np.empty((len(held), len(names)), np.float32)
    weights = np.empty((len(vocabulary.terms), len(names)), np.float16)
    biases = np.empty(len(names), np.float32)
    held_out = [matrix[rows] for _, rows in splits.folds]
    for label in range(len(names)):
        fits = [_fit(matrix, targets, label, rows) for rows, _ in splits.folds]
        margins[:, label] = np.concatenate([part @ w + b for part, (w, b) in zip(held_out, fits, strict=True)])
        weights[:, label], biases[label] = _fit(matrix, targets, label, np.arange(len(examples)))
        advance(label + 1, len(names))
    rivals = find_rivals(names, targets.truth)
    seen = signals(margins, rivals, np.stack([mentions(names, examples[row].bag) for row in held]))
    truth, known = targets.truth[held], targets.known[held]
    calibration = _calibrate(seen, truth, known)
    probabilities = calibrated(seen, calibration)
    evidence = Evidence.measure(probabilities, truth, known)
    model = LabelModel(
        names=names,
        vocabulary=vocabulary,
        weights=weights,
        biases=biases,
        rivals=rivals,
        calibration=calibration,
        evidence=evidence,
        quality=average_precisions(probabilities, truth, known),
        examples=np.array([example.key for example in examples], np.int64),
        measured_by=splits.method,
        encoder="",
        projection=np.empty((0, len(names)), np.float32),
        plain_calibration=calibration,
        plain_evidence=evidence,
    )
    if not encoder:
        return model
    meanings = np.array([example.meaning for example in examples])
    return _with_encoder(model, encoder, meanings, targets, splits, seen)


def _with_encoder(
    model: LabelModel, encoder: str, meanings: Floats, targets: Targets, splits: Splits, seen: Floats
) -> LabelModel:
    """Adds the encoder's signal, if that ranks the held-out issues better."""

    def project(rows: Integers) -> Floats:
        # Our own guesses weigh next to nothing.
        weights = np.where(targets.known[rows].all(axis=1), 1, 1e-6)
        ridge = Ridge().fit(meanings[rows], np.where(targets.truth[rows], 1.0, NO_MARGIN), weights)
        return np.vstack([ridge.coef_.reshape(len(model.names), -1).T, ridge.intercept_]).astype(np.float32)

    with_constant = np.column_stack([meanings, np.ones(len(meanings), np.float32)])
    seen = np.dstack([seen, np.vstack([with_constant[held] @ project(rows) for rows, held in splits.folds])])
    truth, known = targets.truth[splits.held], targets.known[splits.held]
    calibration = _calibrate(seen, truth, known)
    probabilities = calibrated(seen, calibration)
    if (average_precisions(probabilities, truth, known) - model.quality) @ model.evidence.support <= 0:
        return model
    evidence, projection = Evidence.measure(probabilities, truth, known), project(np.arange(len(meanings)))
    return replace(model, encoder=encoder, projection=projection, calibration=calibration, evidence=evidence)


def _matrix(examples: Sequence[Example], vocabulary: Vocabulary) -> sparse.csr_matrix:
    vectors = (weigh(example.bag, vocabulary) for example in examples)
    columns, values = zip(*((columns.astype(np.int32), values) for columns, values in vectors), strict=True)
    starts = np.cumsum([0, *map(len, values)])
    shape = len(examples), len(vocabulary.terms)
    return sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), starts), shape)


def _fit(matrix: sparse.csr_matrix, targets: Targets, label: int, rows: Integers) -> tuple[Floats, float]:
    """One label against the rest: a linear SVM on terms scaled by how well they tell the two apart."""
    rows = rows[targets.known[rows, label]]
    having, lacking = rows[targets.truth[rows, label]], rows[~targets.truth[rows, label]]
    if not len(having) or not len(lacking):
        return np.zeros(matrix.shape[1], np.float32), -NO_MARGIN if len(having) else NO_MARGIN
    corrections = lacking[targets.corrected[lacking, label]]
    lacking = np.union1d(np.random.default_rng(label).permutation(lacking)[:_MOST_PER_SIDE], corrections)
    rows = np.concatenate([having[-_MOST_PER_SIDE:], lacking])
    part, truth = matrix[rows], targets.truth[rows, label]
    scales = _contrast(part, len(rows) - len(lacking))
    part.data *= scales[part.indices]
    norm = max(float(np.sqrt(part.data @ part.data / len(rows))), 1e-6)
    part.data /= norm
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm = LinearSVC(C=_C, dual=True, tol=0.05, max_iter=100, random_state=0)
        svm.fit(part, truth, np.where(targets.corrected[rows, label], _CORRECTION_WEIGHT, 1.0))
    return (svm.coef_[0] * scales / norm).astype(np.float32), float(svm.intercept_[0])


def _contrast(part: sparse.csr_matrix, having: int) -> Floats:
    """Naive Bayes' log-count ratio (Wang and Manning, 2012), where the first `having` rows have the label."""
    total, terms = part.shape
    border = part.indptr[having]
    inside = np.bincount(part.indices[:border], minlength=terms) * total / having
    outside = np.bincount(part.indices[border:], minlength=terms) * total / (total - having)
    ratio = (inside + _CONTRAST_SMOOTHING) / (outside + _CONTRAST_SMOOTHING)
    scales: Floats = (np.abs(np.log(ratio)) ** _CONTRAST_POWER).astype(np.float32)
    return scales


def _calibrate(seen: Floats, truth: Flags, known: Flags) -> Floats:
    """Platt scaling for all labels at once, so that a rare label borrows its curve from the common ones."""
    _, labels, kinds = seen.shape
    leeway = _LEEWAY[:kinds]
    issue, label = np.nonzero(known)
    values, outcomes = seen[issue, label], truth[issue, label]
    if outcomes.all() or not outcomes.any():
        return np.zeros((labels, kinds), np.float32)
    columns = (label[:, None] * kinds + np.arange(kinds)).ravel()
    starts = np.arange(len(values) + 1) * kinds
    own = sparse.csr_matrix(((values * leeway).ravel(), columns, starts), (len(values), labels * kinds))
    regression = LogisticRegression(C=_CALIBRATION_C, fit_intercept=False, solver="newton-cholesky", tol=1e-6)
    fitted = regression.fit(sparse.hstack([values, own], "csr", np.float64), outcomes).coef_[0]
    calibration: Floats = (fitted[:kinds] + fitted[kinds:].reshape(labels, kinds) * leeway).astype(np.float32)
    return calibration

"""A model's predictions and their quality, on a file that arrives in batches."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import model_file
from ..arrays import Array, Floats
from ..data.groups import Groups
from ..data.labels import encode_hashables
from ..io.dataset import Dataset, as_number, typed_labels
from ..model import LinearModel
from .task import check_counts


def load_estimator(path: str, n_threads: int | None) -> Any:
    """Load a model that can predict."""
    model = model_file.load(path)
    if not hasattr(model, "predict"):
        raise ValueError(f"{path} holds a distribution, which has no rows to predict.")
    return model.set_params(n_threads=n_threads)


def choices(model: LinearModel, batches: Iterable[Dataset]) -> tuple[Floats, Array, list[Any]]:
    """Return each candidate's log-probability, whether it is its qid's best, and the labels.

    Rows of one qid may be anywhere in the file, so each row's score is kept until the end.
    """
    parts = [(model.scores(batch.X)[:, 0], batch.groups, batch.y) for batch in batches]
    if not parts:
        return np.zeros(0), np.zeros(0, bool), []
    scores, qids, labels = zip(*parts, strict=True)
    examples = Groups(np.concatenate(qids), sum(map(len, scores)))
    log_p = examples.sort(np.concatenate(scores))
    best = examples.likeliest(log_p)
    model.normalise(log_p, examples.starts, log=True)
    return examples.unsort(log_p), examples.unsort(best), list(labels)


def measure(
    model: LinearModel, classes: Array | None, batches: Iterable[Dataset]
) -> dict[str, Any]:
    """Return the accuracy and the log loss and, unless `classes` is None, each class's figures."""
    if classes is not None:
        return _measure_classes(model, classes.tolist(), batches)
    log_p, best, labels = choices(model, batches)
    words, codes = encode_hashables(np.concatenate(labels), "y")
    check_counts(counts := typed_labels(words.tolist(), codes))
    if not (total := counts.sum()):
        raise ValueError("no row was chosen: every label is 0.")
    return {
        "rows": len(best),
        "accuracy": counts @ best / total,
        "log_loss": -counts @ log_p / total,
    }


def _measure_classes(
    model: LinearModel, classes: list[Any], batches: Iterable[Dataset]
) -> dict[str, Any]:
    k, loss, unknown = len(classes), 0.0, Counter[str]()
    actual, predicted, right = np.zeros((3, k), int)
    # A file spells a label as text, or as any spelling of a number.
    places: dict[Any, int] = {str(label): c for c, label in enumerate(classes)}
    places |= {label: c for c, label in enumerate(classes) if label is not None}
    for batch in batches:
        labels = np.asarray(batch.y)
        words, codes = encode_hashables(labels, "y")
        found = [places.get(word, places.get(as_number(word), -1)) for word in words.tolist()]
        truth = np.array(found)[codes]
        log_p, known = model.probabilities(batch.X, log=True), truth >= 0
        guess = log_p.argmax(axis=1)
        loss -= log_p[known, truth[known]].sum()
        unknown.update(labels[~known].tolist())
        actual += np.bincount(truth[known], minlength=k)
        predicted += np.bincount(guess, minlength=k)
        right += np.bincount(guess[guess == truth], minlength=k)
    if not actual.any():
        raise ValueError(
            f"no row has one of the model's labels; the first has {next(iter(unknown))!r}."
        )
    figures = {
        "label": classes,
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(actual + predicted, 1),
        "rows": actual,
    }
    return {
        "rows": predicted.sum(),
        "accuracy": right.sum() / predicted.sum(),
        "log_loss": loss / actual.sum(),
        "classes": [{name: values[c] for name, values in figures.items()} for c in range(k)],
        "unknown_labels": dict(unknown),
    }

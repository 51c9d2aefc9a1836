"""Class labels as small integers, and the weights of classes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array, Floats


def as_label_array(y: Any) -> Array:
    """Return y as an array, but do not let NumPy turn NaN and numbers among text into text."""
    array = np.asarray(y)
    if array.dtype.kind == "U" and isinstance(y, list | tuple) and set(map(type, y)) != {str}:
        return np.array(y, object)
    return array


def encode_labels(y: Array) -> tuple[Array, Array]:
    """Return the sorted classes of a one-dimensional array, and each row's int32 place in them."""
    if not len(y):
        raise ValueError("y has no labels.")
    if y.dtype.kind == "f":
        _check_whole_numbers(y)
    if y.dtype.kind in "biuf" and float(y.min()) > -(2**16) and float(y.max()) < 2**16:
        # Counting is ten times as fast as sorting.
        least = int(y.min())
        offsets = y.astype(np.intp) - least
        seen = np.bincount(offsets) > 0
        places = seen.cumsum(dtype=np.int32) - 1
        return (np.flatnonzero(seen) + least).astype(y.dtype), places[offsets]
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers.")
    labels = y.tolist() if y.dtype.kind in "OUST" else list(y)
    classes = _sorted_classes(labels)
    place = {label: k for k, label in enumerate(classes)}
    codes = np.fromiter(map(place.__getitem__, labels), np.int32, len(labels))
    return np.fromiter(classes, y.dtype, len(classes)), codes


def _check_whole_numbers(y: Array) -> None:
    whole = np.isfinite(y) & (y == np.floor(y))
    if not whole.all():
        row = int(whole.argmin())
        if np.isfinite(y[row]):
            raise ValueError(
                f"Unknown label type: y is continuous ({y[row]} at row {row}), but must be classes."
            )
        raise ValueError(f"y contains {'NaN' if np.isnan(y[row]) else 'infinity'} at row {row}.")


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def _sorted_classes(labels: list[Any]) -> list[Any]:
    distinct = set(labels)
    if any(map(_is_missing, distinct)):
        row = next(i for i, label in enumerate(labels) if _is_missing(label))
        raise ValueError(f"y has no label at row {row}: it contains {labels[row]}.")
    if any(isinstance(label, float) and not label.is_integer() for label in distinct):
        _check_whole_numbers(np.array([x if isinstance(x, float) else 0.0 for x in labels]))
    try:
        return sorted(distinct)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in distinct})
        raise ValueError(f"y mixes labels that cannot be ordered: {', '.join(kinds)}.") from None


def weigh_classes(class_weight: Any, classes: Array, labels: Array, weights: Floats) -> Floats:
    """Multiply the rows' weights by their classes', and check that two classes are left."""
    totals = np.bincount(labels, weights)
    factors = _class_factors(class_weight, classes.tolist(), totals)
    present = classes[totals * factors > 0].tolist()
    if len(present) < 2:
        found = f"only one class, {present[0]!r}," if present else "no class"
        raise ValueError(f"y has {found} with any weight; a classifier needs two or more.")
    return weights if class_weight is None else weights * factors[labels]


def _class_factors(class_weight: Any, classes: list[Any], totals: Array) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    for label, factor in class_weight.items():
        if not (isinstance(factor, Real) and 0 <= float(factor) < np.inf):
            raise ValueError(
                f"class_weight is {factor!r} for {label!r}; it must be finite and not negative."
            )
    # A fold may lack a class that is named; but with another left unnamed, the name is a slip.
    unknown = set(class_weight) - set(classes)
    if unknown and set(classes) - set(class_weight):
        raise ValueError(f"class_weight names {unknown.pop()!r}, which is not a class of y.")
    return np.array([class_weight.get(label, 1.0) for label in classes], float)

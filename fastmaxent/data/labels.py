"""Class labels as small integers, rows of class counts, and the weights of classes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from .responses import Responses
from .validation import as_row_values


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
    classes, codes = encode_hashables(y, "y")
    if any(isinstance(label, float) for label in classes):
        _check_whole_numbers(np.array([x if isinstance(x, float) else 0.0 for x in classes])[codes])
    if any(label is None for label in classes):
        raise ValueError(f"y has no value at row {y.tolist().index(None)}: it contains None.")
    try:
        sorted(classes)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in classes})
        raise ValueError(f"y mixes labels that cannot be ordered: {', '.join(kinds)}.") from None
    return classes.astype(y.dtype), codes


def encode_hashables(values: Iterable[Any], name: str) -> tuple[Array, Array]:
    """Return the distinct values, sorted if they can be, and each row's int32 place in them.

    Values that are all of one plain type get its dtype; any others are kept as objects.
    """
    plain = isinstance(values, np.ndarray) and values.dtype.kind not in "mM"
    items = np.asarray(values).tolist() if plain else list(values)
    try:
        distinct = list(dict.fromkeys(items))
    except TypeError as error:
        raise ValueError(f"{name} must hold one hashable value a row: {error}.") from None
    if any(map(_is_missing, distinct)):
        row = next(i for i, item in enumerate(items) if _is_missing(item))
        raise ValueError(f"{name} has no value at row {row}: it contains {items[row]}.")
    with suppress(TypeError):
        distinct = sorted(distinct)
    place = {item: k for k, item in enumerate(distinct)}
    codes = np.fromiter(map(place.__getitem__, items), np.int32, len(items))
    kinds = set(map(type, distinct))
    uniform = len(kinds) == 1 and issubclass(kinds.pop(), str | int | float | np.generic)
    if uniform and (typed := np.array(distinct)).tolist() == distinct:
        return typed, codes
    return np.fromiter(distinct, object, len(distinct)), codes


def class_responses(outcomes: Array, n_classes: int, weights: Floats, softmax: bool) -> Responses:
    """Describe rows by their encoded labels, or by a count or probability for each class.

    Two classes get one score a row, unless `softmax` asks for one each.
    """
    k = 1 if n_classes == 2 and not softmax else n_classes
    if len(outcomes) != len(weights):
        raise ValueError(f"X has {len(weights)} rows, but y has {len(outcomes)}.")
    if outcomes.ndim == 1:
        return Responses(outcomes, weights, k)
    counts = as_row_values(outcomes, outcomes.shape, "y", least=0)
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.divide(counts, totals, out=np.full_like(counts, 1 / n_classes), where=totals > 0)
    return Responses(np.ascontiguousarray(shares[:, -k:]), weights * totals[:, 0], k)


def class_factors(class_weight: Any, classes: Array, totals: Floats) -> Floats:
    """Return the factor on each class's total weight, and check that two classes are left."""
    totals = totals[: len(classes)]
    factors = _class_factors(class_weight, classes.tolist(), totals)
    present = classes[totals * factors > 0].tolist()
    if len(present) < 2:
        found = f"only one class, {present[0]!r}," if present else "no class"
        raise ValueError(f"y has {found} with any weight; a classifier needs two or more.")
    return factors


def weighed(responses: Responses, factors: Floats) -> Responses:
    """Multiply each class's weight by its factor."""
    outcomes, weights, k = responses.outcomes, responses.weights, responses.k
    if outcomes.ndim == 1:
        return replace(responses, weights=weights * factors[outcomes])
    counts = responses.class_shares() * factors
    return class_responses(counts, len(factors), weights, k > 1).with_offset(responses.offset)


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


def _check_whole_numbers(y: Array) -> None:
    whole = np.isfinite(y) & (y == np.floor(y))
    if not whole.all():
        row = int(whole.argmin())
        if np.isfinite(y[row]):
            raise ValueError(
                f"Unknown label type: y is continuous ({y[row]} at row {row}), but must be classes."
            )
        raise ValueError(f"y contains {'NaN' if np.isnan(y[row]) else 'infinity'} at row {row}.")


def _is_missing(value: Any) -> bool:
    try:
        return bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True

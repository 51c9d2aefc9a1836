"""Class labels as small integers."""

from typing import Any

import numpy as np

from ..arrays import Array


def encode_labels(y: Array) -> tuple[Array, Array]:
    """Return the sorted classes of a one-dimensional array, and each row's int32 place in them."""
    if y.dtype.kind == "f":
        _check_whole_numbers(y)
    if y.dtype.kind in "biuf" and -(2**16) < float(y.min()) and float(y.max()) < 2**16:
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

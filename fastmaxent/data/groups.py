"""Rows that are candidates, and the examples that they belong to."""

from typing import Any

import numpy as np

from ..arrays import Array, Floats
from .labels import encode_hashables
from .matrix import Matrix
from .responses import Responses
from .validation import NoWeight, as_offset, as_row_weights


class Groups:
    """The examples that rows belong to.

    Attributes
    ----------
    order : the rows, example by example; None if each example's rows are together already.
    starts : where each example starts in that order, and the end.
    """

    def __init__(self, groups: Any, n_rows: int) -> None:
        if groups is None:
            raise ValueError("groups is required: it names the example of each row.")
        names = np.asarray(groups) if hasattr(groups, "dtype") else None
        codes = (
            names
            if names is not None and names.dtype.kind in "iu"
            else encode_hashables(groups, "groups")[1]
        )
        if codes.shape != (n_rows,):
            raise ValueError(f"groups has shape {codes.shape}, but there are {n_rows} rows.")
        self.order: Array | None = None
        if (codes[1:] < codes[:-1]).any():
            self.order = codes.argsort(kind="stable")
            codes = codes[self.order]
        self.starts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1], [True]]))
        self.sizes = np.diff(self.starts)

    def sort(self, values: Array) -> Array:
        """Put a value for each row in example order."""
        return values if self.order is None else values[self.order]

    def unsort(self, values: Array) -> Array:
        """Undo `sort`."""
        if self.order is None:
            return values
        out = np.empty_like(values)
        out[self.order] = values
        return out

    def totals(self, values: Floats) -> Floats:
        """Add up sorted values by example, and repeat each total for the example's rows."""
        return np.add.reduceat(values, self.starts[:-1]).repeat(self.sizes)

    def likeliest(self, values: Floats) -> Array:
        """Mark the first row with each example's largest value, given sorted values."""
        marks = np.zeros(len(values), bool)
        marks[likeliest_rows(values, self.starts)] = True
        return marks

    def responses(self, y: Any, sample_weight: Any = None, offset: Any = None) -> Responses:
        """Validate how often each row was chosen; an example's total becomes its weight."""
        n = int(self.starts[-1])
        if np.ndim(y) != 1:
            raise ValueError("y must say how often each row was chosen, with one number a row.")
        counts = self.sort(as_row_weights(y, n, "y") * as_row_weights(sample_weight, n))
        totals = self.totals(counts)
        sizes = self.sizes.repeat(self.sizes)
        targets = np.divide(counts, totals, out=1 / sizes, where=totals > 0)
        weights = np.where(sizes > 1, totals, 0.0)
        if not weights.any():
            raise NoWeight("No example has both a choice and two or more candidates.")
        if (offset := as_offset(offset, n, 1)) is not None:
            offset = self.sort(offset)
        return Responses(targets[:, None], weights, 1, offset, self.starts)

    def arrange(
        self, matrix: Matrix, y: Any, sample_weight: Any = None, offset: Any = None
    ) -> tuple[Matrix, Responses]:
        """Return the matrix and `responses`, both in example order."""
        responses = self.responses(y, sample_weight, offset)
        if self.order is None:
            return matrix, responses
        return matrix.checked().take(self.order), responses  # so that errors name the user's rows


def disjoint_union(*names: Array) -> Array:
    """Join the distinct names of the examples in some blocks or files, which must share none."""
    joined = np.sort(np.concatenate(names))
    for name in joined[1:][joined[1:] == joined[:-1]][:1].tolist():
        raise ValueError(
            f"The example {name!r} has rows in two blocks or files. Give each example a name of "
            "its own, and sort the rows by it."
        )
    return joined


def likeliest_rows(values: Floats, starts: Array) -> Array:
    """Return the first row with the largest value in each group."""
    tops = np.flatnonzero(
        values == np.maximum.reduceat(values, starts[:-1]).repeat(np.diff(starts))
    )
    return tops[tops.searchsorted(starts[:-1])]


def relative_to_chosen(matrix: Matrix, responses: Responses) -> Matrix:
    """Take each example's chosen row from its others, as only their differences matter."""
    assert responses.starts is not None
    chosen = likeliest_rows(responses.outcomes[:, 0], responses.starts)
    return matrix.minus_rows(chosen.repeat(np.diff(responses.starts)))

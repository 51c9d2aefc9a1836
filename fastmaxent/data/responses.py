"""What was observed in each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Array, Floats


@dataclass(frozen=True)
class Responses:
    """The side of a data set that is not features, validated.

    Attributes
    ----------
    outcomes : each row's class as int32, or a (rows, k) array of observed probabilities.
    weights : each row's weight.
    k : the scores of a row: 1 for the binary and candidates shapes, else the number of classes.
    offset : None, or a (rows, k) array that is added to the scores.
    starts : None, or for the candidates shape the row at which each group starts, and the end.
    """

    outcomes: Array
    weights: Floats
    k: int
    offset: Floats | None = None
    starts: Array | None = None

    def targets(self) -> Floats:
        """Return the observed probabilities, with shape (rows, k)."""
        if self.outcomes.ndim == 2:
            return self.outcomes
        return (self.outcomes[:, None] == (np.arange(self.k) if self.k > 1 else 1)).astype(float)

    def class_shares(self) -> Floats:
        """Return `targets` with a column for each class, also where two classes have one score."""
        targets = self.targets()
        return targets if self.k > 1 else np.hstack([1 - targets, targets])

    def likeliest_classes(self) -> Array:
        """Return each row's class, or the one with its largest share."""
        return self.outcomes if self.outcomes.ndim == 1 else self.class_shares().argmax(axis=1)

    def with_offset(self, offset: Floats | None) -> Self:
        """Return the same responses with this offset."""
        return self if offset is self.offset else replace(self, offset=offset)

    def take(self, rows: Array) -> Self:
        """Copy out some rows: for candidates, whole examples in order."""
        starts = None if self.starts is None else np.unique(rows.searchsorted(self.starts))
        offset = None if self.offset is None else self.offset[rows]
        return type(self)(self.outcomes[rows], self.weights[rows], self.k, offset, starts)

    def by_class(self, values: Array) -> Floats:
        """Add up a value for each row by its class, or in shares by its probabilities."""
        if self.outcomes.ndim == 1:
            return np.bincount(self.outcomes, values, max(self.k, 2)).astype(float)
        return np.einsum("i,ik->k", values, self.class_shares())

    @cached_property
    def class_weights(self) -> Floats:
        """The total weight of each class."""
        return self.by_class(self.weights)

    def only(self, classes: Array) -> Self:
        """Keep some of a multinomial's classes. Rows of the others must have no weight."""
        if len(classes) == self.k:
            return self
        if self.outcomes.ndim == 2:
            outcomes = np.ascontiguousarray(self.outcomes[:, classes])
            outcomes[self.weights == 0] = 1 / len(classes)
        else:
            places = np.zeros(self.k, np.int32)
            places[classes] = np.arange(len(classes))
            outcomes = places[self.outcomes]
        offset = None if self.offset is None else np.ascontiguousarray(self.offset[:, classes])
        return replace(self, outcomes=outcomes, k=len(classes), offset=offset)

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

    def by_class(self, values: Array) -> Floats:
        """Add up a value for each row by its class, or in shares by its probabilities."""
        if self.outcomes.ndim == 1:
            return np.bincount(self.outcomes, values, max(self.k, 2)).astype(float)
        shares = self.outcomes if self.k > 1 else np.hstack([1 - self.outcomes, self.outcomes])
        return np.einsum("i,ik->k", values, shares)

    @cached_property
    def class_weights(self) -> Floats:
        """The total weight of each class."""
        return self.by_class(self.weights)

    def only(self, classes: Array) -> Self:
        """Keep some of a multinomial's classes. Rows of the others must have no weight."""
        if self.outcomes.ndim == 2:
            outcomes = np.ascontiguousarray(self.outcomes[:, classes])
            outcomes[self.weights == 0] = 1 / len(classes)
        else:
            places = np.zeros(self.k, np.int32)
            places[classes] = np.arange(len(classes))
            outcomes = places[self.outcomes]
        offset = None if self.offset is None else np.ascontiguousarray(self.offset[:, classes])
        return replace(self, outcomes=outcomes, k=len(classes), offset=offset)

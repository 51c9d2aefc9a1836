"""What solvers see of the data: sums over its rows, wherever those are."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from ..arrays import Array, Floats
from .blocks import Combine, Function, add

if TYPE_CHECKING:
    from .shard import Shard

# What a point remembers of the rows. A shard's is an array: the probabilities minus the targets.
Errors: TypeAlias = Any
Sweep: TypeAlias = Literal["rows", "columns"]


class Sums(ABC):
    """Rows whose loss is Σ cost × cross-entropy, where a row's cost is C times its weight.

    Parameters are one flat vector: the weights in the matrix's order, then any intercepts.

    Attributes
    ----------
    local : a shard in this process with the same parameters; with the same rows too, if there are
        column sweeps.
    sweeps : how a solver may go through the data, changing its weights as it goes.
    all_pairs : whether there is a weight for each feature and class, and a softmax in each row.
    work : the time of a pass, in the units of `Workers`.
    """

    sweeps: tuple[Sweep, ...]
    all_pairs: bool
    intercept: bool
    C: float
    k: int
    n_rows: int
    n_columns: int
    n_weights: int
    total_cost: float
    work: float

    @property
    @abstractmethod
    def local(self) -> "Shard": ...

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.n_weights + self.k * self.intercept

    @property
    def full_size(self) -> int:
        """The number of parameters if all pairs had one, which is what `hessian` works with."""
        return (self.n_columns + self.intercept) * self.k

    @property
    @abstractmethod
    def uniform_loss(self) -> float:
        """The loss of a model that finds all outcomes equally likely."""

    @property
    @abstractmethod
    def magnitudes(self) -> Floats:
        """Each column's largest absolute value."""

    @property
    @abstractmethod
    def observed(self) -> Floats:
        """Σ cost · x · targets: the expectations that the model should match."""

    @abstractmethod
    def table(self, parameters: Array) -> Array:
        """View the weights among the parameters in two dimensions: usually features × outputs."""

    @abstractmethod
    def spread(self, by_column: Array) -> Array:
        """Turn a value for each column into one for each row of `table`."""

    @abstractmethod
    def gram_work(self, m: int) -> float:
        """Estimate the time of m weighted Gram matrices."""

    @abstractmethod
    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        """Combine function(shard, *arguments) over the shards.

        An argument that is `Errors`, or came from `map`, gives each shard its own part.
        """

    @abstractmethod
    def map(self, function: Function, *arguments: Any) -> Any:
        """Keep function(shard, *arguments) beside each shard."""

    @abstractmethod
    def sweep(self, random: np.random.Generator, function: Function, *arguments: Any) -> Any:
        """Add up a function's results on groups of shards drawn at random, one group at a time.

        It is given a list of (shard, *arguments), and should interleave those shards' rows.
        """

    @abstractmethod
    def new_errors(self) -> Errors:
        """Return errors for `evaluate` to fill in."""

    @abstractmethod
    def evaluate(
        self, w: Floats, errors: Errors | None, gradient: Floats | None = None
    ) -> tuple[float, Floats]:
        """Fill in any errors; return the loss and its gradient, perhaps in the given array."""

    @abstractmethod
    def entropy_and_expectations(
        self, errors: Errors, w: Floats | None = None, b: Floats | None = None
    ) -> tuple[float, Floats]:
        """Return Σ cost · (entropy + <errors, offset>) and Σ cost · x · errors.

        The distributions are first moved, to first order, as a step w in all parameters or b in
        the intercepts would move them.
        """

    @abstractmethod
    def hessian(self, errors: Errors) -> Floats:
        """Return the Hessian of the loss at the point with these errors."""

    @abstractmethod
    def hessian_product(self, errors: Errors, v: Floats) -> Floats:
        """Multiply v by the Hessian."""

    @abstractmethod
    def hessian_diagonal(self, errors: Errors) -> Floats:
        """Return Σ cost · x² · p (1 − p).

        That is the Hessian's diagonal, unless a feature is on several candidates of one example.
        """

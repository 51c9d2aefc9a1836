"""The maximum-entropy classifier, on named features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import Tags

from ..arrays import Array
from ..data.labels import encode_hashables
from ..data.threads import Workers
from ..data.validation import as_row_weights
from ..features import Vocabulary
from .base import AtOneC, Training
from .classifier import Classifier


@dataclass(repr=False, eq=False)
class NamedFeatureClassifier(Classifier):
    """A classifier whose rows are dicts or lists of strings."""

    min_count: int = 1
    pairs: str = "all"
    n_bins: int | None = None

    if TYPE_CHECKING:  # not an option, so kept from the dataclass
        vocabulary_: Vocabulary = field(init=False)

    @property
    def features_(self) -> list[Any]:
        """Each column of `coef_`: a name, a (name, category) or a (name, Bucket)."""
        return self.vocabulary_.features()

    def _accuracy(self, X: Any, y: Any, sample_weight: Any) -> float:
        right = [a == b for a, b in zip(self.predict(X).tolist(), y, strict=True)]
        return float(np.average(right, weights=as_row_weights(sample_weight, len(right))))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.dict, tags.input_tags.two_d_array, tags.input_tags.sparse = (
            True,
            False,
            False,
        )
        return tags

    def _prepare(self, workers: Workers, X: Any, y: Any, **data: Any) -> Training:
        if self.pairs not in ("all", "observed"):
            raise ValueError(f"pairs must be 'all' or 'observed', not {self.pairs!r}.")
        vocabulary, rows = Vocabulary.learn(
            X, self.min_count, self.n_bins, data.get("sample_weight")
        )
        observed_only = self.pairs == "observed"
        training = self._training(workers, rows, y, vocabulary.features, observed_only, **data)
        training.attributes["vocabulary_"] = vocabulary
        return training

    def _matrix(self, X: Any) -> Any:
        self._fitted_coef()
        return self.vocabulary_.transform(X)

    def _scorable(self, X: Any) -> Any:
        return self.vocabulary_.scorable(X)

    def _one_row(self, row: Any) -> Any:
        return [row]

    @staticmethod
    def _encode(y: Any) -> tuple[Array, Array]:
        if getattr(y, "ndim", 1) == 2:
            return Classifier._encode(y)
        return encode_hashables(y, "y")

    def _feature_names(self) -> Sequence[Any]:
        return self.features_


@dataclass(repr=False, eq=False)
class MaxEntClassifier(AtOneC, NamedFeatureClassifier):
    """A conditional maximum-entropy model on features with names.

    X is any iterable of rows, and is read once. A row is a list of strings, each of which counts 1,
    or a dict. In a dict a number is that feature's value; anything else, True and None included,
    is a category, and a list is several. Features unseen in training are ignored. Labels are
    anything hashable.

    It takes the options of `LogisticRegression` by keyword, and has its attributes and methods.

    Parameters
    ----------
    min_count : int, default=1
        Drop the features that are in fewer rows than this. Here and for `n_bins`, a row counts once
        if its weight is above zero.
    pairs : {"all", "observed"}, default="all"
        Whether each feature has a weight for every label, or only for those that it was seen with.
        "observed" holds only those weights, and has a score for each label even if there are two.
    n_bins : int, optional
        Replace each numeric feature by indicators of at most this many quantile buckets.

    Attributes
    ----------
    features_ : list
        The feature of each column of `coef_`.

    Examples
    --------
    >>> import fastmaxent as fm
    >>> rows = [{"sky": "sunny", "wind": 3}, {"sky": "rain", "wind": 20}, ["calm"]]
    >>> model = fm.MaxEntClassifier().fit(rows, ["out", "in", "out"])
    >>> model.predict([{"sky": "sunny", "wind": 2, "moon": "full"}]).tolist()
    ['out']
    """

"""From rows of named features to matrices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from ._kernels.encoding import Encoder
from .arrays import Array, Floats
from .data.blocks import Blocks
from .data.validation import SoundRows

NAMED_BLOCKS = (
    "MaxEntClassifier takes blocks only from read_events or read_table. For blocks of numbers, or "
    "a Dask collection, use LogisticRegression."
)


class Bucket(NamedTuple):
    """The values of a numeric feature from `low` up to, but not including, `high`."""

    low: float
    high: float

    def __repr__(self) -> str:
        return f"[{self.low:g}, {self.high:g})"


@dataclass(frozen=True)
class EncodedRows:
    """Rows of named features that are a matrix already, as a file's reader gives them.

    Attributes
    ----------
    matrix : the values.
    features : each column's name, or (name, category).
    numeric : the columns that hold quantities, which `n_bins` may cut into buckets.
    """

    matrix: csr_array
    features: Sequence[Any]
    numeric: Array

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __sizeof__(self) -> int:
        return int(12 * self.matrix.nnz + 100 * len(self.features))

    @classmethod
    def stack(cls, parts: Sequence["EncodedRows"]) -> Self:
        """Put rows one under another, with the features of them all."""
        features = list(dict.fromkeys(chain.from_iterable(part.features for part in parts)))
        vocabulary = Vocabulary.of(features)
        numeric = {part.features[j] for part in parts for j in part.numeric.tolist()}
        matrix = vstack([vocabulary.transform(part) for part in parts], "csr")
        return cls(matrix, features, np.flatnonzero([name in numeric for name in features]))


class Vocabulary:
    """The columns of rows that are dicts or lists of strings.

    A string in a list counts 1 each time, and a number in a dict counts its value. Any other
    value in a dict is a category: the feature is (name, value). Unknown features are ignored.
    """

    def __init__(self) -> None:
        self._names: dict[Hashable, int] = {}
        self._categories: dict[Hashable, dict[Hashable, int]] = {}
        self._edges: dict[int, Floats] = {}  # of the buckets of each numeric column
        self._width = 0  # before any column is cut into buckets

    @classmethod
    def of(cls, features: Sequence[Any]) -> Self:
        """Return the vocabulary whose columns are these names, or pairs of name and category."""
        self = cls()
        self._adopt(features)
        return self

    @classmethod
    def learn(
        cls, rows: Any, min_count: int = 1, n_bins: int | None = None, counted: Any = None
    ) -> tuple[Self, Any]:
        """Read rows once; return their vocabulary and their matrix, in blocks if they are.

        Features in fewer than `min_count` rows are dropped, and numeric ones are cut into at most
        `n_bins` buckets at their quantiles. Both look only at rows where `counted` is not zero.
        """
        if not (isinstance(min_count, Integral) and min_count >= 1):
            raise ValueError(f"min_count must be a positive integer, not {min_count!r}.")
        if n_bins is not None and not (isinstance(n_bins, Integral) and n_bins >= 2):
            raise ValueError(f"n_bins must be None or an integer of 2 or more, not {n_bins!r}.")
        self = cls()
        if isinstance(rows, Blocks):
            if n_bins:
                raise ValueError(
                    "n_bins needs the data in this machine's memory, for its quantiles."
                )
            counts = rows.total(_row_counts, counted, combine=_merged)
            self._adopt([name for name, n in counts.items() if n >= min_count or min_count == 1])
            return self._checked(min_count), rows.map(_transformed, self)
        if isinstance(rows, EncodedRows):
            self._adopt(rows.features)
            X, numeric = rows.matrix, rows.numeric
        else:
            encoder = Encoder(self._names, self._categories, 0, learn=True)
            X, numeric = _encode(encoder, rows).tocsr(), encoder.numeric_columns()
        if not X.shape[0]:
            raise ValueError("X has no rows. A generator can be read only once.")
        self._width = X.shape[1]
        seen = X[np.flatnonzero(counted)] if np.shape(counted) == X.shape[:1] else X
        if min_count > 1 or n_bins:
            seen = seen.tocsc()
            seen.sum_duplicates()
            kept = np.flatnonzero(np.diff(seen.indptr) >= min_count)
            for j in np.intersect1d(numeric, kept) if n_bins else ():
                self._edges[int(j)] = _quantiles(
                    seen.data[seen.indptr[j] : seen.indptr[j + 1]], n_bins or 0
                )
            if len(kept) < self._width:
                X = X[:, kept]
                self._keep(kept)
        return self._checked(min_count), self._cut(X)

    def _checked(self, min_count: int) -> Self:
        if not self._width:
            raise ValueError(f"No feature is in min_count={min_count} or more rows of X.")
        return self

    @classmethod
    def from_state(cls, state: dict[str, Any], n_features: int) -> Self:
        """Undo `state`, and check that the result has `n_features` columns."""
        self = cls()
        parts = [state["names"], *state["categories"].values()]
        self._names, *values = (dict(zip(keys, at.tolist(), strict=True)) for keys, at in parts)
        self._categories = dict(zip(state["categories"], values, strict=True))
        self._edges, self._width = state["edges"], len(self._names) + sum(map(len, values))
        columns = np.concatenate([at for _, at in parts], dtype=np.int64)
        if not np.array_equal(np.sort(columns), np.arange(self._width)) or n_features != (
            self._width + sum(map(len, self._edges.values()))
        ):
            raise ValueError("the vocabulary does not match the weights")
        return self

    def state(self) -> dict[str, Any]:
        """Return what a model file holds: keys and their columns, and the buckets' edges."""

        def lists(columns: dict[Hashable, int]) -> list[Any]:
            return [list(columns), np.fromiter(columns.values(), np.int32)]

        categories = {name: lists(values) for name, values in self._categories.items()}
        return {"names": lists(self._names), "categories": categories, "edges": self._edges}

    def transform(self, rows: Iterable[Any] | EncodedRows) -> csr_array:
        """Return the matrix of some rows."""
        return self.scorable(rows).tocsr()

    def scorable(self, rows: Iterable[Any] | EncodedRows) -> csr_array | SoundRows:
        """As `transform`, in whichever form is quickest to make and to score."""
        if isinstance(rows, EncodedRows):
            return self._cut(self._renumbered(rows))
        X = _encode(Encoder(self._names, self._categories, self._width, False), rows)
        return self._cut(X.tocsr()) if self._edges else X

    def features(self) -> list[Hashable]:
        """List each column's feature: a name, a (name, category) or a (name, Bucket)."""
        whole: list[Hashable] = [None] * self._width
        for name, column in self._names.items():
            whole[column] = name
        for name, values in self._categories.items():
            for value, column in values.items():
                whole[column] = name, value
        features: list[Hashable] = []
        for column, feature in enumerate(whole):
            if column in self._edges:
                edges = [-np.inf, *self._edges[column].tolist(), np.inf]
                features += [(feature, bucket) for bucket in map(Bucket, edges, edges[1:])]
            else:
                features.append(feature)
        return features

    def _adopt(self, features: Sequence[Any]) -> None:
        self._width = len(features)
        for column, feature in enumerate(features):
            if type(feature) is tuple:
                self._categories.setdefault(feature[0], {})[feature[1]] = column
            else:
                self._names[feature] = column

    def _renumbered(self, rows: EncodedRows) -> csr_array:
        """Move the entries to this vocabulary's columns, and drop those that have none."""
        places = np.fromiter(map(self._names.get, rows.features, repeat(-1)), np.int32)
        for j in np.flatnonzero(places < 0).tolist():
            if type(feature := rows.features[j]) is tuple:
                places[j] = self._categories.get(feature[0], {}).get(feature[1], -1)
        X = rows.matrix
        indices = places[X.indices]
        kept = np.flatnonzero(indices >= 0)
        starts = kept.searchsorted(X.indptr).astype(X.indptr.dtype)
        return csr_array((X.data[kept], indices[kept], starts), (len(rows), self._width))

    def _keep(self, columns: Array) -> None:
        place = dict(zip(columns.tolist(), range(len(columns)), strict=True))

        def renumbered(mapping: dict[Hashable, int]) -> dict[Hashable, int]:
            return {key: place[column] for key, column in mapping.items() if column in place}

        self._names, self._width = renumbered(self._names), len(columns)
        categories = {name: renumbered(values) for name, values in self._categories.items()}
        self._categories = {name: values for name, values in categories.items() if values}
        self._edges = {place[column]: edges for column, edges in self._edges.items()}

    def _cut(self, X: csr_array) -> csr_array:
        """Replace each number of a bucketed column by a 1 in its bucket's column."""
        if not self._edges:
            return X
        widths = np.ones(self._width, np.intp)
        widths[list(self._edges)] += [len(edges) for edges in self._edges.values()]
        indices, data = (widths.cumsum() - widths)[X.indices], X.data.copy()
        order = X.indices.argsort()
        bounds = X.indices[order].searchsorted([[column, column + 1] for column in self._edges])
        for (first, last), edges in zip(bounds, self._edges.values(), strict=True):
            entries = order[first:last]
            indices[entries] += edges.searchsorted(data[entries], side="right")
            data[entries] = 1
        return csr_array((data, indices, X.indptr), (X.shape[0], int(widths.sum())))


def _row_counts(rows: EncodedRows, counted: Any) -> Counter[Any]:
    if not isinstance(rows, EncodedRows):
        raise ValueError(NAMED_BLOCKS)
    seen = (rows.matrix[np.flatnonzero(counted)] if np.ndim(counted) else rows.matrix).tocsc()
    seen.sum_duplicates()
    return Counter(dict(zip(rows.features, np.diff(seen.indptr).tolist(), strict=True)))


def _merged(counts: Counter[Any], more: Counter[Any]) -> Counter[Any]:
    counts.update(more)
    return counts


def _transformed(rows: EncodedRows, vocabulary: Vocabulary) -> csr_array:
    return vocabulary.transform(rows)


def _encode(encoder: Encoder, rows: Any) -> SoundRows:
    if isinstance(rows, Mapping | str) or not isinstance(rows, Iterable):
        raise ValueError(f"X must be an iterable of rows, not a {type(rows).__name__}. Try [X].")
    if hasattr(type(rows), "to_delayed"):
        raise ValueError(NAMED_BLOCKS)
    if hasattr(rows, "columns") and hasattr(rows, "to_dict"):
        rows = rows.to_dict("records")
    return SoundRows(*encoder.encode(rows), encoder.n_columns)


def _quantiles(values: Floats, n_bins: int) -> Floats:
    """Return cuts that share out the values evenly, and leave no bucket empty."""
    ordered = np.sort(values)
    cuts = ordered[np.arange(1, n_bins) * len(ordered) // n_bins]
    # A value that fills the lowest quantile is cut from above, since nothing lies under it.
    above_least = ordered[min(ordered.searchsorted(ordered[0], side="right"), len(ordered) - 1)]
    cuts = np.unique(np.maximum(cuts, above_least))
    return cuts[cuts > ordered[0]]

"""A training file and the estimator that suits it."""

from argparse import Namespace
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

import fastmaxent

from ..arrays import Array
from ..data.labels import encode_hashables
from ..features import EncodedRows, Vocabulary
from ..solvers.driver import Callback
from .output import note, shows_bars
from .reading import Encoding, training_data

# A file whose columns outnumber this and its entries has more unused weights than data.
_WIDE = 2**16


class Task:
    """DATA, read once, to be fitted with the command's options."""

    def __init__(self, args: Namespace) -> None:
        self._args, self.data = args, training_data(args)
        self._named, self._grouped = (
            isinstance(self.data.X, EncodedRows),
            self.data.groups is not None,
        )
        self._X, self._columns = self.data.X, None
        n_rows, self._width = (self._X.matrix if self._named else self._X).shape
        note(
            args,
            f"Read {n_rows:,} rows and {self._width:,} features as {self.data.layout['format']}.",
        )
        if self._named:
            _check_shared(np.asarray(self.data.y))
        else:
            if args.pairs or args.bins:
                raise ValueError("--pairs and --bins are for event files and tables, not SVMlight.")
            if args.min_count > 1 or self._width > max(_WIDE, self._X.nnz):
                self._X, self._columns = _common_columns(self._X, args.min_count)
        if self._grouped and args.balanced:
            raise ValueError("--balanced needs classes, but a file with qid has candidates.")
        if self._grouped:
            check_counts(self.data.y)
        name = "MaxEntClassifier" if self._named else "LogisticRegression"
        self._name = "CandidateModel" if self._grouped else name
        self._estimator = getattr(fastmaxent, self._name)  # imported now, and not in a timed fit

    def fit(self, callback: Callback | None = None, **options: Any) -> Any:
        """Return a fitted estimator; a cross-validated one if the options include `cv`."""
        args = self._args
        options |= {"l1_ratio": args.l1_ratio, "tol": args.tol, "max_iter": args.max_iter}
        options |= {"n_threads": args.threads, "random_state": args.seed}
        groups = {"groups": self.data.groups} if self._grouped else {}
        if not self._grouped:
            options["fit_intercept"] = not args.no_intercept
            options["class_weight"] = "balanced" if args.balanced else None
        if self._named:
            options |= {
                "min_count": args.min_count,
                "pairs": args.pairs or "all",
                "n_bins": args.bins,
            }
        estimator = getattr(fastmaxent, self._name + "CV") if "cv" in options else self._estimator
        model = estimator(**options, verbose=int(shows_bars(args)))
        model.fit(self._X, self.data.y, **groups, callback=callback)
        if self._columns is not None:
            model.coef_, model.n_features_in_ = self.widened(model._coef), self._width
        model.layout_ = self.data.layout
        return model.set_params(verbose=0, n_threads=None)  # they suit only this run

    def widened(self, coef: Any) -> Any:
        """Give fitted weights a column for each of the file's."""
        if self._columns is None:
            return coef
        coef, starts = csc_array(coef), np.zeros(self._width + 1, np.int32)
        starts[self._columns + 1] = np.diff(coef.indptr)
        starts.cumsum(out=starts)
        return csc_array((coef.data, coef.indices, starts), (coef.shape[0], self._width))

    def encoding(self) -> Encoding:
        """Return the encoding that a fitted model will have."""
        args = self._args
        vocabulary = (
            Vocabulary.learn(self._X, args.min_count, args.bins)[0] if self._named else None
        )
        return Encoding(self.data.layout, vocabulary, self._width, self._grouped)

    def classes(self) -> Array | None:
        """Return the classes that a fitted model will have; None for candidates."""
        return None if self._grouped else encode_hashables(np.asarray(self.data.y), "y")[0]


def check_counts(y: Any) -> None:
    """Refuse the labels of a file with qid unless they can be counts."""
    if y.dtype == object or y.min() < 0:
        raise ValueError(
            "with qid, a row's label is how often it was chosen: 1 or 0, or a count. Negative "
            "numbers and text are not allowed. For classes, remove the qids."
        )


def _check_shared(y: Array) -> None:
    """Refuse names or quantities as labels, which would make a model of rows × features."""
    if (n_labels := len(set(y.tolist()))) > max(100, len(y) / 2):
        raise ValueError(
            f"there are {n_labels:,} different labels in {len(y):,} rows, so they are not classes."
        )


def _common_columns(X: csr_array, min_count: int) -> tuple[csr_array, Array]:
    """Keep the columns that are in enough rows, in memory that does not depend on X's width."""
    used, places, counts = np.unique(X.indices, return_inverse=True, return_counts=True)
    kept = np.flatnonzero(counts >= min_count)
    if not len(kept):
        raise ValueError(f"no feature is in --min-count {min_count} or more rows.")
    narrow = csr_array((X.data, places.astype(X.indices.dtype), X.indptr), (X.shape[0], len(used)))
    return narrow[:, kept], used[kept]

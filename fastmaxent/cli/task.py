"""A training file and the estimator that suits it."""

from argparse import Namespace
from contextlib import ExitStack
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

import fastmaxent

from ..arrays import Array
from ..data.blocks import Blocks, each, total
from ..data.labels import encode_hashables
from ..features import EncodedRows, Vocabulary
from ..solvers.driver import Callback
from .output import note, shows_bars
from .reading import Encoding, training_data

# A file whose columns outnumber this and its entries has more unused weights than data.
_WIDE = 2**16


class Task(ExitStack):
    """DATA, read once, to be fitted with the command's options within the `with` block."""

    def __init__(self, args: Namespace) -> None:
        super().__init__()
        self._args = args
        self._start: tuple[Any, Any] | None = None
        with ExitStack() as stack:
            self.data = training_data(args, stack)
            self._prepare(args)
            self.push(stack.pop_all())

    def _prepare(self, args: Namespace) -> None:
        layout, self._X, self._columns = self.data.layout, self.data.X, None
        self._named, self._grouped = layout["format"] != "svmlight", self.data.groups is not None
        n_rows, n_entries = total(self._X, _sizes)
        self._width = 0 if self._named else layout["n_features"]
        features = "" if self._named else f" and {self._width:,} features"
        blocks = f", in blocks ({len(self._X):,})" if isinstance(self._X, Blocks) else ""
        note(args, f"Read {n_rows:,} rows{features} as {layout['format']}{blocks}.")
        if self._named:
            _check_shared(self._labels(), n_rows)
        else:
            if args.pairs or args.bins:
                raise ValueError("--pairs and --bins are for event files and tables, not SVMlight.")
            if args.min_count > 1 or self._width > max(_WIDE, n_entries):
                self._X, self._columns = _common_columns(self._X, args.min_count)
        if self._grouped and args.balanced:
            raise ValueError("--balanced needs classes, but a file with qid has candidates.")
        if self._grouped:
            total(self.data.y, check_counts)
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
        if self._start is not None:
            (model.coef_, model.intercept_), model.warm_start = self._start, True
        model.fit(self._X, self.data.y, **groups, callback=callback)
        return self.finished(model)

    def finished(self, model: Any) -> Any:
        """Make a fitted estimator ready to save."""
        if self._columns is not None:
            model.coef_, model.n_features_in_ = self.widened(model._coef), self._width
        model.layout_ = self.data.layout
        if self._start is not None:
            model.warm_start = False
        return model.set_params(verbose=0, n_threads=None)  # they suit only this run

    def start_from(self, model: Any, name: str) -> None:
        """Have `fit` start from a model's weights. Features that it lacks start at zero."""
        kind = type(model).__name__.removesuffix("CV")
        if kind != self._name:
            raise ValueError(f"{name} holds a {kind}, but DATA is for a {self._name}.")
        if not self._grouped and model.classes_.tolist() != np.asarray(self.classes()).tolist():
            raise ValueError(f"{name} has other classes than DATA, so it is no start.")
        if (vocabulary := self.encoding().vocabulary) is not None:
            known = {feature: j for j, feature in enumerate(model.features_)}
            places = np.array([known.get(feature, -1) for feature in vocabulary.features()])
        else:
            first = self.data.layout["first_index"]
            places = np.arange(self._width) if self._columns is None else self._columns
            places = places + first - getattr(model, "layout_", {}).get("first_index", first)
        old = model._model()
        kept = np.flatnonzero((places >= 0) & (places < old.n_features))
        shape = old.n_features, len(places)
        self._start = (
            old.coef @ csc_array((np.ones(len(kept)), (places[kept], kept)), shape),
            old.intercept,
        )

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
        return None if self._grouped else encode_hashables(self._labels(), "y")[0]

    def _labels(self) -> set[Any]:
        return total(self.data.y, _distinct, combine=set.union)


def _sizes(X: Any) -> tuple[int, int]:
    matrix = X.matrix if isinstance(X, EncodedRows) else X
    return matrix.shape[0], matrix.nnz


def _distinct(y: Array) -> set[Any]:
    return set(y.tolist())


def check_counts(y: Any) -> None:
    """Refuse the labels of a file with qid unless they can be counts."""
    if y.dtype == object or y.min() < 0:
        raise ValueError(
            "with qid, a row's label is how often it was chosen: 1 or 0, or a count. Negative "
            "numbers and text are not allowed. For classes, remove the qids."
        )


def _check_shared(labels: set[Any], n_rows: int) -> None:
    """Refuse names or quantities as labels, which would make a model of rows × features."""
    if len(labels) > max(100, n_rows / 2):
        raise ValueError(
            f"there are {len(labels):,} different labels in {n_rows:,} rows, so they are not "
            "classes."
        )


def _common_columns(X: Any, min_count: int) -> tuple[Any, Array]:
    """Keep the columns that are in enough rows, in memory that does not depend on X's width."""
    counts = total(X, _column_counts)
    kept = counts.indices[counts.data >= min_count]
    if not len(kept):
        raise ValueError(f"no feature is in --min-count {min_count} or more rows.")
    return each(X, _narrowed, kept), kept


def _column_counts(X: csr_array) -> csr_array:
    used, counts = np.unique(X.indices, return_counts=True)
    return csr_array((counts, used, [0, len(used)]), (1, X.shape[1]))


def _narrowed(X: csr_array, kept: Array) -> csr_array:
    places = kept.searchsorted(X.indices).clip(max=len(kept) - 1).astype(X.indices.dtype)
    entries = np.flatnonzero(kept[places] == X.indices)
    starts = entries.searchsorted(X.indptr).astype(X.indptr.dtype)
    return csr_array((X.data[entries], places[entries], starts), (X.shape[0], len(kept)))

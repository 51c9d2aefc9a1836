"""Choosing a file's reader: from its name and text to train, and from the model to predict."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from tqdm import tqdm

from ..data.machine import memory
from ..extras import require
from ..features import Vocabulary
from ..io.dataset import Dataset
from ..io.events import EventReader
from ..io.pieces import Files, Reader
from ..io.source import Source
from ..io.svmlight import MAX_INDEX, SvmlightReader
from ..io.tables import TableReader
from .output import note, shows_bars

_SECONDS_TO_CONNECT = 10
_SUFFIXES = {
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "svmlight"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    ".events": "events",
    ".parquet": "parquet",
}
_TABLE_OPTIONS = "label", "decimal", "categorical", "ignore"
_OPTIONS = {
    "svmlight": ("first_index", "max_index"),
    "events": ("values",),
    "csv": _TABLE_OPTIONS,
    "parquet": _TABLE_OPTIONS,
}


def training_data(args: Namespace, stack: ExitStack) -> Dataset:
    """Read all of DATA. The stack keeps any connection to a cluster open."""
    if args.scheduler is None:
        reader = partial(_training_reader, args, shows_bars(args))
        budget = memory() if args.memory is None else args.memory
        return Files(args.data, reader, args.skip_lines).read(budget, args.scratch)
    require("distributed", "dask")
    from distributed import Client

    try:
        client = stack.enter_context(Client(args.scheduler, timeout=_SECONDS_TO_CONNECT))
    except ValueError:
        raise ValueError(f"--scheduler {args.scheduler} is not like tcp://host:8786.") from None
    if not client.nthreads():
        note(args, f"Waiting for a worker to join {args.scheduler}.")
    reader = partial(_training_reader, args, False)
    return Files(args.data, reader, args.skip_lines).read(args.memory, args.scratch, client)


def _training_reader(args: Namespace, bar: bool, source: Source) -> Reader:
    _watch(source, bar)
    kind = args.format or _SUFFIXES.get(source.suffix) or _guess_format(source, args)
    options = _given_options(args, kind, source)
    if kind in ("csv", "parquet") and not args.label:
        raise source.error("name the column to predict with --label.")
    return _reader(source, kind, options, True, args)


@dataclass(frozen=True)
class Encoding:
    """How a file's rows become the columns that a model was trained on."""

    layout: dict[str, Any]
    vocabulary: Vocabulary | None
    n_features: int
    grouped: bool

    @classmethod
    def of(cls, model: Any) -> Self:
        """Return a fitted estimator's. One fitted in Python has no layout, so that is inferred."""
        layout, vocabulary = getattr(model, "layout_", None), getattr(model, "vocabulary_", None)
        width = model.n_features_in_
        if vocabulary is None and hasattr(model, "feature_names_in_"):
            vocabulary = Vocabulary.of(model.feature_names_in_.tolist())
            layout = layout or {"format": "csv"}
        layout = layout or {"format": "svmlight" if vocabulary is None else "events"}
        return cls(layout, vocabulary, width, not hasattr(model, "classes_"))

    def batches(self, path: str, args: Namespace, labelled: bool | None) -> Iterator[Dataset]:
        """Yield a file's rows as matrices. `labelled` is None if any labels are not needed."""
        with Source(path, args.skip_lines) as source:
            _watch(source, shows_bars(args))
            kind = args.format or _SUFFIXES.get(source.suffix) or self.layout["format"]
            if (kind == "svmlight") != (self.vocabulary is None):
                raise source.error(
                    f"the file is read as {kind}, but the model is for {self.layout['format']}. "
                    "If the file's name misleads, give --format."
                )
            options = self._options(kind, _given_options(args, kind, source), source, labelled)
            reader, empty = _reader(source, kind, options, labelled is not False, args), True
            for batch in reader.batches():
                if self.grouped and batch.groups is None:
                    raise source.error("the model chooses among candidates, so rows need a qid.")
                X = self._matrix(batch.X, source)
                if empty and not X.nnz:
                    message = (
                        "the first rows have none of the model's features. Is it the right file?"
                    )
                    warnings.warn(str(source.error(message)), stacklevel=1)
                yield replace(batch, X=X)
                empty = False
            if empty and labelled:
                raise source.error("the file has no rows.")

    def _options(
        self, kind: str, given: dict[str, Any], source: Source, labelled: bool | None
    ) -> dict[str, Any]:
        options = {key: self.layout[key] for key in _OPTIONS[kind] if key in self.layout} | given
        if self.vocabulary is None:
            if "first_index" not in options:
                raise source.error("the model was fitted in Python, so give --first-index 0 or 1.")
            return {"max_index": max(MAX_INDEX, self.n_features)} | options
        if kind == "events":
            return options
        if labelled and not options.get("label"):
            raise source.error("name the column of true labels with --label.")
        state = self.vocabulary.state()
        return options | {
            "label": options["label"] if labelled else None,
            "numeric": self.layout.get("numeric", state["names"][0]),
            "categorical": self.layout.get("categorical", list(state["categories"])),
            "ignore": (),
        }

    def _matrix(self, X: Any, source: Source) -> Any:
        if self.vocabulary is not None:
            return self.vocabulary.transform(X)
        if X.shape[1] > self.n_features:
            message = "indices past the model's last have no weight, and are ignored."
            warnings.warn(str(source.error(message)), stacklevel=1)
        X.resize((X.shape[0], self.n_features))
        return X


def _watch(source: Source, bar: bool) -> None:
    if bar:
        shown = tqdm(desc="read", unit="B", unit_scale=True, leave=False, delay=0.5)
        source.on_read = source.enter_context(shown).update


def _guess_format(source: Source, args: Namespace) -> str:
    """Call a file SVMlight if most of its first lines go on with index: or qid: after the label."""
    if args.label:
        return "csv"
    lines = [line.split(None, 2) for line in source.head().splitlines()[:1000]]
    if 2 * sum(bool(re.search(rb"\w[,;]", words[0])) for words in lines if words) > len(lines):
        raise source.error(
            "commas or semicolons seem to separate the fields. For a table, name the column to "
            "predict with --label; otherwise use spaces, or give --format."
        )
    seconds = [words[1] for words in lines if len(words) > 1 and not words[0].startswith(b"#")]
    indexed = sum(bool(re.match(rb"(\d+|qid):", word)) for word in seconds)
    return "svmlight" if 2 * indexed > len(seconds) and not args.values else "events"


def _given_options(args: Namespace, kind: str, source: Source) -> dict[str, Any]:
    names = {name for options in _OPTIONS.values() for name in options}
    given = {
        name: value for name, value in vars(args).items() if name in names and value is not None
    }
    for name in given.keys() - set(_OPTIONS[kind]):
        raise source.error(f"--{name.replace('_', '-')} does not apply to a file read as {kind}.")
    return given


def _reader(
    source: Source, kind: str, options: dict[str, Any], labelled: bool, args: Namespace
) -> SvmlightReader | EventReader | TableReader:
    if kind in ("csv", "parquet"):
        return TableReader(source, parquet=kind == "parquet", **options)
    reader = SvmlightReader if kind == "svmlight" else EventReader
    return reader(source, labelled=labelled, n_threads=args.threads, **options)

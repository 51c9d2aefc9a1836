"""Making pieces that were read apart agree, as if they had been one file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..data.groups import disjoint_union
from ..features import EncodedRows
from .dataset import Dataset
from .source import FileError


class Outline(NamedTuple):
    """All but the rows of a piece."""

    name: str
    layout: dict[str, Any]
    label_type: np.dtype
    grouped: bool
    notes: list[str]


@dataclass(frozen=True)
class Piece:
    """Some rows of the named file, and any warnings about them."""

    name: str
    data: Dataset
    notes: list[str]

    @property
    def n_bytes(self) -> int:
        """The memory that the rows take. A feature's name is counted as 100 bytes."""
        X, named = self.data.X, isinstance(self.data.X, EncodedRows)
        matrix = X.matrix if named else X
        return int(12 * matrix.nnz + 20 * matrix.shape[0] + 100 * named * matrix.shape[1])

    def __sizeof__(self) -> int:
        return self.n_bytes

    def outline(self) -> Outline:
        """Describe the piece."""
        data = self.data
        return Outline(
            self.name, data.layout, np.asarray(data.y).dtype, data.groups is not None, self.notes
        )

    def rows(self, first: int, last: int) -> "Piece":
        """Copy out some rows. The warnings go with the first."""
        X, y, groups = self.data.X, np.asarray(self.data.y), self.data.groups
        X = replace(X, matrix=X.matrix[first:last]) if isinstance(X, EncodedRows) else X[first:last]
        groups = None if groups is None else groups[first:last].copy()
        data = Dataset(X, y[first:last].copy(), groups, self.data.layout)
        return Piece(self.name, data, [] if first else self.notes)

    def runs_into(self, other: "Piece") -> bool:
        """Tell whether the last qid goes on in the piece that follows."""
        ours, theirs = self.data.groups, other.data.groups
        return (
            not (ours is None or theirs is None)
            and ours[-1] == theirs[0]
            and self.name == other.name
        )


def agreed(outlines: Sequence[Outline], n_features: int | None = None) -> Outline:
    """Return the outline that holds all of these, or say why there is none."""
    one = outlines[0]
    for other in outlines[1:]:
        if difference := _difference(one, other):
            places = (
                f"{one.name} and {other.name}" if one.name != other.name else f"parts of {one.name}"
            )
            raise FileError(f"{places} differ: {difference}")
    layout = dict(one.layout)
    if layout["format"] == "svmlight":
        layout["first_index"] = first = min(each.layout["first_index"] for each in outlines)
        end = max(each.layout["first_index"] + each.layout["n_features"] for each in outlines)
        layout["n_features"] = end - first if n_features is None else n_features
        if end - first > layout["n_features"]:
            raise FileError(
                f"The index {end - 1} is past the last of n_features={n_features} columns."
            )
    label_type = np.result_type(*{each.label_type for each in outlines})
    return one._replace(layout=layout, label_type=label_type)


def _difference(one: Outline, other: Outline) -> str | None:
    kinds = {each.layout["format"] for each in (one, other)}
    if len(kinds) > 1 and kinds != {"csv", "parquet"}:
        return f"they are read as {' and '.join(sorted(kinds))}. All must be in one format."
    if one.grouped != other.grouped:
        return "either every row must have a qid, or none."
    if (one.label_type.kind == "O") != (other.label_type.kind == "O"):
        return "the labels of one are numbers, and those of the other are text."
    numeric, categorical = (
        set(one.layout.get(kind, ())) ^ set(other.layout.get(kind, ()))
        for kind in ("numeric", "categorical")
    )
    for column in sorted(numeric ^ categorical):
        return f"only one has the column {column!r}."
    for column in sorted(numeric):
        return f"{column!r} holds numbers in only one. Correct it, or use categorical={column!r}."
    return None


def conformed(piece: Piece, outline: Outline) -> Dataset:
    """Give a piece the agreed columns and type of label."""
    X, y = piece.data.X, np.asarray(piece.data.y, outline.label_type)
    if not isinstance(X, EncodedRows):
        shift = piece.data.layout["first_index"] - outline.layout["first_index"]
        arrays = X.data, X.indices + shift if shift else X.indices, X.indptr
        X = csr_array(arrays, (X.shape[0], outline.layout["n_features"]))
    return Dataset(X, y, piece.data.groups, outline.layout)


def joined(pieces: Sequence[Piece], outline: Outline) -> Piece:
    """Put pieces one under another, in memory."""
    parts = [conformed(piece, outline) for piece in pieces]
    notes = [note for piece in pieces for note in piece.notes]
    if len(parts) == 1:
        return Piece(outline.name, parts[0], notes)
    matrices, groups = [part.X for part in parts], None
    X = (
        EncodedRows.stack(matrices)
        if isinstance(matrices[0], EncodedRows)
        else vstack(matrices, "csr")
    )
    if outline.grouped:
        by_file = [
            np.concatenate([np.asarray(piece.data.groups) for piece in run])
            for _, run in groupby(pieces, lambda piece: piece.name)
        ]
        disjoint_union(*map(np.unique, by_file))
        groups = np.concatenate(by_file)
    y = np.concatenate([np.asarray(part.y) for part in parts])
    return Piece(outline.name, Dataset(X, y, groups, outline.layout), notes)

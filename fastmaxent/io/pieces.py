"""Reading one file or many: into memory, onto disk past a budget, or on a cluster's workers."""

import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from glob import glob
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..data.blocks import Blocks
from ..data.disk import OnDisk
from .dataset import Dataset
from .joining import Outline, Piece, agreed, conformed, joined
from .source import FileError, FilePath, Source

Paths: TypeAlias = FilePath | Iterable[FilePath]

_LEAST_BUDGET = 2**16


class Reader(Protocol):
    """The reader of one source in some format."""

    def pieces(self, size: float) -> Iterator[Dataset]:
        """Yield the rows in pieces of about that many bytes, each read as a whole file would be."""


def as_bytes(size: float | str) -> float:
    """Read a number of bytes, or text such as "500M" or "2 GiB". Each unit is 1,024 of the last."""
    match = re.fullmatch(r"([0-9.e+]+|inf) *(?:([kmgt])i?)?b?", str(size).strip().lower())
    try:
        n_bytes = float(match[1]) * 1024 ** " kmgt".index(match[2] or " ") if match else 0
    except ValueError:
        n_bytes = 0
    if n_bytes < _LEAST_BUDGET:
        raise ValueError(f"memory must be a size such as '500M' or '4G', from 64K; not {size!r}.")
    return n_bytes


def expanded(patterns: Sequence[str]) -> list[str]:
    """List the files that paths and glob patterns name. A pattern's are sorted."""
    paths: list[str] = []
    for pattern in patterns:
        literal = os.path.exists(pattern) or not re.search(r"[*?[]", pattern)
        found = (
            [pattern] if literal else sorted(filter(os.path.isfile, glob(pattern, recursive=True)))
        )
        if not found:
            raise FileError(f"{pattern}: no file matches.")
        paths += found
    return paths


@dataclass(frozen=True)
class Files:
    """Some files, and how to read each. `n_features` fixes the width of numbered columns."""

    paths: Paths
    reader: Callable[[Source], Reader]
    skip_lines: int = 0
    n_features: int | None = None

    def read(
        self, memory: float | str | None = None, scratch: FilePath | None = None, client: Any = None
    ) -> Dataset:
        """Return all of the rows, in blocks if they are past the budget or there is a client."""
        paths = [self.paths] if isinstance(self.paths, str | os.PathLike) else self.paths
        patterns = [os.fspath(path) for path in paths]
        if not patterns:
            raise ValueError("No file was named.")
        budget = np.inf if memory is None else as_bytes(memory)
        if scratch is not None and not os.path.isdir(scratch):
            raise ValueError(f"scratch must be a folder, and {os.fspath(scratch)} is not.")
        if client is not None:
            if memory is not None or scratch is not None:
                raise ValueError("A cluster's workers hold the rows, so give no memory or scratch.")
            return self._from_blocks(self._on_cluster(client, patterns), patterns)
        # A fit takes about as much memory again as its data, and so does joining pieces.
        pieces = chain.from_iterable(self._pieces(budget / 4, p) for p in expanded(patterns))
        held: deque[Piece] = deque()
        for piece in pieces:
            held.append(piece)
            del piece
            if sum(map(attrgetter("n_bytes"), held)) > budget / 2:
                every = chain((held.popleft() for _ in range(len(held))), pieces)
                return self._from_blocks(OnDisk(_blocks(every, budget / 16), scratch), patterns)
        return joined(held, self._agreed([piece.outline() for piece in held], patterns)).data

    def _pieces(self, size: float, path: str) -> Iterator[Piece]:
        with Source(path, self.skip_lines) as source:
            notes: list[str] = []
            source.warn = notes.append
            for data in self.reader(source).pieces(size):
                yield Piece(source.name, data, notes.copy())
                notes.clear()
                del data

    def _on_cluster(self, client: Any, patterns: list[str]) -> Blocks:
        from ..data.cluster import OnCluster, talking_to_dask

        if "-" in patterns:
            raise ValueError("A cluster's workers cannot read standard input. Give a file.")
        with talking_to_dask():
            paths = client.submit(
                expanded, list(map(os.path.abspath, patterns)), pure=False
            ).result()
        read = partial(_whole_file, Files((), self.reader, self.skip_lines))
        return OnCluster(client, client.map(read, paths, key="fastmaxent-read", pure=False))

    def _from_blocks(self, pieces: Blocks, patterns: list[str]) -> Dataset:
        outline = self._agreed(pieces.gather(Piece.outline), patterns)
        data = pieces.map(conformed, outline)
        X, y, groups = (data.map(attrgetter(name)) for name in ("X", "y", "groups"))
        return Dataset(X, y, groups if outline.grouped else None, outline.layout)

    def _agreed(self, outlines: list[Outline], patterns: list[str]) -> Outline:
        if not outlines:
            names = ", ".join(patterns).replace("-", "standard input", patterns == ["-"])
            raise FileError(f"{names}: the file has no rows.")
        for note in chain.from_iterable(outline.notes for outline in outlines):
            warnings.warn(note, stacklevel=4)
        return agreed(outlines, self.n_features)


def _whole_file(files: Files, path: str) -> Piece | None:
    return next(iter(list(files._pieces(np.inf, path))), None)


def _blocks(pieces: Iterable[Piece], size: float) -> Iterator[Piece]:
    """Cut pieces into blocks whose passes take about `size` bytes, and that split no qid's run."""
    pending = None
    for part in chain.from_iterable(map(partial(_slices, size), pieces)):
        if pending is not None and pending.runs_into(part):
            both = [pending, part]
            part = joined(both, agreed([piece.outline() for piece in both]))
        elif pending is not None:
            yield pending
        pending = part
    if pending is not None:
        yield pending


def _slices(size: float, piece: Piece) -> Iterator[Piece]:
    y, groups = np.asarray(piece.data.y), piece.data.groups
    n_outputs = 1 if groups is not None else len(set(y[:: 1 + len(y) // 10_000].tolist()))
    n = int((piece.n_bytes + 8 * (4 + 2 * n_outputs) * len(y)) / size) + 1
    cuts = np.arange(n + 1) * len(y) // n
    if groups is not None:
        changes = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        cuts = changes[changes.searchsorted(cuts)]
    return (piece.rows(first, last) for first, last in pairwise(np.unique(cuts).tolist()))

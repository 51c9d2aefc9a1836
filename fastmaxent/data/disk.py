"""Blocks whose arrays are in a scratch file, and are mapped into memory only while in use."""

import mmap
import os
import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import islice
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np

from ..arrays import Array
from .blocks import Blocks, Function, Held, call
from .threads import Workers

_LEAST_MAPPED = 4096  # bytes; a smaller array is held in memory
# Read a mapping from start to end as it is made, since its rows may be visited in any order.
_AT_ONCE = {"flags": mmap.MAP_SHARED | mmap.MAP_POPULATE} if hasattr(mmap, "MAP_POPULATE") else {}


class _Extent(NamedTuple):
    """Where an array lies in a scratch file."""

    scratch: "_Scratch"
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def open(self) -> Array:
        skip = self.offset % mmap.ALLOCATIONGRANULARITY
        size = skip + int(np.prod(self.shape)) * self.dtype.itemsize
        mapping = _Mapping(self.scratch.file.fileno(), size, offset=self.offset - skip, **_AT_ONCE)
        array = np.ndarray(self.shape, self.dtype, mapping, skip)
        mapping.extent, mapping.address = self, array.ctypes.data
        return array


class _Mapping(mmap.mmap):
    extent: _Extent
    address: int


class _Scratch:
    """A file with no name, which the system removes however the process ends."""

    def __init__(self, folder: str) -> None:
        self.folder, self._lock = folder, Lock()
        self.file = TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        finalize(self, self.file.close)

    def write(self, array: Array) -> _Extent:
        # Written, not mapped, since a full disk would then be a signal and not an error.
        rest = array.reshape(-1).view(np.uint8).data
        with self._lock:
            offset = self.file.seek(-self.file.seek(0, os.SEEK_END) % 64, os.SEEK_END)
            try:
                while rest:
                    rest = rest[self.file.write(rest) :]
            except OSError as error:
                message = f"{error.strerror}, for scratch data. Free space, or use another folder"
                raise OSError(error.errno, message, self.folder) from None
        return _Extent(self, offset, array.shape, array.dtype)


class _Stored(NamedTuple):
    """A pickled block, and what it refers to by number: extents, small arrays and threads."""

    pickled: Any
    parts: list[Any]


class _Packer(pickle.Pickler):
    """Writes an array to the scratch file unless it is in one already."""

    def __init__(self, stream: BytesIO, scratch: _Scratch) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.scratch, self.parts = scratch, list[Any]()

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self.parts.append(self.keep(value))
        elif isinstance(value, Workers):
            self.parts.append(value)
        else:
            return None
        return len(self.parts) - 1

    def keep(self, array: Array) -> _Extent | Array:
        owner: Any = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if array.nbytes < _LEAST_MAPPED:
            return array.copy()
        if not (isinstance(owner, _Mapping) and array.flags.c_contiguous):
            return self.scratch.write(np.ascontiguousarray(array))
        offset = owner.extent.offset + array.ctypes.data - owner.address
        return _Extent(owner.extent.scratch, offset, array.shape, array.dtype)


class _Unpacker(pickle.Unpickler):
    def __init__(self, stored: _Stored) -> None:
        super().__init__(BytesIO(_opened(stored.pickled)))
        self.parts = stored.parts

    def persistent_load(self, number: Any) -> Any:
        return _opened(self.parts[number])


def _opened(part: Any) -> Any:
    return part.open() if isinstance(part, _Extent) else part


class OnDisk(Held):
    """Blocks in a scratch file in some folder. A change to one of their arrays lasts.

    Each result of `map` has a file of its own for its new arrays, which goes when it does.
    """

    def __init__(self, blocks: Iterable[Any], folder: str | os.PathLike[str] | None = None) -> None:
        self._scratch = _Scratch(gettempdir() if folder is None else os.fspath(folder))
        super().__init__(map(self._store, blocks))

    def _open(self, number: int) -> Any:
        return _Unpacker(self._items[number]).load()

    def map(self, function: Function, *arguments: Any) -> Blocks:
        # Arguments are stored first, so that results which hold them share one copy.
        shared = OnDisk([[a for a in arguments if not isinstance(a, Held)]], self._scratch.folder)
        others = iter(shared._open(0))
        opened: Sequence[Any] = [a if isinstance(a, Held) else next(others) for a in arguments]
        return OnDisk(self.results(range(len(self)), function, opened), self._scratch.folder)

    def results(
        self, order: Sequence[int], function: Function, arguments: Sequence[Any], ahead: int = 1
    ) -> Iterator[Any]:
        with ThreadPoolExecutor(1, "fastmaxent") as reader:
            reads = (reader.submit(self._inputs, number, arguments) for number in order)
            started = deque(islice(reads, ahead))
            for number in order:
                inputs = started.popleft().result()
                started.extend(islice(reads, 1))
                yield call(function, number, *inputs)

    def _store(self, block: Any) -> _Stored:
        packer = _Packer(stream := BytesIO(), self._scratch)
        packer.dump(block)
        return _Stored(packer.keep(np.frombuffer(stream.getbuffer(), np.uint8)), packer.parts)

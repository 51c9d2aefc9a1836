"""The bytes of a model file: a preamble, a JSON document, raw arrays and a checksum.

docs/file-formats.md specifies them. Every later version must still read what this one writes.
"""

import json
import os
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal
from hashlib import sha256
from io import BufferedReader
from math import isfinite
from typing import Any

import numpy as np

from ..arrays import Array
from .atomic import replacing
from .source import FileError, FilePath

VERSION = 1
_MAGIC = b"\x89FMX\r\n\x1a\n"
_PREAMBLE = struct.Struct("<8sQQQ")  # magic, version, bytes of JSON, bytes of arrays
_CHECKSUM_SIZE = 32
_ALIGNMENT = 64  # of each array, which is then used where it was read
_ARRAY_KINDS = "biufSUmM"
_INVALID = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError

# Values that are written as text: their tag, and the functions to and from the text.
_SPELT: dict[type, tuple[str, Callable[[Any], str], Callable[[str], Any]]] = {
    float: ("float", repr, float),
    bytes: ("bytes", bytes.hex, bytes.fromhex),
    Decimal: ("decimal", str, Decimal),
    datetime: ("datetime", datetime.isoformat, datetime.fromisoformat),
    date: ("date", date.isoformat, date.fromisoformat),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    **{tag: read for tag, _, read in _SPELT.values()},
    "tuple": tuple,
    "frozenset": frozenset,
    "dict": dict,
    "objects": lambda items: np.fromiter(items, object, len(items)),
}


class Unsavable(ValueError):
    """A value is of a type that the format cannot hold."""


def write(document: Any, path: FilePath) -> None:
    """Save nested plain values and arrays."""
    arrays = bytearray()
    text = json.dumps(encode(document, arrays), separators=(",", ":")).encode()
    parts = _PREAMBLE.pack(_MAGIC, VERSION, len(text), len(arrays)), text, arrays
    with replacing(path) as stream:
        stream.writelines([*parts, _checksum(*parts)])


def is_model(path: FilePath) -> bool:
    """Tell whether a file starts as a model does."""
    with open(path, "rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


def read(path: FilePath, build: Callable[[Any], Any]) -> Any:
    """Check a file, and return what `build` makes of the document in it."""
    name = os.fspath(path)
    with open(path, "rb") as stream:
        preamble = stream.read(_PREAMBLE.size)
        if not preamble or not _MAGIC.startswith(preamble[: len(_MAGIC)]):
            raise FileError(f"{name} is not a fastmaxent model.")
        if len(preamble) < _PREAMBLE.size:
            raise FileError(f"{name} is cut short.")
        _, version, n_text, n_arrays = _PREAMBLE.unpack(preamble)
        if version > VERSION:
            raise FileError(
                f"{name} is in version {version} of the model format, and this fastmaxent reads "
                f"up to version {VERSION}. Upgrade fastmaxent."
            )
        rest = _rest(stream, n_text)
    if len(rest) < n_text + n_arrays + _CHECKSUM_SIZE:
        raise FileError(f"{name} is cut short.")
    text, arrays, expected = np.split(rest, [n_text, n_text + n_arrays])
    with ThreadPoolExecutor(1, "fastmaxent") as helper:  # hashing takes as long as parsing
        checksum = helper.submit(_checksum, preamble, text, arrays)
        try:
            return build(json.loads(text.tobytes(), object_hook=lambda v: _decode(v, arrays)))
        except _INVALID as error:
            raise FileError(f"{name} does not hold a valid model: {error!r}") from None
        finally:
            if checksum.result() != expected.tobytes():
                message = f"{name} is damaged: its checksum does not match its contents."
                raise FileError(message) from None


def _rest(stream: BufferedReader, aligned: int) -> Array:
    """Read to the end, so that the byte at that offset starts a cache line."""
    # A pipe has no size, and comes as the tail.
    size = os.fstat(stream.fileno()).st_size
    buffer = np.empty(size + 2 * _ALIGNMENT, np.uint8)
    buffer = buffer[-(buffer.ctypes.data + aligned) % _ALIGNMENT :]
    head = buffer[: stream.readinto(buffer.data)]
    return np.append(head, np.frombuffer(tail, np.uint8)) if (tail := stream.read()) else head


def _checksum(*parts: Any) -> bytes:
    checksum = sha256()
    for part in parts:
        checksum.update(part)
    return checksum.digest()


def encode(value: Any, arrays: bytearray) -> Any:
    """Return a value as JSON holds it, and append the bytes of any arrays in it to `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufSU":
        value = value.item()
    if (
        value is None
        or type(value) in (bool, int, str)
        or (type(value) is float and isfinite(value))
    ):
        return value
    if type(value) in _SPELT:
        tag, spell, _ = _SPELT[type(value)]
        return {tag: spell(value)}
    if isinstance(value, list):
        plain = set(map(type, value)) <= {str, int}  # a vocabulary may have millions
        return value if plain else [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"dict": [encode(list(item), arrays) for item in value.items()]}
    if isinstance(value, tuple | frozenset):
        return {"tuple" if isinstance(value, tuple) else "frozenset": encode(list(value), arrays)}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return {"objects": encode(list(value), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        order = "F" if np.isfortran(value) else "C"
        arrays += bytes(-len(arrays) % _ALIGNMENT)
        dtype, offset = value.dtype.newbyteorder("<"), len(arrays)
        arrays += (value.T if order == "F" else value).astype(dtype, copy=False).tobytes()
        return {"array": [dtype.str, value.shape, order, offset]}
    raise Unsavable(
        f"A model file cannot hold {value!r}, of type {type(value).__name__}. Labels and features "
        "may be text, bytes, numbers, dates, None, or tuples or frozensets of those."
    )


def _decode(tagged: dict[str, Any], arrays: Array) -> Any:
    ((tag, content),) = tagged.items()
    if tag != "array":
        return _READERS[tag](content)
    name, shape, order, offset = content
    dtype = np.dtype(name)
    if dtype.kind not in _ARRAY_KINDS or offset < 0:
        raise ValueError(f"an array of {dtype} at {offset}")
    array = np.ndarray(shape, dtype, arrays, offset, order=order)
    return np.require(array, dtype.newbyteorder("="), "A")

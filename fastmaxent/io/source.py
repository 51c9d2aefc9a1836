"""A file or standard input, perhaps compressed, as blocks of whole lines."""

import bz2
import gzip
import lzma
import os
import sys
import warnings
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

LONGEST_LINE = 2**26  # bytes
BLOCK_SIZE = 2**18  # a few blocks and their arrays stay in cache

FilePath: TypeAlias = str | os.PathLike[str]

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class FileError(ValueError):
    """A file cannot be read. The message gives its name, the line if one is at fault, and why."""


class LongLine(Exception):
    """The line after the last block is too long. Whoever counts the lines reports it."""


class Source(ExitStack):
    """A data file that is read once. The path "-" means standard input.

    Its `with` block ends the reading, with any threads, even if an error leaves that half done.
    """

    def __init__(self, path: FilePath, skip_lines: int = 0) -> None:
        super().__init__()
        if skip_lines < 0:
            raise ValueError(f"skip_lines must not be negative, but is {skip_lines}.")
        self.path, self.first_line = os.fspath(path), 1 + skip_lines
        self.name = "standard input" if self.path == "-" else self.path
        plain = Path(self.path.lower())
        self._open = _OPENERS.get(plain.suffix, open)
        self.suffix = Path(plain.stem).suffix if plain.suffix in _OPENERS else plain.suffix
        self.unit = "line"  # what messages count
        self.on_read: Callable[[int], object] = lambda n_bytes: None
        self.warn: Callable[[str], object] = partial(warnings.warn, stacklevel=2)
        self._blocks = _without_lines(self.enter_context(closing(self._read())), skip_lines)

    def __iter__(self) -> Iterator[bytes]:
        return self._blocks

    def head(self) -> bytes:
        """Return the first block, and leave it to be read again."""
        try:
            block = next(self._blocks, b"\n")
        except LongLine:
            raise self.too_long(self.first_line) from None
        self._blocks = chain([block], self._blocks)
        return block

    def error(self, message: str, line: int | None = None) -> FileError:
        """Return an error to raise about the file, or one line of it."""
        place = "" if line is None else f", {self.unit} {line}"
        return FileError(f"{self.name}{place}: {message}")

    def too_long(self, line: int) -> FileError:
        """Return the error for a `LongLine`."""
        return self.error(f"the line is longer than the limit of {LONGEST_LINE:,} bytes.", line)

    def decode(self, block: bytes, first_line: int) -> str:
        """Return a block as text."""
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            raise self.error(
                "this is not UTF-8 text. Save the file as UTF-8; if it is compressed, its name "
                "must end in .gz, .bz2 or .xz.",
                first_line + count_lines(block[: error.start]),
            ) from None

    def _read(self) -> Generator[bytes, None, None]:
        opened = nullcontext(sys.stdin.buffer) if self.path == "-" else self._open(self.path, "rb")
        with opened as stream:
            rest = self._chunk(stream, len(BOM_UTF8)).removeprefix(BOM_UTF8)
            while chunk := self._chunk(stream, max(BLOCK_SIZE, len(rest) // 2)):
                if rest.endswith(b"\r") and not chunk.startswith(b"\n"):
                    yield rest
                    rest = b""
                room = LONGEST_LINE - len(rest.removesuffix(b"\r"))
                if len(chunk) > room and len(chunk.splitlines()[0]) > room:
                    raise LongLine
                # A last "\r" waits, since "\n" may follow it.
                if cut := max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1:
                    yield b"".join([rest, memoryview(chunk)[:cut]])
                    rest = b""
                rest += chunk[cut:]
            if rest:
                yield rest if rest.endswith(b"\n") else rest + b"\n"

    def _chunk(self, stream: Any, size: int) -> bytes:
        try:
            chunk: bytes = stream.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"the file is damaged, or not what its name says: {error}") from None
        self.on_read(len(chunk))
        return chunk


def count_lines(text: bytes) -> int:
    """Count the line ends, of any kind."""
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def _without_lines(blocks: Iterator[bytes], n: int) -> Iterator[bytes]:
    for block in blocks:
        if n:
            lines = block.splitlines(keepends=True)
            block, n = b"".join(lines[n:]), max(n - len(lines), 0)
        if block:
            yield block

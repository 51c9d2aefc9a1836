"""Feed the parsers damaged files, and compare them with slow readers written from the formats.

python tests/fuzz.py SECONDS [SEED]      (`make fuzz` runs it under AddressSanitizer)
"""

import math
import random
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

from fastmaxent.io import FileError, source
from fastmaxent.io.events import EventReader
from fastmaxent.io.svmlight import MAX_INDEX, SvmlightReader

NUMBER = rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
SEEDS = [
    b"1 1:0.5 3:1 7:-2e-3\n-1 2:1 4:12345678901234567890.5 # note\n\n+1 9:.5 0:1.\r\n",
    b"1 qid:3 1:1 2:1e308\n0 qid:3 5:4.9e-324\r0 qid:12\n",
    "yes sky:sunny wind:3.5 é\nno a:b:-1 :2 x: time:12:30\n".encode(),
]
PIECES = [
    *(bytes([c]) for c in b"0123456789:::   \t\n\r#.eE+-,q\0\x1a\xff"),
    *(b"qid:", b"\xef\xbb\xbf", b"4294967297", b"9" * 25, b"0" * 30, b"e999", b"e-999", b"nan"),
]


def lines_of(text):
    text = text.removeprefix(b"\xef\xbb\xbf")
    text.decode()
    return re.split(rb"\r\n|\r|\n", text)


def tokens_of(line):
    if re.search(rb"[\x00-\x08\x0a-\x1f]", line):
        raise ValueError(line)
    return line.split()


def finite(text):
    if not re.fullmatch(NUMBER, text) or not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def slow_svmlight(text):
    rows = []
    for line in lines_of(text):
        label, rest = re.fullmatch(rb"[ \t]*([^#\0- ][^\0- ]*)?([^#]*).*", line, re.S).groups()
        tokens, qid, entries = tokens_of(rest), None, {}
        if label is None:
            continue
        if tokens and re.fullmatch(rb"qid:\d{1,18}", tokens[0]):
            qid = int(tokens.pop(0)[4:])
        for token in tokens:
            index, value = token.split(b":")
            if not re.fullmatch(rb"\d{1,18}", index) or int(index) in entries:
                raise ValueError(token)
            entries[int(index)] = finite(value)
        if re.search(rb"[:,]", label) or max(entries, default=0) > MAX_INDEX:
            raise ValueError(line)
        rows.append((label.decode(), qid, sorted(entries.items())))
    if len({qid is None for _, qid, _ in rows}) > 1:
        raise ValueError("qid")
    return rows


def slow_events(text):
    def entry(token):
        name, _, value = token.rpartition(b":")
        valued = name and re.match(rb"[+-]?\.?\d", value)
        return (name.decode(), finite(value)) if valued else (token.decode(), 1.0)

    rows = filter(None, map(tokens_of, lines_of(text)))
    return [(label.decode(), None, list(map(entry, tokens))) for label, *tokens in rows]


def fast(reader):
    rows = []
    for batch in reader.batches():
        X = getattr(batch.X, "matrix", batch.X)
        names = getattr(batch.X, "features", range(X.shape[1]))
        for i, label in enumerate(batch.y):
            span = slice(*X.indptr[i : i + 2])
            entries = [(names[j], x) for j, x in zip(X.indices[span], X.data[span], strict=True)]
            rows.append((label, None if batch.groups is None else batch.groups[i], entries))
    return rows


def outcome(read, argument, refusal):
    try:
        return read(argument)
    except refusal:
        return "refused"


def mutated(rng):
    text = bytearray(rng.choice(SEEDS))
    for _ in range(rng.choice([0, 1, 1, 2, 3, 10])):
        at = rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(PIECES)] * 4 + [b"", rng.randbytes(1), text[: at // 2]])
        text[at : at + rng.choice([0, 0, 1, 1, 4, 100])] = piece
    return bytes(text)


def check_one(rng, path):
    """Check one damaged file; return how many of the two readers accepted it."""
    path.write_bytes(text := mutated(rng))
    accepted = 0
    for slow, reader in (
        (slow_svmlight, SvmlightReader(source.Source(path), first_index=0, n_threads=2)),
        (slow_events, EventReader(source.Source(path), ":", n_threads=2)),
    ):
        with reader.source, patch.object(source, "BLOCK_SIZE", rng.choice([1, 7, 30, 4096])):
            found = outcome(fast, reader, FileError)
        assert found == outcome(slow, text, ValueError), (slow.__name__, text)
        accepted += found != "refused"
    return accepted


if __name__ == "__main__":
    warnings.simplefilter("error")
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else random.randrange(10**6)
    print(f"seed {seed}, {Path(source.__file__).parent.parent}")
    rng, end, counts = random.Random(seed), time.monotonic() + float(sys.argv[1]), []
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            counts.append(check_one(rng, Path(folder, "data")))
    print(f"{len(counts):,} files through both parsers; {sum(counts):,} readings were accepted")

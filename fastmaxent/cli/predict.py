"""`fastmaxent predict`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..io.atomic import replacing
from ..io.dataset import Dataset
from ..text import printable
from .output import as_json, check_target
from .reading import Encoding
from .scoring import choices, load_estimator


def run(args: Namespace) -> None:
    """Write a line for each row of DATA, a batch at a time."""
    to_file = args.output not in (None, "-")
    if to_file:
        check_target(args.output, args.data, args.model)
    model = load_estimator(args.model, args.threads)
    encoding = Encoding.of(model)
    batches = encoding.batches(args.data, args, labelled=False if args.no_labels else None)
    write = _candidate_lines if encoding.grouped else _class_lines
    with replacing(args.output) if to_file else nullcontext(sys.stdout.buffer) as stream:
        for lines in write(model, batches, args):
            stream.write("\n".join([*lines, ""]).encode())
            stream.flush()


def _class_lines(
    model: Any, batches: Iterable[Dataset], args: Namespace
) -> Iterator[Iterable[str]]:
    linear, classes = model._model(), model.classes_.tolist()
    labels = np.array(list(map(as_json if args.json else printable, classes)), object)
    keys = list(map(str, classes))
    header = [] if args.json else ["\t".join(f"P({label})" for label in labels)]
    for batch in batches:
        if not args.probabilities:
            yield labels[linear.class_scores(batch.X).argmax(axis=1)]
            continue
        rows = linear.probabilities(batch.X).tolist()
        if args.json:
            yield (json.dumps(dict(zip(keys, row, strict=True))) for row in rows)
        else:
            yield header + ["\t".join(map(repr, row)) for row in rows]
            header = []


def _candidate_lines(
    model: Any, batches: Iterable[Dataset], args: Namespace
) -> Iterator[Iterable[str]]:
    log_p, best, _ = choices(model._model(), batches)
    yield map(repr, (np.exp(log_p) if args.probabilities else best.astype(int)).tolist())

"""`fastmaxent train`."""

import os
from argparse import Namespace
from time import monotonic
from typing import Any

from .. import model_file
from ..data.blocks import Held
from ..data.disk import OnDisk
from ..io.container import is_model
from ..model import LinearModel
from ..solvers.result import Progress
from .inspect import summary
from .output import as_json, check_target, note
from .scoring import measure
from .task import Task


def run(args: Namespace) -> None:
    """Fit DATA and save MODEL."""
    if args.Cs and not args.cv:
        raise ValueError("--Cs lists the values for --cv to try. For one value, use -C.")
    if args.cv and args.start_from:
        raise ValueError("--start-from resumes a fit at one C, so it cannot go with --cv.")
    check_target(args.model, *args.data, args.held_out)
    if os.path.isfile(args.model) and os.path.getsize(args.model) and not is_model(args.model):
        raise ValueError(f"{args.model} exists and is not a model, so it will not be overwritten.")
    start = model_file.load(args.start_from) if args.start_from else None
    with Task(args) as task:
        if start is not None:
            task.start_from(start, args.start_from)
        del start
        held_out = _HeldOut(task, args) if args.held_out else None
        watchers = [held_out, _Saver(task, args) if args.save_every else None]

        def watch(progress: Progress) -> None:
            for watcher in filter(None, watchers):
                watcher(progress)

        strength = {"cv": args.cv, "Cs": args.Cs or 10} if args.cv else {"C": args.C}
        model = task.fit(watch if any(watchers) else None, solver=args.solver, **strength)
    model_file.save(model, args.model)
    if args.cv:
        for C, loss in zip(model.Cs_, -model.scores_.mean(axis=0), strict=True):
            note(
                args,
                f"C {C:<10.4g} cross-validated log loss {loss:.6f}" + " *" * int(C == model.C_),
            )
    if model.result_.converged:
        note(args, model.result_.message)
    if args.json:
        print(as_json(summary(model) | ({"held_out": held_out.history} if held_out else {})))


class _Saver:
    """A callback that saves the weights once enough time has passed since it last did."""

    def __init__(self, task: Task, args: Namespace) -> None:
        self._task, self._args, self._last = task, args, monotonic()

    def __call__(self, progress: Progress) -> None:
        if monotonic() - self._last >= self._args.save_every:
            model_file.save(self._task.finished(progress.model()), self._args.model)
            note(self._args, f"Saved iteration {progress.iteration}, at {progress.objective:.9g}.")
            self._last = monotonic()


class _HeldOut:
    """A callback that measures each iteration's weights on another file."""

    def __init__(self, task: Task, args: Namespace) -> None:
        self._task, self._args, self._classes = task, args, task.classes()
        batches = task.encoding().batches(args.held_out, args, labelled=True)
        self._batches = Held(batches) if args.memory is None else OnDisk(batches, args.scratch)
        self.history: list[dict[str, Any]] = []

    def __call__(self, progress: Progress) -> None:
        coef, intercept = progress.weights()
        model = LinearModel(self._task.widened(coef), intercept, self._args.threads)
        measured = measure(model, self._classes, self._batches.one_by_one())
        loss, accuracy = measured["log_loss"], measured["accuracy"]
        self.history.append(
            {"iteration": progress.iteration, "log_loss": loss, "accuracy": accuracy}
        )
        note(
            self._args,
            f"iteration {progress.iteration:<4} objective {progress.objective:<14.9g} "
            f"held-out log loss {loss:.6f}, accuracy {accuracy:.4f}",
        )

"""Plots of fits and models. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .extras import require
from .text import feature_text, printable

__all__ = ["convergence", "regularization_path", "top_features"]

_LONGEST_NAME = 48


def convergence(fits: Any, *, x: str = "time", ax: Any = None) -> Any:
    """Plot how far each iteration is from the best objective that any of the fits reached.

    Parameters
    ----------
    fits
        A fitted model or a `Result`, a list of them, or a dict from a name to one.
        They must share their data and penalty.
    x
        "time" or "iteration".
    """
    if x not in ("time", "iteration"):
        raise ValueError(f"x must be 'time' or 'iteration', not {x!r}.")
    listed = fits.values() if isinstance(fits, Mapping) else fits
    listed = [fits] if not isinstance(fits, Mapping | Sequence) else listed
    results: list[Any] = [getattr(fit, "result_", fit) for fit in listed]
    if not results or not all(hasattr(result, "trace") for result in results):
        raise ValueError("fits must be one or more fitted models, or their results.")
    names = fits if isinstance(fits, Mapping) else [result.solver for result in results]
    best = min(result.trace.objective.min() for result in results)
    gaps = [(result.trace.objective - best) / (abs(best) or 1) for result in results]
    # A logarithmic axis has no 0, so the best point is drawn at its own fit's gap.
    floor = max(min(result.gap for result in results), 1e-16)
    floor = min(floor, *(gap[gap > 1e-16].min(initial=1) for gap in gaps))
    ax, lines = _axes(ax), []
    for result, gap in zip(results, gaps, strict=True):
        marker = "." if len(gap) <= 50 else ""
        lines += ax.loglog(result.trace[x], np.maximum(gap, floor), marker=marker)
    ax.set(xlabel="seconds" if x == "time" else x, ylabel="(F − best F) / best F")
    ax.grid(alpha=0.3)
    _legend(ax, lines, list(names))
    return ax


def regularization_path(path: Any, n: int = 10, *, ax: Any = None) -> Any:
    """Plot the n weights that grow largest along a `RegularizationPath`, against C."""
    coefs = np.asarray(path.coefs).reshape(len(path.Cs), -1)
    features, labels = path.models[0]._feature_names(), path.models[0]._output_names()
    ax, lines, names = _axes(ax), [], []
    for place in np.argsort(-np.abs(coefs).max(axis=0), kind="stable")[: _count(n)]:
        output, column = divmod(int(place), len(features))
        lines += ax.semilogx(path.Cs, coefs[:, place], marker=".")
        names.append(_name(features[column], labels[output], len(labels)))
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(xlabel="C (weaker penalty →)", ylabel="weight")
    _legend(ax, lines, names)
    return ax


def top_features(model: Any, n: int = 20, *, ax: Any = None) -> Any:
    """Plot a model's n largest weights by size, as bars."""
    top, labels = model.most_informative_features(_count(n)), model._output_names()
    ax = _axes(ax, height=1.2 + 0.25 * len(top))
    weights = [entry.weight for entry in top]
    ax.barh(range(len(top)), weights, color=["C0" if weight > 0 else "C3" for weight in weights])
    names = [_name(entry.feature, entry.label, len(labels)) for entry in top]
    ax.set_yticks(range(len(top)), names, parse_math=False, usetex=False)
    ax.set_ylim(max(len(top), 1) - 0.4, -0.6)
    ax.axvline(0, color="grey", linewidth=0.5)
    one_class = len(labels) == 1 and hasattr(model, "classes_")
    title = f"weight for {_short(printable(labels[0]))}" if one_class else "weight"
    ax.set_xlabel(title, parse_math=False, usetex=False)
    return ax


def _axes(ax: Any, height: float = 4.5) -> Any:
    if ax is not None:
        return ax
    require("matplotlib", "plots")
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(8, height), layout="constrained")[1]


def _count(n: int) -> int:
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}.")
    return n


def _legend(ax: Any, lines: list[Any], names: list[Any]) -> None:
    """Add a legend whose names stay text, even with a leading underscore or dollar signs."""
    legend = ax.legend(lines, ["line"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=printable(name), parse_math=False, usetex=False)


def _name(feature: Any, label: Any, n_outputs: int) -> str:
    name = _short(f"column {feature}" if isinstance(feature, int) else feature_text(feature))
    return name if n_outputs == 1 else f"{name} → {_short(printable(label))}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"

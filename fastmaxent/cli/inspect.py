"""`fastmaxent inspect`."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .. import model_file, plots
from ..text import feature_text
from .output import as_json, check_plot, facts, save_plot, table


def run(args: Namespace) -> None:
    """Print what MODEL is, how it was fitted and its largest weights."""
    check_plot(args.plot, args.model)
    model = model_file.load(args.model)
    if not hasattr(model, "predict"):
        if args.plot:
            raise ValueError(f"{args.model} holds a distribution, which has no features to plot.")
        parts = {name: getattr(model, name) for name in ("entropy", "weights", "probabilities")}
        print((as_json if args.json else facts)({"model": "Distribution"} | parts))
        return
    layout = getattr(model, "layout_", {})
    if layout.get("format") == "svmlight":  # call each column by its index in the file
        first = layout["first_index"]
        model.feature_names_in_ = range(first, first + model.n_features_in_)
    about, top = summary(model), model.most_informative_features(args.top)
    if args.plot:
        save_plot(args.plot, partial(plots.top_features, model, args.top), 1.2 + len(top) / 4)
    if args.json:
        print(as_json(about | {"top_features": [weight._asdict() for weight in top]}))
        return
    shown = {name: value for name, value in about.items() if not isinstance(value, dict | list)}
    if "classes" in about:
        shown["classes"] = ", ".join(map(str, about["classes"]))
    rows = [[entry.weight, entry.label, feature_text(entry.feature)] for entry in top]
    rows = [["weight", "label", "feature"], *rows]
    weights = table(rows, "><<") if "classes" in about else table((row[::2] for row in rows), "><")
    print(
        facts(shown | {"format": layout.get("format", "none: fitted in Python")}),
        weights,
        sep="\n\n",
    )


def summary(model: Any) -> dict[str, Any]:
    """Describe a fitted estimator."""
    coef = model._model().coef
    about = {
        "model": type(model).__name__,
        "features": model.n_features_in_,
        "nonzero_weights": np.count_nonzero(coef.data if issparse(coef) else coef),
        "C": model.C_ if hasattr(model, "C_") else model.C,
        "l1_ratio": model.l1_ratio,
        "layout": getattr(model, "layout_", {}),
    }
    if hasattr(model, "classes_"):
        about |= {
            "classes": model.classes_.tolist(),
            "intercepts": np.ravel(model.intercept_).tolist(),
        }
    if hasattr(model, "scores_"):
        about["search"] = {"Cs": model.Cs_, "mean_scores": model.scores_.mean(axis=0)}
    if hasattr(model, "result_"):
        names = "solver", "n_iter", "objective", "gap", "certified", "stop_reason"
        about |= {name: getattr(model.result_, name) for name in names}
    return about

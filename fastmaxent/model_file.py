"""What a model file says about a model. Its keys are fixed, even if attributes are renamed."""

import warnings
from dataclasses import fields
from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse

import fastmaxent

from .features import Vocabulary
from .io import container
from .io.source import FilePath
from .solvers.result import TRACE, Result, StopReason

_MODELS = (
    "LogisticRegression",
    "LogisticRegressionCV",
    "MaxEntClassifier",
    "MaxEntClassifierCV",
    "CandidateModel",
    "CandidateModelCV",
    "Distribution",
)
# Each is the attribute of that name and an underscore, if the model has it.
_ATTRIBUTES = "intercept", "classes", "feature_names_in", "C", "Cs", "scores", "layout"


def save(model: Any, path: FilePath) -> None:
    """Write a fitted estimator or a `Distribution`. If this fails, an existing file is kept."""
    kind = next((cls.__name__ for cls in type(model).__mro__ if cls.__name__ in _MODELS), None)
    if kind is None:
        raise TypeError(f"Only fastmaxent's models can be saved, not a {type(model).__name__}.")
    if kind == "Distribution":
        document = {field.name: getattr(model, field.name) for field in fields(model)}
        document["result"] = _result_state(model.result)
    else:
        document = _estimator_state(model, getattr(fastmaxent, kind)().get_params(deep=False))
    container.write({"model": kind, "written_by": fastmaxent.__version__, **document}, path)


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is no model, is cut short or damaged, or is of a newer format.
    """
    return container.read(path, _build)


def _estimator_state(model: Any, options: dict[str, Any]) -> dict[str, Any]:
    coef = model._model().coef
    for name in list(options):
        try:
            container.encode(getattr(model, name), bytearray())
            options[name] = getattr(model, name)
        except container.Unsavable:
            message = f"A model file cannot hold this {name}; the default is saved in its place."
            warnings.warn(message + " Predictions are not affected.", stacklevel=4)
    if issparse(coef):
        coef = {key: getattr(coef, key) for key in ("shape", "data", "indices", "indptr")}
    state = {"options": options, "coef": coef}
    state |= {key: getattr(model, key + "_") for key in _ATTRIBUTES if hasattr(model, key + "_")}
    if hasattr(model, "result_"):
        state["result"] = _result_state(model.result_)
    if hasattr(model, "vocabulary_"):
        state["vocabulary"] = model.vocabulary_.state()
    return state


def _build(document: dict[str, Any]) -> Any:
    if document["model"] not in _MODELS:
        raise ValueError(f"unknown kind of model {document['model']!r}")
    cls = getattr(fastmaxent, document["model"])
    if document["model"] == "Distribution":
        parts = (document[key] for key in ("probabilities", "weights", "entropy"))
        return cls(*parts, _result(document["result"]))
    model, coef = cls(**document["options"]), document["coef"]
    if isinstance(coef, dict):
        coef = csc_array((coef["data"], coef["indices"], coef["indptr"]), coef["shape"], float)
        coef.check_format()  # the kernels trust these indices
        if (np.diff(coef.indptr) < 0).any():
            raise ValueError("the weights' indptr falls")
    model.coef_, model.n_features_in_ = coef, coef.shape[1]
    vars(model).update({key + "_": document[key] for key in _ATTRIBUTES if key in document})
    if "result" in document:
        model.result_ = _result(document["result"])
        model.n_iter_ = np.array([model.result_.n_iter])
    if "vocabulary" in document:
        model.vocabulary_ = Vocabulary.from_state(document["vocabulary"], coef.shape[1])
    k = model._model().k
    if "classes" in document and len(model.classes_) != max(k, 2):
        raise ValueError(f"{len(model.classes_)} classes for {k} rows of weights")
    return model


def _result_state(result: Result) -> dict[str, Any]:
    return {
        "objective": result.objective,
        "gap": result.gap,
        "certified": result.certified,
        "stop_reason": str(result.stop_reason),
        "solver": result.solver,
        "trace": {name: np.asarray(result.trace[name]) for name in TRACE.names or ()},
    }


def _result(state: dict[str, Any]) -> Result:
    trace = np.rec.fromarrays([state["trace"][name] for name in TRACE.names or ()], dtype=TRACE)
    return Result(**{**state, "stop_reason": StopReason(state["stop_reason"]), "trace": trace})

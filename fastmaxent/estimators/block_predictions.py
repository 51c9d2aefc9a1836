"""Predicting and scoring when X is a Dask collection, or blocks that a reader left on disk."""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import validate_data

from ..data.blocks import Blocks
from ..features import NAMED_BLOCKS, EncodedRows
from .blockwise import as_blocks, check_groups, header, is_split

Method = TypeVar("Method", bound=Callable[..., Any])


def by_blocks(method: Method) -> Method:
    """Let a method that predicts take blocks. Its result is lazy if they are Dask's."""
    name_of_X = list(signature(method).parameters)[1]

    @wraps(method)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if not is_split(arguments[0] if arguments else keywords.get(name_of_X)):
            return method(self, *arguments, **keywords)
        given = signature(method).bind(self, *arguments, **keywords).arguments
        del given["self"]
        X, columns = given.pop(name_of_X), {k: v for k, v in given.items() if v is not None}
        return _predict(self, method.__name__, X, columns, "groups" in signature(method).parameters)

    return cast(Method, run)


def score_by_blocks(model: Any, X: Any, **data: Any) -> float:
    """Return the mean of the blocks' scores, by their weights."""
    model, data = _frozen(model, X), {k: v for k, v in data.items() if v is not None}
    X, columns = as_blocks(X, data, *data)
    if "groups" in data:
        check_groups(columns[list(data).index("groups")])
    right, weight = X.total(_score_block, model, list(data), *columns) or (0, 0)
    if not weight:
        raise ValueError("No row has any weight, so there is nothing to score.")
    return float(right / weight)


def _score_block(X: Any, model: Any, names: list[str], *columns: Any) -> tuple[float, float] | None:
    data = dict(zip(names, columns, strict=True))
    y = np.asarray(data["y"])
    counts = y if "groups" in data else y.sum(axis=1) if y.shape[1:] > (1,) else np.ones(len(y))
    weight = float((counts * data.get("sample_weight", 1)).sum())
    return (weight * model.score(X, **data), weight) if weight else None


def _frozen(model: Any, X: Any) -> Any:
    """Check X's columns, and return a model for its blocks that later changes do not reach."""
    coef = model._fitted_coef()
    if isinstance(X, Blocks):
        return model
    if hasattr(model, "vocabulary_"):
        raise ValueError(NAMED_BLOCKS)
    validate_data(model, header(X), reset=False, skip_check_array=True)
    model = copy(model)
    vars(model).pop("feature_names_in_", None)
    model.coef_, model.n_threads = deepcopy(coef), 1
    if hasattr(model, "intercept_"):
        model.intercept_ = np.array(model.intercept_)
    return model


def _predict(model: Any, method: str, X: Any, columns: dict[str, Any], grouped: bool) -> Any:
    model = _frozen(model, X)
    if isinstance(X, Blocks):
        X, blocks = as_blocks(X, columns, *columns)
        if "groups" in columns:
            check_groups(columns["groups"])
        return np.concatenate(X.gather(_predict_block, model, method, list(columns), *blocks))
    from ..data.lazy import map_lazily

    function, width = getattr(model, method), model._model().n_features
    groups = {"groups": [0] if "groups" in columns else None} if grouped else {}
    return map_lazily(function, X, columns, function(csr_array((1, width)), **groups)[:0])


def _predict_block(X: Any, model: Any, method: str, names: list[str], *columns: Any) -> Any:
    if not (len(X) if isinstance(X, EncodedRows) else X.shape[0]):
        return None
    return getattr(model, method)(X, **dict(zip(names, columns, strict=True)))

"""Reading the options and the containers that estimators are given."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, check_random_state

from ..arrays import Floats
from ..data.validation import as_row_values
from .blockwise import is_split


def column_names(X: Any) -> Callable[[], Sequence[Any]] | None:
    """Return a function that lists a DataFrame's columns; None for anything else."""
    return partial(list, X.columns) if hasattr(X, "columns") else None


def as_factors(factors: Any, features: Sequence[Any]) -> Floats:
    """Return a strength of penalty for each feature, from an array or a dict of exceptions to 1."""
    if isinstance(factors, Mapping):
        for unknown in set(factors).difference(features):
            raise ValueError(f"penalty_factor names {unknown!r}, which is not a feature of X.")
        factors = [factors.get(feature, 1.0) for feature in features]
    if np.shape(factors) != (len(features),):
        raise ValueError(
            f"penalty_factor must have one number for each of {len(features)} features."
        )
    return as_row_values(factors, (len(features),), "penalty_factor", least=0)


def as_flag(value: Any, name: str) -> bool:
    """Check that an option is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_numbers(X: Any) -> Any:
    """Turn lists and DataFrames into an array, or a sparse matrix if their columns are sparse."""
    if isinstance(X, np.ndarray) or issparse(X):
        return X
    if is_split(X):
        raise ValueError("Only fit, score and the methods that predict take X in blocks.")
    for name, dtype in getattr(getattr(X, "dtypes", None), "items", tuple)():
        if dtype.kind not in "biuf":
            try:
                X[name].astype(float)
            except (TypeError, ValueError):
                raise ValueError(f"Column {name!r} of X holds {dtype}, not numbers.") from None
        if getattr(dtype, "fill_value", 0) != 0:  # sparse, but with something else left out
            return X.to_numpy(float)
    return check_array(
        X, accept_sparse=True, dtype=[np.float64, np.float32], ensure_all_finite=False
    )


def as_seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if not (isinstance(random_state, Integral) and int(random_state) >= 0):
        raise ValueError(
            f"random_state must be a seed, a RandomState or None, not {random_state!r}."
        )
    return int(random_state)

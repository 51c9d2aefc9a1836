"""A replacement for NLTK's `MaxentClassifier.train` that returns NLTK's own classifier."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import inf, log
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from .estimators.candidates import CandidateModel
from .estimators.maxent import MaxEntClassifier
from .extras import require
from .features import EncodedRows
from .solvers.result import Progress

__all__ = ["train"]

DEFAULT_SIGMA = 1.0

_SOLVER_FOR = {"megam": "auto", "tadm": "auto"}
_SCALING_STEPS = 100  # NLTK's default for GIS and IIS
_NO_EFFECT = {"max_acc", "min_accdelta", "norm", "explicit", "bernoulli"}
_NEVER = -1000.0  # the always-on weight of a label that no token has


def train(
    train_toks: Iterable[tuple[Mapping[Any, Any], Hashable]],
    algorithm: str | None = None,
    trace: int = 3,
    encoding: Any = None,
    labels: Iterable[Hashable] | None = None,
    gaussian_prior_sigma: float = 0,
    **cutoffs: Any,
) -> Any:
    """Train an `nltk.MaxentClassifier`.

    Parameters
    ----------
    train_toks
        (featureset, label) pairs.
    algorithm
        "GIS", "IIS" or any other solver's name. None, "MEGAM" and "TADM" mean "auto".
    trace
        1 prints how the fit ended, and 3 also each iteration.
    encoding
        An NLTK feature encoding. By default each (name, value, label) seen is a feature,
        and each label has an unpenalised always-on feature, except under GIS and IIS.
    labels
        All possible labels; by default those seen.
    gaussian_prior_sigma
        The prior's standard deviation, for weights in nats; infinite for none.
        0 means no prior if an algorithm is named, and otherwise `DEFAULT_SIGMA`.
    **cutoffs
        `count_cutoff` drops each (name, value) that is in fewer tokens. `max_iter`,
        `min_ll` and `min_lldelta` stop the fit early.

    Examples
    --------
    >>> tokens = [({"last": "a"}, "female"), ({"last": "k"}, "male")]
    >>> train(tokens, trace=0).classify({"last": "a"})
    'female'
    """
    require("nltk", "nltk")
    from nltk.classify.maxent import MaxentClassifier

    if encoding is not None and labels is not None:
        raise ValueError("Give encoding or labels, not both.")
    tokens = list(train_toks)
    labels = _labels(tokens, labels if encoding is None else encoding.labels())
    solver = (algorithm or "auto").lower()
    scaling = solver in ("gis", "iis")
    min_count = max(cutoffs.pop("count_cutoff", 0), 1)
    if encoding is not None and min_count > 1:
        raise ValueError("count_cutoff cannot change a given encoding; pass it to its train().")
    stop = _Cutoffs(len(tokens), trace, {"max_iter": _SCALING_STEPS if scaling else None} | cutoffs)
    options: dict[str, Any] = {
        "C": _variance(gaussian_prior_sigma, algorithm),
        "solver": _SOLVER_FOR.get(solver, solver),
        "max_iter": stop.max_iter,
    }
    answers = [label for _, label in tokens]
    if encoding is None and len(set(answers)) == 1:  # nothing to learn
        always_on = [0.0 if label == answers[0] else _NEVER for label in labels]
        return MaxentClassifier(_encoding(labels, {}, True), np.array(always_on))
    model: Any
    if encoding is None:
        model = MaxEntClassifier(
            min_count=min_count, pairs="observed", fit_intercept=not scaling, **options
        )
        model.fit(_indicators(tokens), answers, callback=stop)
        encoding, weights = _observed_pairs(model, labels)
    else:
        model = CandidateModel(**options).fit(*_candidates(tokens, encoding), callback=stop)
        weights = model.coef_
    if trace > 0:
        print(model.result_.message.replace("A callback", "A cutoff"))
    return MaxentClassifier(encoding, weights / log(2))


class _Cutoffs:
    """A callback that applies NLTK's stopping rules to the mean log-likelihood, in nats."""

    def __init__(self, n_tokens: int, trace: int, cutoffs: dict[str, Any]) -> None:
        for name in cutoffs.keys() - _NO_EFFECT - {"max_iter", "min_ll", "min_lldelta"}:
            raise TypeError(f"train() got an unexpected keyword argument {name!r}")
        self.max_iter = cutoffs["max_iter"]
        self._enough = -abs(cutoffs["min_ll"]) if "min_ll" in cutoffs else inf
        self._least_change = abs(cutoffs.get("min_lldelta", 0))
        self._n_tokens, self._trace, self._last = n_tokens, trace, -inf

    def __call__(self, progress: Progress) -> bool:
        mean = progress.log_likelihood / self._n_tokens
        change, self._last = abs(mean - self._last), mean
        if self._trace > 2:
            print(f"iteration {progress.iteration:4}: mean log-likelihood {mean:.5f}")
        reached = progress.iteration == self.max_iter
        return reached or mean >= self._enough or change < self._least_change


def _variance(sigma: float, algorithm: str | None) -> float:
    """Return C, since the prior adds ‖w‖² / 2σ² to the summed loss."""
    if not (isinstance(sigma, Real) and float(sigma) >= 0):
        raise ValueError(f"gaussian_prior_sigma must be 0 or more, not {sigma!r}.")
    return float(sigma or (inf if algorithm else DEFAULT_SIGMA)) ** 2


def _labels(tokens: Sequence[Any], allowed: Iterable[Hashable] | None) -> list[Hashable]:
    """Check the tokens, and return every possible label."""
    if not tokens:
        raise ValueError("train_toks is empty.")
    known = dict.fromkeys(allowed or ())
    closed = bool(known)
    for number, token in enumerate(tokens):
        if len(token) != 2 or not isinstance(token[0], Mapping):
            raise ValueError(f"Token {number} is not a pair of a feature dict and a label.")
        if closed and token[1] not in known:
            raise ValueError(f"Token {number} has the unexpected label {token[1]!r}.")
        known[token[1]] = None
    return list(known)


def _indicators(tokens: Sequence[Any]) -> EncodedRows:
    """Give each (name, value) a column. To NLTK a number is a category too."""
    columns: dict[Hashable, int] = {}
    indices, starts = [], [0]
    for number, (featureset, _) in enumerate(tokens):
        try:
            indices += [columns.setdefault(item, len(columns)) for item in featureset.items()]
        except TypeError as error:
            raise ValueError(f"Token {number} has a feature value of {error}.") from None
        starts.append(len(indices))
    arrays = np.ones(len(indices)), np.array(indices, np.int32), np.array(starts, np.int32)
    return EncodedRows(csr_array(arrays, (len(tokens), len(columns))), list(columns), np.arange(0))


def _observed_pairs(model: MaxEntClassifier, labels: list[Hashable]) -> tuple[Any, Any]:
    """Return NLTK's encoding of a model's (feature, label) pairs, and their weights."""
    pairs, features, classes = coo_array(model._coef), model.features_, model.classes_.tolist()
    places = zip(pairs.col.tolist(), pairs.row.tolist(), strict=True)
    mapping = {(*features[j], classes[c]): number for number, (j, c) in enumerate(places)}
    if not model.fit_intercept and len(classes) == len(labels):
        return _encoding(labels, mapping, False), pairs.data
    intercepts = dict(zip(classes, model.intercept_, strict=True))
    always_on = [intercepts.get(label, _NEVER) for label in labels]
    return _encoding(labels, mapping, True), np.concatenate([pairs.data, always_on])


def _encoding(labels: list[Hashable], mapping: dict[Any, int], always_on: bool) -> Any:
    from nltk.classify.maxent import BinaryMaxentFeatureEncoding

    return BinaryMaxentFeatureEncoding(labels, mapping, alwayson_features=always_on)


def _candidates(tokens: Sequence[Any], encoding: Any) -> tuple[csr_array, list[bool], Any]:
    """Return F, y and groups, with a row for each label of each token."""
    labels = list(encoding.labels())
    entries, starts = [], [0]
    for featureset, _ in tokens:
        for label in labels:
            entries += encoding.encode(featureset, label)
            starts.append(len(entries))
    columns, values = np.array(entries, float).reshape(-1, 2).T
    F = csr_array((values, columns.astype(int), starts), (len(starts) - 1, encoding.length()))
    chosen = [label == answer for _, answer in tokens for label in labels]
    return F, chosen, np.arange(len(tokens)).repeat(len(labels))

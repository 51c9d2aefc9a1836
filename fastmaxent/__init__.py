"""Fast, certified maximum-entropy models and logistic regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .distribution import Distribution as Distribution
    from .distribution import maxent_distribution as maxent_distribution
    from .estimators.candidates import CandidateModel as CandidateModel
    from .estimators.logistic import LogisticRegression as LogisticRegression
    from .estimators.maxent import MaxEntClassifier as MaxEntClassifier
    from .estimators.selection import CandidateModelCV as CandidateModelCV
    from .estimators.selection import LogisticRegressionCV as LogisticRegressionCV
    from .estimators.selection import MaxEntClassifierCV as MaxEntClassifierCV
    from .estimators.selection import RegularizationPath as RegularizationPath
    from .estimators.selection import regularization_path as regularization_path
    from .feature_functions import candidates_from_functions as candidates_from_functions
    from .model_file import load as load
    from .solvers.result import Progress as Progress
    from .solvers.result import Result as Result
    from .solvers.result import StopReason as StopReason
    from .summary import Summary as Summary

__version__ = "0.1.0"

# Each name is imported on first use, as scikit-learn alone takes a second to load.
_HOMES = {
    name: module
    for module, names in {
        ".distribution": "Distribution maxent_distribution",
        ".estimators.candidates": "CandidateModel",
        ".estimators.logistic": "LogisticRegression",
        ".estimators.maxent": "MaxEntClassifier",
        ".estimators.selection": (
            "CandidateModelCV LogisticRegressionCV MaxEntClassifierCV RegularizationPath "
            "regularization_path"
        ),
        ".feature_functions": "candidates_from_functions",
        ".model_file": "load",
        ".solvers.result": "Progress Result StopReason",
        ".summary": "Summary",
    }.items()
    for name in names.split()
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("core", "io", "nltk", "plots"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

"""Fast, certified maximum-entropy models and logistic regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .distribution import Distribution as Distribution
    from .distribution import maxent_distribution as maxent_distribution
    from .estimators.candidates import CandidateModel as CandidateModel
    from .estimators.logistic import LogisticRegression as LogisticRegression
    from .estimators.maxent import MaxEntClassifier as MaxEntClassifier
    from .features import candidates_from_functions as candidates_from_functions
    from .solvers.result import Progress as Progress
    from .solvers.result import Result as Result
    from .solvers.result import StopReason as StopReason

__version__ = "0.1.0"

# Each name is imported on first use, as scikit-learn alone takes a second to load.
_HOMES = {
    "CandidateModel": ".estimators.candidates",
    "Distribution": ".distribution",
    "MaxEntClassifier": ".estimators.maxent",
    "candidates_from_functions": ".features",
    "maxent_distribution": ".distribution",
    "Progress": ".solvers.result",
    "LogisticRegression": ".estimators.logistic",
    "Result": ".solvers.result",
    "StopReason": ".solvers.result",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

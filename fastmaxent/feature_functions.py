"""From Python functions f(x, y) to the rows of a `CandidateModel`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .arrays import Array, Floats


def candidates_from_functions(
    functions: Sequence[Callable[[Any, Any], float]],
    labels: Sequence[Any],
    examples: Iterable[Any],
    answers: Iterable[Any] | None = None,
) -> tuple[csr_array, Floats | None, Array]:
    """Evaluate feature functions f(x, y) on every example with every label.

    Returns
    -------
    F, y, groups
        The arguments of `CandidateModel.fit`, with a row for each label of each example in turn.
        y is None unless `answers` gives each example's true label.
    """
    labels, examples = list(labels), list(examples)
    values, columns, starts = [], [], [0]
    for number, example in enumerate(examples):
        for label in labels:
            for column, function in enumerate(functions):
                value = function(example, label)
                if not isinstance(value, int | float | np.number | np.bool_) or not np.isfinite(
                    value
                ):
                    raise ValueError(
                        f"Feature function {column} gave {value!r} for example {number} and label "
                        f"{label!r}; it must give a finite number or a bool."
                    )
                if value:
                    values.append(float(value))
                    columns.append(column)
            starts.append(len(values))
    F = csr_array((values, np.array(columns, int), starts), (len(starts) - 1, len(functions)))
    groups = np.arange(len(examples)).repeat(len(labels))
    if answers is None:
        return F, None, groups
    answers, y = list(answers), np.zeros((len(examples), len(labels)))
    if len(answers) != len(examples):
        raise ValueError(f"There are {len(examples)} examples, but {len(answers)} answers.")
    for number, answer in enumerate(answers):
        if answer not in labels:
            raise ValueError(f"The answer {answer!r} of example {number} is not one of the labels.")
        y[number, labels.index(answer)] = 1
    return F, y.ravel(), groups

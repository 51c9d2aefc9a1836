"""What the plots draw."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fastmaxent as fm
from fastmaxent import plots

NAMES = [r"$\nonsense{$", "_hidden", "plain"]
ROWS = [{NAMES[0]: 1.0}, {NAMES[1]: 0.5}, {NAMES[2]: 0.2}, {NAMES[2]: 0.1}]
LABELS = ["$a^$", "$b_$", "$b_$", "$a^$"]


@pytest.fixture
def ax():
    """Give axes, and check afterwards that they can be drawn."""
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO())


def test_top_features(ax):
    model = fm.MaxEntClassifier().fit(ROWS, LABELS)
    plots.top_features(model, 2, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == NAMES[:2]
    assert_array_equal([bar.get_width() for bar in ax.patches], model.coef_[0, :2])


def test_regularization_path(ax):
    path = fm.regularization_path(fm.MaxEntClassifier(), ROWS, LABELS, Cs=[0.01, 0.1, 1])
    plots.regularization_path(path, 2, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == NAMES[:2]
    assert_array_equal(ax.lines[1].get_xydata(), np.c_[path.Cs, path.coefs[:, 0, 1]])


def test_convergence(ax):
    fits = [fm.MaxEntClassifier(solver=name).fit(ROWS, LABELS) for name in ("gd", "auto")]
    plots.convergence(fits, x="iteration", ax=ax)
    first, best = fits[0].result_.trace.objective[0], fits[1].result_.objective
    assert_allclose(ax.lines[0].get_xydata()[0], [1, first / best - 1])
    assert (ax.lines[1].get_ydata() > 0).all()
    with pytest.raises(ValueError, match="fitted models"):
        plots.convergence(fm.MaxEntClassifier(), ax=ax)

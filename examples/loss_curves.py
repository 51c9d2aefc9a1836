"""Every solver on the same problem. Writes loss_curves.png in the working directory."""

import warnings

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm

SOLVERS = "gis iis gd prox-gradient dfp bfgs lbfgs newton-cg newton-cholesky prox-newton dual"

X, y = load_digits(n_class=4, return_X_y=True)
X = X > 8  # iterative scaling needs features that are not negative
best = fm.LogisticRegression(tol=1e-13).fit(X, y).result_.objective

warnings.simplefilter("ignore", ConvergenceWarning)  # the slowest are stopped on purpose
figure = Figure((8, 5), layout="constrained")
axes = figure.subplots()
for number, solver in enumerate(SOLVERS.split()):
    trace = fm.LogisticRegression(solver=solver, max_iter=2000).fit(X, y).result_.trace
    gaps = (trace.objective / best - 1).clip(1e-12)
    axes.loglog(trace.iteration, gaps, "o--" if number > 9 else "-", label=solver)
    print(f"{solver:16} {len(trace):5} iterations, gap {gaps[-1]:.0e}")
axes.set(xlabel="iteration", ylabel="(F − F*) / F*")
figure.legend(loc="outside right center")
figure.savefig("loss_curves.png", dpi=90)

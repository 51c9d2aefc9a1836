"""Let SciPy's optimisers drive the objective, and compare them with the built-in solver."""

import numpy as np
from scipy.optimize import minimize

from fastmaxent import core

random = np.random.default_rng(0)
X = random.normal(size=(5000, 20))
y = (X @ random.normal(size=(20, 4)) + random.gumbel(size=(5000, 4))).argmax(axis=1)
problem = core.Problem(X, y, C=1.0, fit_intercept=True)
start = np.zeros(problem.size)

found = minimize(problem.value_and_gradient, start, jac=True, method="L-BFGS-B")
print(f"L-BFGS-B   {found.fun:.3f}")
found = minimize(
    problem.value_and_gradient, start, jac=True, hess=problem.hessian, method="Newton-CG"
)
print(f"Newton-CG  {found.fun:.3f}")
w, result = core.minimize(problem)
print(f"fastmaxent {result.objective:.3f}")
